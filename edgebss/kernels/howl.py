"""The howl guard that hearing/feedback.py describes."""

import math

from edgebss.hearing.slots import (
    CANCEL_BLOCKS,
    CLIPPED,
    DELAY_BLOCKS,
    FEEDBACK_CONTROL,
    HOWL_GUARD_DB,
    HOWLS,
    LIMITER_DB,
    RELEARN,
    SHIFT_HZ,
    SHIFTED,
)
from edgebss.kernels.declare import D1, F1, F2, f32, inline, kernel
from edgebss.kernels.levels import decibels

# The slots of the state. Levels are the microphones', in dB above -200 dBFS.
(
    POSITION,
    HEARD_POWER,
    PLAYED_POWER,
    LEVEL_DB,
    PHASE,
    PHASE_AGE,
    SUSPECT_BLOCKS,
    CLIPPED_BLOCKS,
    CLEARED_DB,  # Of the sound that last passed a test, while it lasts.
    FAMILIAR_DB,  # Sound below this is no louder than what has lately passed one.
    ACCUSED_DB,
    GUILTY_DB,  # A dip that brings the level under this has ended a howl.
    PATH_POWER,
    NEXT_CUT_DB,
    HELD_DB,
    RETURN_DB,
    CALM_BLOCKS,
) = range(17)
WATCHING, SHIFTING_DOWN, SHIFTING_UP, DIPPING = range(4)

# Times are in blocks of 2 ms.
MEMORY = 0.92  # 25 ms.
STEADY_SHIFT_HZ, DOWN_HZ, UP_HZ = 7.0, -30.0, 60.0
SUSPECT_LIKENESS, HOWL_LIKENESS = 0.7, 0.55
PATIENCE_BLOCKS = 750  # With a familiar sound.
RETEST_BLOCKS, LOUD_RETEST_BLOCKS = 10_000, 1000  # In case a howl has passed a test.
CLIPPING_BLOCKS = 20
SHIFT_BLOCKS, DIP_BLOCKS = 45, 30
FALL_DB, CLIPPED_FALL_DB = 8.0, 12.0  # A bang dies away too, but more slowly.
CUT_DB, CLIPPED_CUT_DB, DEEPER_DIP_DB, MAX_CUT_DB = 20.0, 45.0, 15.0, 80.0
RETURN_DB_A_BLOCK, FORGET_DB_A_BLOCK = 0.05, 0.001
FORGIVE_DB = 3e-6  # A block, for each block since the last howl: 3 dB takes 3 s, and 40 dB 10 s.
CANCEL_AFTER_HOWL_BLOCKS = 30_000


@inline
def _outline(samples: F2, stride: int, last: F1, out: F1) -> float:
    """The channels' mean, thinned to about 16 kHz, with its treble lifted and a power of 1. Returns its own power."""
    power, lifted, previous = f32(0), f32(1e-20), last[0]
    for t in range(len(out)):
        x = f32(0.5) * (samples[t * stride, 0] + samples[t * stride, samples.shape[1] - 1])
        out[t] = x - f32(0.9) * previous
        previous = x
        power += x * x
        lifted += out[t] * out[t]
    last[0] = previous
    scale = f32(math.sqrt(len(out) / lifted))
    for t in range(len(out)):
        out[t] *= scale
    return float(power) / len(out)


@inline
def _correlate(now: F1, past: F1, likeness: F1, threshold: f32) -> bool:
    """The running correlation at every lag, and whether any is above the threshold.

    It takes half the samples, unevenly, since even steps would double the figure for a tone of 4 kHz.
    """
    groups = len(now) // 8
    weight = f32((1 - MEMORY) / (4 * groups))
    for group in range(groups):
        at, kept = 8 * group, f32(MEMORY if group == 0 else 1)
        a, b, c, d, row = now[at], now[at + 1], now[at + 3], now[at + 6], past[at:]
        for lag in range(len(likeness)):
            product = a * row[lag] + b * row[lag + 1] + c * row[lag + 3] + d * row[lag + 6]
            likeness[lag] = kept * likeness[lag] + weight * product
    above = False
    for lag in range(len(likeness)):
        above |= likeness[lag] > threshold
    return above


@inline
def _zero(values: F1) -> None:
    for n in range(len(values)):
        values[n] = 0


@inline
def _dip(state: D1, readings: D1) -> int:
    state[ACCUSED_DB] = state[LEVEL_DB]
    state[GUILTY_DB] = state[LEVEL_DB] - (CLIPPED_FALL_DB if state[CLIPPED_BLOCKS] else FALL_DB)
    state[NEXT_CUT_DB] = readings[HOWL_GUARD_DB] + (CLIPPED_CUT_DB if state[CLIPPED_BLOCKS] else CUT_DB)
    state[PATH_POWER] = state[HEARD_POWER] / (state[PLAYED_POWER] + 1e-12)
    return DIPPING


@inline
def _clear(state: D1) -> int:
    state[CLEARED_DB] = state[LEVEL_DB]
    state[FAMILIAR_DB] = max(state[FAMILIAR_DB], max(state[LEVEL_DB], state[ACCUSED_DB]) + 6)
    return WATCHING


