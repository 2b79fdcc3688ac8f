"""The full-rank spatial covariance model (Duong, Vincent and Gribonval 2010), and its Wiener filter.

    x(t, f) ~ N(0, Σₙ vₙ(t, f) Rₙ(f))

It is fitted by majorisation, as in Sawada et al. 2013. Only a few steps are taken: the powers v are free in every
bin, and would go on to fit the noise.
"""

import numpy as np

from edgebss.batch import hermitian
from edgebss.batch.field import Field
from edgebss.dsp import native
from edgebss.dsp.arrays import Floats

POWER_LEAK = 3e-3  # Each source starts with this much of the others' power, so that it can win a bin back.


def from_shares(field: Field, shares: Floats, shapes: Floats, steps: int) -> Floats:
    """The sources' sound, starting from a clustering. The shares are spent."""
    covariances = shapes / shapes[:, :1]
    native.bind("spatial.shares_to_powers", field.planes, hermitian.inverse(covariances), shares)()
    return _fit_and_filter(field, covariances, shares, held_steps=0, free_steps=steps)


def from_powers(field: Field, powers: Floats, held_steps: int, free_steps: int) -> Floats:
    """The sources' sound, starting from their powers at microphone 0, which are spent."""
    powers += np.float32(POWER_LEAK) * powers.sum(axis=0)
    shapes = field.shapes(powers)
    return _fit_and_filter(field, shapes / shapes[:, :1], powers, held_steps, free_steps)


def _fit_and_filter(field: Field, covariances: Floats, powers: Floats, held_steps: int, free_steps: int) -> Floats:
    sums = np.empty((2, *covariances.shape), np.float32)
    work = np.empty((2, 4, field.bins), np.float32)
    fit = native.bind("spatial.fit", field.planes, covariances, powers, *sums, work)
    for step in range(held_steps + free_steps):
        sums[...] = 0
        fit(step >= held_steps)
        expected, observed = hermitian.loaded(sums.astype(np.float64), 1e-4)
        target = hermitian.loaded(hermitian.sandwich(covariances.astype(np.float64), observed), 1e-10)
        covariances[...] = hermitian.loaded(hermitian.geometric_mean(hermitian.inverse(expected), target), 1e-5)
    images = np.empty(powers.shape, np.complex64)
    solved = np.empty((2, field.bins), np.complex64)
    native.bind("spatial.wiener", field.spectra, covariances, powers, images, work[0], solved)()
    return field.sound(images)
