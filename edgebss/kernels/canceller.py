"""The feedback canceller that hearing/feedback.py describes.

Spectra are rows of `block` real parts, then as many imaginary ones, of two blocks' DFT at the odd half frequencies.
"""

from edgebss.hearing.slots import (
    CANCEL_BLOCKS,
    CANCELLING,
    CLIPPED,
    DELAY_BLOCKS,
    FEEDBACK_CONTROL,
    FORWARD_GAIN,
    RELEARN,
)
from edgebss.kernels.declare import D1, F1, F2, F3, F4, f32, inline, kernel
from edgebss.kernels.maths import clamp

AGE, HEARD, LEFT_OVER = range(3)  # The slots of the state.
LAST_HALF, ERROR, SPECTRUM, NOISE, SCALE, SAMPLES, STEP = 0, 2, 4, 5, 6, 7, 8  # The rows of the work space.

# The variances are relative to a path that would just howl.
FIRST_VARIANCE = 0.01
DRIFT = 3e-7  # A block.
PROPORTIONAL_DRIFT = 2e-4
NOISE_WEIGHT = 8.0  # 2 would be right for noise. Speech and music resemble their own past, and need more.
AUDIBLE_LOOP = 0.03  # The power gain round the loop from which the canceller stays at work.
STAY_BLOCKS = 5000
FADE_BLOCKS = 100


@inline
def _transform(samples: F1, dft: F2, spectrum: F1) -> None:
    """Of a block of zeros, then the samples."""
    for k in range(len(spectrum)):
        row, total = dft[k], f32(0)
        for t in range(len(row)):
            total += row[t] * samples[t]
        spectrum[k] = total


@inline
def _second_half(spectrum: F1, inverse: F2, samples: F1) -> None:
    for t in range(len(inverse)):
        row, total = inverse[t], f32(0)
        for k in range(len(row)):
            total += row[k] * spectrum[k]
        samples[t] = total


@inline
def _remember(played: F2, dft: F2, work: F2, spectra: F2, powers: F2) -> None:
    block = len(played)
    samples, half = work[SAMPLES], work[SPECTRUM]
    for ear in range(2):
        for t in range(block):
            samples[t] = played[t, ear]
        _transform(samples, dft, half)
        last, spectrum = work[LAST_HALF + ear], spectra[ear]
        for k in range(block):
            sign = f32(1 - 2 * (k & 1))  # A block earlier, bin k is turned by j (-1)^k.
            real, imaginary = half[k] - sign * last[block + k], half[block + k] + sign * last[k]
            spectrum[k], spectrum[block + k], powers[ear, k] = real, imaginary, real * real + imaginary * imaginary
        for k in range(2 * block):
            last[k] = half[k]


@inline
def _add_product(total: F1, a: F1, b: F1, sign: f32, block: int) -> None:
    """total += a b, or conj(a) b with a sign of -1."""
    total_imaginary, a_imaginary, b_imaginary = total[block:], a[block:], b[block:]
    for k in range(block):
        total[k] += a[k] * b[k] - sign * a_imaginary[k] * b_imaginary[k]
    for k in range(block):
        total_imaginary[k] += a[k] * b_imaginary[k] + sign * a_imaginary[k] * b[k]


@inline
def _subtract(clean: F2, spectra: F3, newest: int, weights: F4, dft: F2, inverse: F2, work: F2) -> tuple[f32, f32]:
    """Takes the estimate off each microphone, and keeps the spectrum of what is left. Returns both powers."""
    block, heard, left_over = clean.shape[1], f32(0), f32(0)
    estimate, samples = work[SPECTRUM], work[SAMPLES]
    for microphone in range(2):
        for k in range(2 * block):
            estimate[k] = 0
        for age in range(len(weights)):
            for ear in range(2):
                past = spectra[(newest - age) & (len(spectra) - 1), ear]
                _add_product(estimate, past, weights[age, ear, microphone], f32(1), block)
        _second_half(estimate, inverse, samples)
        row = clean[microphone]
        for t in range(block):
            heard += row[t] * row[t]
            row[t] = clamp(row[t] - samples[t], f32(-64), f32(64))
            left_over += row[t] * row[t]
        _transform(row, dft, work[ERROR + microphone])
    return heard, left_over


