"""Microphone health and level matching."""

import math

from edgebss.kernels.declare import C2, C3, D1, F1, F2, f32, inline, kernel
from edgebss.kernels.maths import clamp, power

OK, IDENTICAL, DEAD, CRACKLES = 0, 1, 2, 4  # The last two plus the microphone's number.

# The slots of the state.
HEARD_S, MISMATCH, LIKENESS, LOPSIDED_S, AGREED_S, DEAD_ONE, HEALTH, CLICKS = range(8)  # CLICKS takes two.

LOPSIDED_RATIO = 30.0  # 15 dB: no sound in the air is that much louder at one microphone.
SILENT_POWER = 1e-14


@inline
def _band(spectrum: C2, first: int, stop: int) -> tuple[float, float, float]:
    """Both powers, and the squared real correlation."""
    left, right = spectrum[0, first:stop], spectrum[1, first:stop]
    p0 = p1 = cross = f32(0)
    for k in range(len(left)):
        p0 += power(left[k])
        p1 += power(right[k])
        cross += left[k].real * right[k].real + left[k].imag * right[k].imag
    return float(p0), float(p1), float(cross) * float(cross) / (float(p0) * float(p1) + 1e-60)


@inline
def _judge(state: D1, p0: float, p1: float, agree: bool, hop_s: float) -> int:
    """A microphone that stays far quieter is dead. One that is far louder for moments, between agreement, crackles."""
    for microphone in range(2):
        state[CLICKS + microphone] *= 1 - hop_s / 5
    if max(p0, p1) > LOPSIDED_RATIO * min(p0, p1):
        side = 1.0 if p1 > p0 else -1.0
        state[LOPSIDED_S] = side * (max(0.0, side * state[LOPSIDED_S]) + hop_s)
        state[AGREED_S] = 0.0
        if abs(state[LOPSIDED_S]) > min(0.15, state[HEARD_S] - hop_s / 2):
            state[DEAD_ONE] = DEAD + (p0 > p1)
    else:
        if 0 < abs(state[LOPSIDED_S]) < 0.1 and state[DEAD_ONE] == 0:
            state[CLICKS + (state[LOPSIDED_S] > 0)] += 1
        state[LOPSIDED_S] = 0.0
        state[AGREED_S] = max(0.0, state[AGREED_S] + (hop_s if agree else -hop_s))
        if state[AGREED_S] > min(0.2, state[HEARD_S] / 4):
            state[DEAD_ONE] = 0.0
    if state[DEAD_ONE]:
        return int(state[DEAD_ONE])
    for microphone in range(2):
        enough = 1.0 if state[HEALTH] == CRACKLES + microphone else 4.0
        if state[CLICKS + microphone] > enough + 3 * state[CLICKS + 1 - microphone]:  # Wind hits both.
            return CRACKLES + microphone
    return IDENTICAL if state[LIKENESS] > 1 - 1e-5 else OK


@kernel
def watch(spectra: C3, state: D1, gains: F2, paired: F1, hop_s: float, count: int) -> int:
    """Writes each frame's `gains` and `paired`, and returns the last frame's health."""
    for t in range(count):
        p0, p1, likeness = _band(spectra[t], 4, 196)
        # Digital silence leaves only the DC filter's tail, which looks alike in both channels.
        if p0 + p1 > SILENT_POWER + (power(spectra[t, 0, 0]) + power(spectra[t, 1, 0])) / 20:
            low0, low1, low_likeness = _band(spectra[t], 4, 36)
            state[HEARD_S] += hop_s
            state[LIKENESS] += (likeness - state[LIKENESS]) * hop_s / min(state[HEARD_S], 0.05)
            state[HEALTH] = _judge(state, p0, p1, low_likeness > 0.3, hop_s)
            if state[HEALTH] == OK:
                mismatch = 0.5 * math.log((low0 + SILENT_POWER) / (low1 + SILENT_POWER)) - state[MISMATCH]
                state[MISMATCH] += clamp(mismatch, -0.3, 0.3) * hop_s / min(state[HEARD_S], 4.0)
        health = int(state[HEALTH])
        only_1 = health in (DEAD, CRACKLES)
        paired[t] = health == OK
        gains[t, 0] = not only_1
        gains[t, 1] = math.exp(state[MISMATCH]) if health == OK else only_1
    return int(state[HEALTH])
