"""Non-negative matrix factorisation under the Kullback-Leibler divergence (Lee and Seung 2001)."""

import numpy as np

from edgebss.dsp.arrays import Floats

FLOOR = np.float32(1e-12)  # Keeps every product of two factors clear of the slow subnormal numbers.


def factorise(magnitudes: Floats, size: int, iterations: int, sparsity: float = 0.0) -> tuple[Floats, Floats]:
    """Approximates V (frame, bin) by H (frame, atom) @ W (atom, bin), and returns H and W. The start is seeded.

        H ← H ⊙ ((V / HW) Wᵀ) / (1 Wᵀ + sparsity)        W ← W ⊙ (Hᵀ (V / HW)) / (Hᵀ 1)

    Atoms are kept at unit length, so that the L1 penalty on H cannot be escaped by scaling.
    """
    rng = np.random.default_rng(0)
    scale = np.float32(magnitudes.mean()) + FLOOR
    target = magnitudes / scale + FLOOR
    weights = rng.random((len(target), size), np.float32) + FLOOR
    atoms = rng.random((size, target.shape[1]), np.float32) + FLOOR
    ratio = np.empty(target.shape, np.float32)
    for _ in range(iterations):
        np.divide(target, np.matmul(weights, atoms, out=ratio), out=ratio)
        weights *= ratio @ atoms.T / (atoms.sum(axis=1) + np.float32(sparsity))
        np.maximum(weights, FLOOR, out=weights)
        np.divide(target, np.matmul(weights, atoms, out=ratio), out=ratio)
        atoms *= (weights / weights.sum(axis=0)).T @ ratio
        np.maximum(atoms, FLOOR, out=atoms)
        lengths = np.sqrt(np.einsum("ab,ab->a", atoms, atoms))
        atoms /= lengths[:, None]
        weights *= lengths
    return weights * scale, atoms