@inline
def _convict(state: D1, loop: D1, readings: D1) -> int:
    """The gain then comes back slowly, while the canceller learns, to a little under that which howled."""
    readings[HOWLS] += 1
    state[HELD_DB] = min(min(state[RETURN_DB], state[HELD_DB] + 20) + 3, MAX_CUT_DB)
    state[CALM_BLOCKS] = 0
    state[RETURN_DB] = min(state[NEXT_CUT_DB], MAX_CUT_DB)
    loop[CANCEL_BLOCKS], loop[RELEARN] = CANCEL_AFTER_HOWL_BLOCKS, min(0.1 * state[PATH_POWER], 1e4)
    return WATCHING


@inline
def _next_phase(state: D1, loop: D1, readings: D1, alike: bool, delay: int) -> int:
    phase, level_db, limiting = int(state[PHASE]), state[LEVEL_DB], readings[LIMITER_DB] > 3
    if abs(level_db - state[CLEARED_DB]) > 4 or state[PHASE_AGE] > (LOUD_RETEST_BLOCKS if limiting else RETEST_BLOCKS):
        state[CLEARED_DB] = 0
    doubted = state[CLEARED_DB] == 0 and state[PLAYED_POWER] > 1e-12
    state[CLIPPED_BLOCKS] = max(state[CLIPPED_BLOCKS] + (1 if doubted and loop[CLIPPED] else -3), 0)
    if phase == DIPPING:
        if level_db < state[GUILTY_DB]:
            return _convict(state, loop, readings)
        return _clear(state) if state[PHASE_AGE] > DIP_BLOCKS + delay else phase
    if state[CLIPPED_BLOCKS] > CLIPPING_BLOCKS:  # A howl that overloads the microphones may have no shape left.
        return _dip(state, readings)
    if phase == WATCHING:
        state[SUSPECT_BLOCKS] = state[SUSPECT_BLOCKS] + 1 if doubted and alike else 0
        urgent = loop[CANCEL_BLOCKS] > 0 or limiting or level_db > state[FAMILIAR_DB]
        if state[SUSPECT_BLOCKS] <= (0 if urgent else PATIENCE_BLOCKS):
            return phase
        state[ACCUSED_DB] = level_db
        return SHIFTING_DOWN
    if alike:
        # A voice can glide along with one shift, but not with both. A howl that is loud or growing cannot wait.
        grown = level_db > max(state[ACCUSED_DB] + (-3 if limiting else 10), state[FAMILIAR_DB])
        return _dip(state, readings) if phase == SHIFTING_UP or grown else SHIFTING_UP
    return _clear(state) if state[PHASE_AGE] > SHIFT_BLOCKS + delay else phase


@kernel
def watch(
    clean: F2,
    tap: F2,
    played: F2,
    panel: D1,
    loop: D1,
    last: F1,
    now: F1,
    history: F1,
    likeness: F1,
    state: D1,
    readings: D1,
) -> None:
    """One block. `history` holds the played blocks twice over, so that any stretch of them lies in one piece."""
    size, half = len(now), len(history) // 2
    stride, at, delay = len(tap) // size, int(state[POSITION]), int(panel[DELAY_BLOCKS])
    newest, copy = history[at : at + size], history[half + at :]
    state[PLAYED_POWER] += 0.3 * (_outline(played, stride, last[1:], newest) - state[PLAYED_POWER])
    for t in range(size):
        copy[t] = newest[t]
    state[POSITION] = (at + size) % half
    _outline(tap, stride, last, now)
    threshold = f32(SUSPECT_LIKENESS if state[PHASE] == WATCHING else HOWL_LIKENESS)
    alike = _correlate(now, history[half + at - (delay + 2) * size - len(likeness) + 1 :], likeness, threshold)

    heard = f32(0)
    for t in range(clean.shape[1]):
        heard += clean[0, t] * clean[0, t] + clean[1, t] * clean[1, t]
    state[HEARD_POWER] += 0.3 * (heard / clean.size - state[HEARD_POWER])
    state[LEVEL_DB] = decibels(state[HEARD_POWER]) + 200
    state[FAMILIAR_DB] -= FORGET_DB_A_BLOCK
    state[PHASE_AGE] += 1
    phase = _next_phase(state, loop, readings, alike, delay) if panel[FEEDBACK_CONTROL] else WATCHING
    testing = WATCHING < phase < DIPPING
    if phase != state[PHASE] or (testing and loop[SHIFTED] < 1):
        state[PHASE], state[PHASE_AGE], state[SUSPECT_BLOCKS] = phase, 0, 0
        _zero(likeness)
        if testing:  # Only what was played with this shift is evidence.
            _zero(history)

    state[CALM_BLOCKS] += 1
    state[HELD_DB] = max(state[HELD_DB] - FORGIVE_DB * state[CALM_BLOCKS], 0.0)
    state[RETURN_DB] = max(state[RETURN_DB] - RETURN_DB_A_BLOCK, state[HELD_DB])
    cut_db = state[NEXT_CUT_DB] + DEEPER_DIP_DB if phase == DIPPING else state[RETURN_DB]
    readings[HOWL_GUARD_DB] = max(min(cut_db, readings[HOWL_GUARD_DB] + 15), readings[HOWL_GUARD_DB] - 2)
    if testing:
        loop[SHIFT_HZ] = UP_HZ if phase == SHIFTING_UP else DOWN_HZ
    elif phase == WATCHING:
        loop[SHIFT_HZ] = STEADY_SHIFT_HZ * (loop[CANCEL_BLOCKS] > 0)
