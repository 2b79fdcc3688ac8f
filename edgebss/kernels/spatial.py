"""Spatial models of a two-microphone spectrogram.

A Hermitian 2 by 2 matrix is four real planes, as in sjd.py. `planes` is x xᴴ as (frame, plane, bin), a matrix for
each source is (source, plane, bin), and a number for each source is (source, frame, bin).
"""

import math

from edgebss.kernels.declare import C1, C2, C3, F1, F2, F3, c64, f32, inline, kernel
from edgebss.kernels.maths import exp, power, scaled

TINY = 1e-12
NOISE = 1e-6  # The power of a white noise in every model, where the whitened mixture has 1.


@inline
def _trace_of_product(a: F2, b: F2, f: int) -> f32:
    return a[0, f] * b[0, f] + a[1, f] * b[1, f] + f32(2) * (a[2, f] * b[2, f] + a[3, f] * b[3, f])


@inline
def _add_weighted(total: F2, weights: F1, matrices: F2) -> None:
    for plane in range(4):
        into, values = total[plane], matrices[plane]
        for f in range(len(weights)):
            into[f] += weights[f] * values[f]


@kernel
def outer_products(spectra: C3, planes: F3) -> None:
    for t in range(len(planes)):
        x0, x1, out = spectra[0, t], spectra[1, t], planes[t]
        for f in range(len(x0)):
            cross = x0[f] * x1[f].conjugate()
            out[0, f], out[1, f], out[2, f], out[3, f] = power(x0[f]), power(x1[f]), cross.real, cross.imag


@kernel
def whiten(spectra: C3, leak: C1, gains: F2) -> None:
    """(x0, x1) ← (g0 x0, g1 (x1 - leak x0))."""
    for t in range(spectra.shape[1]):
        x0, x1 = spectra[0, t], spectra[1, t]
        for f in range(len(x0)):
            x1[f] = scaled(x1[f] - leak[f] * x0[f], gains[1, f])
            x0[f] = scaled(x0[f], gains[0, f])


@kernel
def onsets(cues: C2, levels: F2, floor: F1, recent: F1, weights: F2, memory: f32) -> None:
    """Scales each cue to a length that says how far it stands above both the recent level and the noise floor."""
    for t in range(len(cues)):
        cue, level, weight = cues[t], levels[t], weights[t]
        for f in range(len(cue)):
            per_level = max(level[f] - recent[f], f32(0)) / ((level[f] + f32(TINY)) * (level[f] + floor[f]))
            weight[f] = per_level * level[f]
            recent[f] += (f32(1) - memory) * (level[f] - recent[f])
            cue[f] = scaled(cue[f], per_level)


@kernel
def likeness(cues: C2, steering: C2, out: F3, sharpness: f32) -> None:
    """exp(sharpness (cos φ - 1)), where φ is the angle between a bin's cue and a source's."""
    for n in range(len(out)):
        for t in range(len(cues)):
            cue, expected, row = cues[t], steering[n], out[n, t]
            for f in range(len(cue)):
                along = cue[f].real * expected[f].real + cue[f].imag * expected[f].imag
                row[f] = exp(sharpness * (along / f32(math.sqrt(power(cue[f]) + f32(1e-30))) - f32(1)))


@kernel
def sure_shapes(planes: F3, strengths: F3, shapes: F3, work: F2) -> None:
    """Adds up x xᴴ / |x|² for each source, weighted by the cube of its share of the strengths."""
    total, weight = work[0], work[1]
    for t in range(len(planes)):
        x = planes[t]
        for f in range(len(total)):
            total[f] = f32(TINY)
        for n in range(len(shapes)):
            for f in range(len(total)):
                total[f] += strengths[n, t, f]
        for n in range(len(shapes)):
            for f in range(len(total)):
                share = strengths[n, t, f] / total[f]
                weight[f] = share * share * share / (x[0, f] + x[1, f] + f32(TINY))
            _add_weighted(shapes[n], weight, x)