@inline
def _adapt(spectra: F3, powers: F3, newest: int, weights: F4, variances: F3, work: F2) -> None:
    """W += P conj(X) E / (Σ P |X|² + noise), and P shrinks by what was learnt. The microphones share P."""
    block = powers.shape[2]
    first, second, noise, scale, step = work[ERROR], work[ERROR + 1], work[NOISE], work[SCALE], work[STEP]
    for k in range(block):
        now = first[k] ** 2 + first[block + k] ** 2 + second[k] ** 2 + second[block + k] ** 2
        noise[k] = f32(0.5) * noise[k] + f32(0.25) * now
        scale[k] = f32(NOISE_WEIGHT) * noise[k] + f32(1e-14)
    for age in range(len(weights)):
        for ear in range(2):
            variance, power = variances[age, ear], powers[(newest - age) & (len(spectra) - 1), ear]
            for k in range(block):
                scale[k] += variance[k] * power[k]
    for k in range(block):
        scale[k] = f32(1) / scale[k]
    step_imaginary = step[block:]
    for age in range(len(weights)):
        slot = (newest - age) & (len(spectra) - 1)
        for ear in range(2):
            variance, power, past, past_imaginary = (
                variances[age, ear],
                powers[slot, ear],
                spectra[slot, ear],
                spectra[slot, ear, block:],
            )
            for k in range(block):
                step[k] = variance[k] * scale[k] * past[k]
            for k in range(block):
                step_imaginary[k] = variance[k] * scale[k] * past_imaginary[k]
            for k in range(block):
                variance[k] *= f32(1) - f32(0.5) * variance[k] * scale[k] * power[k]
            for microphone in range(2):
                _add_product(weights[age, ear, microphone], step, work[ERROR + microphone], f32(-1), block)


@inline
def _tend(weights: F3, variances: F2, shape: F1, dft: F2, inverse: F2, work: F2, drift: f32, blocks: int) -> f32:
    """Cuts one partition back to one block's length, and lets its variance grow by what `blocks` blocks bring."""
    block, samples, excess, strongest = len(shape), work[SAMPLES], work[SPECTRUM], f32(0)
    share = f32(PROPORTIONAL_DRIFT * blocks)
    for ear in range(2):
        for microphone in range(2):
            row = weights[ear, microphone]
            _second_half(row, inverse, samples)
            _transform(samples, dft, excess)
            for k in range(2 * block):
                row[k] -= excess[k]
        first, second, variance = weights[ear, 0], weights[ear, 1], variances[ear]
        for k in range(block):
            power = f32(0.5) * (first[k] ** 2 + first[block + k] ** 2 + second[k] ** 2 + second[block + k] ** 2)
            variance[k] += share * (power - variance[k]) + drift * f32(blocks) * shape[k]
            strongest = max(strongest, power)
    return strongest


@inline
def _scale(weights: F4, factor: f32) -> None:
    for age in range(len(weights)):
        for ear in range(2):
            for microphone in range(2):
                row = weights[age, ear, microphone]
                for k in range(len(row)):
                    row[k] *= factor


@inline
def _doubt(variances: F3, shape: F1, kept: f32, variance: f32) -> None:
    for age in range(len(variances)):
        for ear in range(2):
            row = variances[age, ear]
            for k in range(len(row)):
                row[k] = max(kept * row[k], variance * shape[k])


@kernel
def cancel(
    played: F2,
    panel: D1,
    loop: D1,
    dft: F2,
    inverse: F2,
    shape: F1,
    spectra: F3,
    powers: F3,
    weights: F4,
    variances: F3,
    work: F2,
    state: D1,
    readings: D1,
    clean: F2,
) -> None:
    """One block. `played` is the earphones' last block, and `clean` is changed in place."""
    if not panel[FEEDBACK_CONTROL]:
        loop[CANCEL_BLOCKS] = min(loop[CANCEL_BLOCKS], (FADE_BLOCKS - 1) * readings[CANCELLING])
    readings[CANCELLING] = loop[CANCEL_BLOCKS] > 0
    if loop[CANCEL_BLOCKS] <= 0:
        state[AGE] = 0
        return
    age, just_howls = int(state[AGE]), f32(1 / panel[FORWARD_GAIN] ** 2)
    if age == 0:
        _scale(weights, f32(0))
        _doubt(variances, shape, f32(0), f32(FIRST_VARIANCE) * just_howls)
    if loop[RELEARN]:
        _doubt(variances, shape, f32(1), f32(loop[RELEARN]))
        loop[RELEARN] = 0
    slot, newest = age & (len(spectra) - 1), age - int(panel[DELAY_BLOCKS])
    _remember(played, dft, work, spectra[slot], powers[slot])
    heard, left_over = _subtract(clean, spectra, newest, weights, dft, inverse, work)
    state[HEARD] += 0.2 * (heard - state[HEARD])
    state[LEFT_OVER] += 0.2 * (left_over - state[LEFT_OVER])
    if state[LEFT_OVER] > 4 * state[HEARD] + 1e-12 or loop[CANCEL_BLOCKS] < FADE_BLOCKS:
        _scale(weights, f32(0.9))  # The path that was learnt has gone, and its estimate would howl by itself.
    elif not loop[CLIPPED] and newest > len(weights):
        _adapt(spectra, powers, newest, weights, variances, work)
    turn, drift = age % len(weights), f32(DRIFT) * just_howls
    strongest = _tend(weights[turn], variances[turn], shape, dft, inverse, work, drift, len(weights))
    loop[CANCEL_BLOCKS] = max(loop[CANCEL_BLOCKS] - 1, STAY_BLOCKS * (strongest > AUDIBLE_LOOP * just_howls))
    state[AGE] += 1
