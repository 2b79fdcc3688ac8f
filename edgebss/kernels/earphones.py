"""What only sound for the ears goes through: the frequency shift, the fade-in, the cuts and the dose."""

import math

from edgebss.hearing.slots import (
    CALIBRATED,
    CEILING,
    DOSE_ALLOWED_PA2H,
    DOSE_CUT_DB,
    DOSE_PA2H,
    EARPHONE_CEILING_DBFS,
    EARPHONE_VOLUME_DB,
    HOWL_GUARD_DB,
    LOW_CEILING_DBFS,
    OUTPUT_DB_SPL,
    OUTPUT_DBA,
    SAFE_DBA,
    SECTIONS,
    SHIFT_HZ,
    SHIFTED,
)
from edgebss.kernels.declare import D1, D2, D3, F1, F2, f32, inline, kernel
from edgebss.kernels.levels import amplitude, decibels, through_biquads
from edgebss.kernels.maths import clamp

PHASE, SPEED, AGE_S, GAIN, VOLUME, RISEN_DB = range(6)  # The slots of `play`'s state.

SHIFT_FADE = 0.25  # A block.
FADE_IN_S = 0.5
CEILING_RISE_DB_S = 4.0
DOSE_CUT_DB_S, DOSE_RETURN_DB_S = 10.0, 1.0
REFERENCE_PA2 = 4e-10


@inline
def _allpasses(x: f32, coefficients: F1, memory: F1) -> f32:
    """Sections of (c - z^-2) / (1 - c z^-2)."""
    for s in range(SECTIONS):
        y = coefficients[s] * x + memory[2 * s]
        memory[2 * s], memory[2 * s + 1] = memory[2 * s + 1], coefficients[s] * y - x
        x = y
    return x


@inline
def _shift(tap: F2, coefficients: F2, memory: F2, state: D1, loop: D1, out: F2, rate: int) -> None:
    """Moves every frequency by SHIFT_HZ, and fades between that and the plain sound."""
    block, agreement = len(out), f32(0)
    if loop[SHIFT_HZ]:
        state[SPEED] = 2 * math.pi * loop[SHIFT_HZ] / rate
    turn = complex(math.cos(state[SPEED]), math.sin(state[SPEED]))
    for ear in range(2):
        phasor, kept = complex(math.cos(state[PHASE]), math.sin(state[PHASE])), memory[ear]
        for t in range(block):
            x = tap[t, ear * (tap.shape[1] - 1)]
            real = _allpasses(x, coefficients[0], kept)
            imaginary = _allpasses(kept[-1], coefficients[1], kept[2 * SECTIONS :])
            kept[-1] = x
            out[t, ear] = real * phasor.real - imaginary * phasor.imag
            agreement += out[t, ear] * x
            phasor *= turn
    state[PHASE] = (state[PHASE] + state[SPEED] * block) % (2 * math.pi)
    # The two would cancel where they are opposed. So start with the sign that agrees, and wait for it to end.
    start, sign = loop[SHIFTED], 1.0
    if start == 0 and agreement < 0:
        state[PHASE] += math.pi
        sign = -1.0
    if loop[SHIFT_HZ]:
        loop[SHIFTED] = min(start + SHIFT_FADE, 1.0)
    elif start < 1 or agreement >= 0:
        loop[SHIFTED] = max(start - SHIFT_FADE, 0.0)
    if min(start, loop[SHIFTED]) < 1:
        for t in range(block):
            share = start + (loop[SHIFTED] - start) * (t + 1) / block
            for ear in range(2):
                out[t, ear] = share * sign * out[t, ear] + (1 - share) * tap[t, ear * (tap.shape[1] - 1)]


@kernel
def play(
    tap: F2,
    panel: D1,
    readings: D1,
    loop: D1,
    coefficients: F2,
    memory: F2,
    state: D1,
    limiter: D1,
    out: F2,
    rate: int,
) -> None:
    """One block of `tap`, which has one channel or two, up to the earphones' limiter."""
    block = len(out)
    if loop[SHIFT_HZ] or loop[SHIFTED]:
        _shift(tap, coefficients, memory, state, loop, out, rate)
    else:
        for t in range(block):
            out[t, 0], out[t, 1] = tap[t, 0], tap[t, tap.shape[1] - 1]
    change = panel[EARPHONE_VOLUME_DB] - state[VOLUME]
    state[VOLUME] += clamp(change, -0.3, 0.3) if state[AGE_S] else change
    state[AGE_S] += block / rate
    start = state[GAIN]
    cut_db = readings[HOWL_GUARD_DB] + readings[DOSE_CUT_DB] - state[VOLUME]
    state[GAIN] = min(state[AGE_S] / FADE_IN_S, 1.0) ** 2 * amplitude(-cut_db)
    if min(start, state[GAIN]) < 1:
        slope = (state[GAIN] - start) / block
        for t in range(block):
            out[t, 0] *= start + slope * (t + 1)
            out[t, 1] *= start + slope * (t + 1)
    headroom_db = panel[EARPHONE_CEILING_DBFS] - LOW_CEILING_DBFS
    state[RISEN_DB] = min(state[RISEN_DB] + CEILING_RISE_DB_S * block / rate * (state[AGE_S] > FADE_IN_S), headroom_db)
    # The dose's cut lowers the ceiling too, or a limiter that is at work would give back what it takes.
    limiter[CEILING] = amplitude(LOW_CEILING_DBFS + state[RISEN_DB] - readings[DOSE_CUT_DB])


@kernel
def count_dose(played: F2, panel: D1, weighting: D2, memory: D3, slow: D1, readings: D1, rate: int) -> None:
    """Adds the louder ear's A-weighted exposure. Past the allowance, steers the level to one that is safe all week."""
    block_s = len(played) / rate
    change_db = -readings[DOSE_CUT_DB]
    if panel[CALIBRATED]:
        left = right = 0.0
        for t in range(len(played)):
            left += through_biquads(played[t, 0], weighting, memory[0]) ** 2
            right += through_biquads(played[t, 1], weighting, memory[1]) ** 2
        power = max(left, right) / len(played) * amplitude(2 * panel[OUTPUT_DB_SPL])
        readings[DOSE_PA2H] += power * REFERENCE_PA2 * block_s / 3600
        slow[0] += (power * amplitude(2 * readings[DOSE_CUT_DB]) - slow[0]) * block_s  # As it would be without the cut.
        if readings[DOSE_PA2H] >= panel[DOSE_ALLOWED_PA2H]:
            change_db += max(decibels(slow[0]) - SAFE_DBA, 0.0)
    else:
        slow[0] = 0
    readings[DOSE_CUT_DB] += clamp(change_db, -DOSE_RETURN_DB_S * block_s, DOSE_CUT_DB_S * block_s)
    readings[OUTPUT_DBA] = max(decibels(slow[0]) - readings[DOSE_CUT_DB], 0.0)