@kernel
def assign(planes: F3, inverses: F3, shares: F3, shapes: F3, work: F2) -> None:
    """One EM step of a complex angular central Gaussian mixture, whose shapes B have determinant 1.

    `shares` comes in as the prior π and leaves as the posterior p ∝ π / q², with q = xᴴ B⁻¹ x.
    Σ p x xᴴ / q is added to `shapes`. `work` has a row for each source, and one more.
    """
    total = work[len(shapes)]
    for t in range(len(planes)):
        x = planes[t]
        for f in range(len(total)):
            total[f] = f32(1e-30)
        for n in range(len(shapes)):
            inverse, fit, share = inverses[n], work[n], shares[n, t]
            for f in range(len(total)):
                fit[f] = f32(1) / max(_trace_of_product(inverse, x, f), f32(TINY))
            for f in range(len(total)):
                share[f] *= fit[f] * fit[f]
                total[f] += share[f]
        for f in range(len(total)):
            total[f] = f32(1) / total[f]
        for n in range(len(shapes)):
            fit, share = work[n], shares[n, t]
            for f in range(len(total)):
                share[f] *= total[f]
                fit[f] *= share[f]
            _add_weighted(shapes[n], fit, x)


@kernel
def shares_to_powers(planes: F3, inverses: F3, shares: F3) -> None:
    """p ← p xᴴ R⁻¹ x / 2: the power that each source would need to make its share of the bin."""
    for n in range(len(shares)):
        for t in range(len(planes)):
            x, inverse, share = planes[t], inverses[n], shares[n, t]
            for f in range(len(share)):
                share[f] *= f32(0.5) * max(_trace_of_product(inverse, x, f), f32(0))


@inline
def _precision(covariances: F3, powers: F3, t: int, out: F2) -> None:
    """Σ⁻¹, where Σ = Σₙ vₙ Rₙ plus the noise."""
    for plane in range(4):
        for f in range(out.shape[1]):
            out[plane, f] = f32(NOISE) if plane < 2 else f32(0)
    for n in range(len(powers)):
        _add_weighted(out, powers[n, t], covariances[n])
    for f in range(out.shape[1]):
        a, b, real, imaginary = out[0, f], out[1, f], out[2, f], out[3, f]
        scale = f32(1) / max(a * b - real * real - imaginary * imaginary, f32(1e-6) * a * b)
        out[0, f], out[1, f], out[2, f], out[3, f] = b * scale, a * scale, -real * scale, -imaginary * scale


@kernel
def fit(planes: F3, covariances: F3, powers: F3, expected: F3, observed: F3, work: F3, free_powers: int) -> None:
    """One majorisation step of x ~ N(0, Σₙ vₙ Rₙ), with Z = Σ⁻¹ x xᴴ Σ⁻¹.

    Σ v Σ⁻¹ is added to `expected` and Σ v Z to `observed`. With `free_powers`, v ← v √(tr RZ / tr RΣ⁻¹).
    """
    precision, z = work[0], work[1]
    for t in range(len(planes)):
        x = planes[t]
        _precision(covariances, powers, t, precision)
        for f in range(x.shape[1]):
            # For 2 by 2 matrices, P X P = tr(P X) P - det(P) adj(X).
            a, b, real, imaginary = precision[0, f], precision[1, f], precision[2, f], precision[3, f]
            trace, determinant = _trace_of_product(precision, x, f), a * b - real * real - imaginary * imaginary
            z[0, f], z[1, f], z[2, f], z[3, f] = (
                trace * a - determinant * x[1, f],
                trace * b - determinant * x[0, f],
                trace * real + determinant * x[2, f],
                trace * imaginary + determinant * x[3, f],
            )
        for n in range(len(powers)):
            v, covariance = powers[n, t], covariances[n]
            _add_weighted(expected[n], v, precision)
            _add_weighted(observed[n], v, z)
            if free_powers:
                for f in range(len(v)):
                    modelled = max(_trace_of_product(covariance, precision, f), f32(TINY))
                    v[f] *= f32(math.sqrt(max(_trace_of_product(covariance, z, f), f32(0)) / modelled))


@kernel
def wiener(spectra: C3, covariances: F3, powers: F3, images: C3, precision: F2, solved: C2) -> None:
    """Each source at microphone 0: the first entry of vₙ Rₙ Σ⁻¹ x."""
    for t in range(spectra.shape[1]):
        x0, x1, z0, z1 = spectra[0, t], spectra[1, t], solved[0], solved[1]
        _precision(covariances, powers, t, precision)
        for f in range(len(x0)):
            cross = c64(complex(precision[2, f], precision[3, f]))
            z0[f] = scaled(x0[f], precision[0, f]) + cross * x1[f]
            z1[f] = scaled(x1[f], precision[1, f]) + cross.conjugate() * x0[f]
        for n in range(len(powers)):
            r, v, image = covariances[n], powers[n, t], images[n, t]
            for f in range(len(x0)):
                image[f] = scaled(scaled(z0[f], r[0, f]) + c64(complex(r[2, f], r[3, f])) * z1[f], v[f])
