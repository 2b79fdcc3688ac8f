"""The howl guard that hearing/feedback.py describes."""

import math

from edgebss.hearing.slots import (
    CANCEL_BLOCKS,
    CLIPPED,
    DELAY_BLOCKS,
    FEEDBACK_CONTROL,
    HOWL_GUARD_DB,
    HOWLS,
    RELEARN,
    SHIFT_HZ,
    SHIFTED,
)
from edgebss.kernels.declare import D1, F1, F2, f32, inline, kernel
from edgebss.kernels.levels import decibels

# The slots of the state.
(
    POSITION,
    HEARD_POWER,
    PLAYED_POWER,
    PHASE,
    PHASE_AGE,
    SUSPECT_BLOCKS,
    CLIPPED_BLOCKS,
    CLEARED_DB,
    LOUDEST_CLEARED_DB,
    ACCUSED_DB,
    PATH_POWER,
    CUT_BEFORE_DB,
    HELD_DB,
    RETURN_DB,
) = range(14)
WATCHING, SHIFTING, DIPPING = range(3)

# Times are in blocks of 2 ms.
MEMORY = 0.92  # 25 ms.
STEADY_SHIFT_HZ, TEST_SHIFT_HZ = 7.0, -20.0
SUSPECT_LIKENESS, HOWL_LIKENESS = 0.72, 0.55
PATIENCE_BLOCKS = 150  # With a sound that is no louder than one lately cleared.
CLIPPING_BLOCKS = 20
SHIFT_BLOCKS = 50
DIP_BLOCKS = 30
DIP_DB, FALL_DB, FIRST_CUT_DB, MAX_CUT_DB = 40.0, 8.0, 20.0, 80.0
RETURN_DB_A_BLOCK, FORGIVE_DB_A_BLOCK = 0.05, 0.001
CANCEL_AFTER_HOWL_BLOCKS = 30_000


@inline
def _outline(samples: F2, stride: int, last: F1, out: F1) -> float:
    """The channels' sum, thinned to about 16 kHz, with its treble lifted and a power of 1. Returns its own power."""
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
    return power / len(out)


@inline
def _correlate(now: F1, past: F1, likeness: F1, threshold: f32) -> bool:
    """The running correlation at every lag, from every other sample. Returns whether any is above the threshold."""
    groups = len(now) // 8
    weight = f32((1 - MEMORY) / (4 * groups))
    for group in range(groups):
        at, kept = 8 * group, f32(MEMORY if group == 0 else 1)
        a, b, c, d, row = now[at], now[at + 2], now[at + 4], now[at + 6], past[at:]
        for lag in range(len(likeness)):
            product = a * row[lag] + b * row[lag + 2] + c * row[lag + 4] + d * row[lag + 6]
            likeness[lag] = kept * likeness[lag] + weight * product
    above = False
    for lag in range(len(likeness)):
        above |= likeness[lag] > threshold
    return above


@inline
def _enter(state: D1, phase: int, likeness: F1) -> None:
    state[PHASE], state[PHASE_AGE], state[SUSPECT_BLOCKS], state[CLIPPED_BLOCKS] = phase, 0, 0, 0
    for lag in range(len(likeness)):
        likeness[lag] = 0


@inline
def _clear(state: D1, level_db: float, likeness: F1) -> None:
    state[CLEARED_DB] = level_db
    state[LOUDEST_CLEARED_DB] = max(state[LOUDEST_CLEARED_DB], level_db + 3)
    _enter(state, WATCHING, likeness)


@inline
def _dip(state: D1, readings: D1, level_db: float, likeness: F1) -> None:
    state[ACCUSED_DB], state[CUT_BEFORE_DB] = level_db, readings[HOWL_GUARD_DB]
    state[PATH_POWER] = state[HEARD_POWER] / (state[PLAYED_POWER] + 1e-12)
    _enter(state, DIPPING, likeness)


@inline
def _convict(state: D1, loop: D1, readings: D1, likeness: F1) -> None:
    """Comes back slowly, while the canceller learns, to a little under the gain that howled."""
    readings[HOWLS] += 1
    before = state[CUT_BEFORE_DB]
    state[HELD_DB], state[RETURN_DB] = min(before + 3, MAX_CUT_DB), min(before + FIRST_CUT_DB, MAX_CUT_DB)
    loop[CANCEL_BLOCKS], loop[RELEARN] = CANCEL_AFTER_HOWL_BLOCKS, min(0.1 * state[PATH_POWER], 1e4)
    _enter(state, WATCHING, likeness)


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
    newest = history[at : at + size]
    played_power = _outline(played, stride, last[1:], newest)
    copy = history[half + at :]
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
    state[PLAYED_POWER] += 0.3 * (played_power - state[PLAYED_POWER])
    level_db = decibels(state[HEARD_POWER]) + 200
    state[PHASE_AGE] += 1
    state[LOUDEST_CLEARED_DB] -= 0.006
    cancelling = loop[CANCEL_BLOCKS] > 0

    if state[PHASE] == WATCHING:
        if abs(level_db - state[CLEARED_DB]) > 4:
            state[CLEARED_DB] = 0
        doubted = panel[FEEDBACK_CONTROL] > 0 and state[CLEARED_DB] == 0 and state[PLAYED_POWER] > 1e-12
        state[SUSPECT_BLOCKS] = state[SUSPECT_BLOCKS] + 1 if doubted and alike else 0
        state[CLIPPED_BLOCKS] = max(state[CLIPPED_BLOCKS] + (1 if doubted and loop[CLIPPED] else -3), 0)
        if state[CLIPPED_BLOCKS] > CLIPPING_BLOCKS:
            _dip(state, readings, level_db, likeness)
        elif state[SUSPECT_BLOCKS] > (0 if cancelling or level_db > state[LOUDEST_CLEARED_DB] else PATIENCE_BLOCKS):
            _enter(state, SHIFTING, likeness)
    elif state[PHASE] == SHIFTING:
        state[CLIPPED_BLOCKS] = max(state[CLIPPED_BLOCKS] + (1 if loop[CLIPPED] else -3), 0)
        if state[PHASE_AGE] == 1 or loop[SHIFTED] < 1:  # Only what was played with the test's shift is evidence.
            for t in range(len(history)):
                history[t] = 0
            for lag in range(len(likeness)):
                likeness[lag] = 0
        elif alike or state[CLIPPED_BLOCKS] > CLIPPING_BLOCKS:
            _dip(state, readings, level_db, likeness)
        elif state[PHASE_AGE] > SHIFT_BLOCKS + delay:
            _clear(state, level_db, likeness)
    elif level_db < state[ACCUSED_DB] - FALL_DB:
        _convict(state, loop, readings, likeness)
    elif state[PHASE_AGE] > DIP_BLOCKS + delay:
        _clear(state, level_db, likeness)

    state[HELD_DB] = max(state[HELD_DB] - FORGIVE_DB_A_BLOCK, 0.0)
    state[RETURN_DB] = max(state[RETURN_DB] - RETURN_DB_A_BLOCK, state[HELD_DB])
    cut_db = state[RETURN_DB] + DIP_DB * (state[PHASE] == DIPPING)
    readings[HOWL_GUARD_DB] = max(min(cut_db, readings[HOWL_GUARD_DB] + 15), readings[HOWL_GUARD_DB] - 2)
    loop[SHIFT_HZ] = TEST_SHIFT_HZ if state[PHASE] != WATCHING else STEADY_SHIFT_HZ * (loop[CANCEL_BLOCKS] > 0)
