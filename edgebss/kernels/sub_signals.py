"""The sub-signals of filterbank-nmf, which are never stored."""

from edgebss.kernels.declare import F2, f32, kernel


@kernel
def sum_first_talker(weights: F2, atoms: F2, cell_odds: F2, atom_odds: F2, total: F2, binary: int) -> None:
    """total[t, f] = Σₖ H[t, k] W[k, f] p[t, k, f]

    p is how much of sub-signal (k, f) is the first talker's in frame t. Its odds, p / (1 - p), are
    cell_odds[t, f] · atom_odds[k, f]; if `binary`, p is rounded.
    """
    for t in range(weights.shape[0]):
        row, cells = total[t], cell_odds[t]
        for f in range(len(row)):
            row[f] = 0
        for k in range(weights.shape[1]):
            atom, leanings, weight = atoms[k], atom_odds[k], weights[t, k]
            for f in range(len(row)):
                odds = cells[f] * leanings[f]
                p = f32(odds > f32(1)) if binary else odds / (f32(1) + odds)
                row[f] += weight * atom[f] * p
