"""Synchronized joint diagonalization for two microphones (Sawada 2017; Izumi et al., equations 8 and 10 to 13).

A Hermitian 2 by 2 matrix is four real planes: the two diagonal entries, then the real and imaginary part of entry
(0, 1), which for a signal is x0 conj(x1). A row of the demixing matrix W is four planes too: the real and imaginary
part of its weight on x0, then on x1. Bins are innermost.
"""

import math

from edgebss.kernels.declare import F1, F2, F3, f32, inline, kernel

LOADING = 1e-5  # Added to a covariance's diagonal, relative to its trace, so that it can be inverted.
TINY = 1e-15
ACTIVATION_FLOOR = 1e-6


@inline
def _adjugate_times(m0: f32, m1: f32, mr: f32, mi: f32, v: tuple[f32, f32, f32, f32]) -> tuple[f32, f32, f32, f32]:
    ar, ai, br, bi = v
    return (
        m1 * ar - mr * br + mi * bi,
        m1 * ai - mr * bi - mi * br,
        m0 * br - mr * ar - mi * ai,
        m0 * bi - mr * ai + mi * ar,
    )


@inline
def _outer(row: F2, f: int) -> tuple[f32, f32, f32, f32]:
    """The planes of w wᴴ, where the column vector w is the conjugate of the row."""
    ar, ai, br, bi = row[0, f], row[1, f], row[2, f], row[3, f]
    return ar * ar + ai * ai, br * br + bi * bi, ar * br + ai * bi, ar * bi - ai * br


@kernel
def update_row(covariance: F2, demixing: F3, source: int) -> None:
    """w ← (W U)⁺ e, scaled so that wᴴ U w = 1, for one source's weighted covariance U (plane, bin).

    W has two to four rows. ⁺ is the inverse or the pseudo-inverse; either way the new w is parallel to
    adj(U) adj(G) w, where G = Σ w' w'ᴴ over the other rows. A bin where that vanishes keeps its row.
    """
    rows = len(demixing)
    row = demixing[source]
    first = demixing[(source + 1) % rows]
    second, third = demixing[(source + min(2, rows - 1)) % rows], demixing[(source + rows - 1) % rows]
    has_second, has_third = f32(rows > 2), f32(rows > 3)
    for f in range(covariance.shape[1]):
        p, q, r = _outer(first, f), _outer(second, f), _outer(third, f)
        g0, g1 = p[0] + has_second * q[0] + has_third * r[0], p[1] + has_second * q[1] + has_third * r[1]
        gr, gi = p[2] + has_second * q[2] + has_third * r[2], p[3] + has_second * q[3] + has_third * r[3]
        unit = f32(1) / (g0 + g1 + f32(TINY))
        old = row[0, f], -row[1, f], row[2, f], -row[3, f]
        a = _adjugate_times(g0 * unit, g1 * unit, gr * unit, gi * unit, old)
        unit = f32(1) / (covariance[0, f] + covariance[1, f] + f32(TINY))
        u0, u1 = covariance[0, f] * unit + f32(LOADING), covariance[1, f] * unit + f32(LOADING)
        ur, ui = covariance[2, f] * unit, covariance[3, f] * unit
        w = _adjugate_times(u0, u1, ur, ui, a)
        power = (u0 * u1 - ur * ur - ui * ui) * (a[0] * w[0] + a[1] * w[1] + a[2] * w[2] + a[3] * w[3])
        usable = power > f32(1e-30)
        scale = f32(math.sqrt(unit)) / f32(math.sqrt(max(power, f32(1e-30))))
        row[0, f] = w[0] * scale if usable else old[0]
        row[1, f] = -(w[1] * scale if usable else old[1])
        row[2, f] = w[2] * scale if usable else old[2]
        row[3, f] = -(w[3] * scale if usable else old[3])


@inline
def _four_dots(form: F2, four: tuple[F2, F2, F2, F2]) -> tuple[f32, f32, f32, f32]:
    first = second = third = fourth = f32(0)
    for plane in range(4):
        a, b, c, d, row = four[0][plane], four[1][plane], four[2][plane], four[3][plane], form[plane]
        for f in range(len(row)):
            first += row[f] * a[f]
            second += row[f] * b[f]
            third += row[f] * c[f]
            fourth += row[f] * d[f]
    return first, second, third, fourth


@inline
def _weight(activations: F1, section: int) -> f32:
    if section >= len(activations):
        return f32(0)
    return f32(1) / (f32(len(activations)) * max(activations[section], f32(ACTIVATION_FLOOR)))


@kernel
def iterate(
    sections: F3, emphasis: F1, demixing: F3, activations: F2, work: F3, covariances: F3, free_activations: int
) -> None:
    """One update of every row of W, from the sections' correlation matrices X (section, plane, bin).

    With `free_activations`, v (source, section) first becomes the sum over the bins of emphasis wᴴ X w.
    Then U = mean over the sections of X / v. `work` and `covariances` have the shape of `demixing`.
    """
    count, _, bins = sections.shape
    for n in range(len(demixing)):
        row, form, covariance = demixing[n], work[n], covariances[n]
        for f in range(bins):
            w0, w1, real, imaginary = _outer(row, f)
            form[0, f], form[1, f] = emphasis[f] * w0, emphasis[f] * w1
            form[2, f], form[3, f] = f32(2) * emphasis[f] * real, f32(2) * emphasis[f] * imaginary
        for plane in range(4):
            for f in range(bins):
                covariance[plane, f] = f32(0)
    for group in range((count + 3) // 4):  # Four sections at a time, so that W and U are loaded a quarter as often.
        first = 4 * group
        at = first, min(first + 1, count - 1), min(first + 2, count - 1), min(first + 3, count - 1)
        four = sections[at[0]], sections[at[1]], sections[at[2]], sections[at[3]]
        for n in range(len(demixing)):
            v = activations[n]
            if free_activations:
                v[at[0]], v[at[1]], v[at[2]], v[at[3]] = _four_dots(work[n], four)
            weights = _weight(v, first), _weight(v, first + 1), _weight(v, first + 2), _weight(v, first + 3)
            for plane in range(4):
                a, b, c, d, into = four[0][plane], four[1][plane], four[2][plane], four[3][plane], covariances[n, plane]
                for f in range(bins):
                    into[f] += weights[0] * a[f] + weights[1] * b[f] + weights[2] * c[f] + weights[3] * d[f]
    for n in range(len(demixing)):
        update_row(covariances[n], demixing, n)
