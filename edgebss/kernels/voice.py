"""Tells a voice from machines, clatter and music, every 16 ms, by logistic regression on 48 cues.

A voice has harmonics that glide, and a level and a colour that change with each syllable. Music holds its notes, and
clatter has no harmonics (Scheirer and Slaney 1997).
"""

import math

import numpy as np

from edgebss.kernels.declare import F1, F2, f32, inline
from edgebss.kernels.maths import clamp, log
from edgebss.kernels.rows import copy, dot, follow, peak, project, total

EDGES = np.array([3, 8, 14, 24, 40, 64, 104, 160, 224])  # In bins.
BANDS = 8
# The cues. Those from CHANGING on are repeated as means over 0.13 s and over 0.8 s.
SNR, SHAPE, RISE, PITCH, AS_LONG_AGO, HEADROOM, CHANGING = 1, 9, 15, 18, 19, 20, 21
MOVING = 9
HARMONIC, GLIDING, HELD, AS_BEFORE, AS_LATELY, LOW_FLUX, HIGH_FLUX, TILT_FLUX, LOUDEST = range(21, 30)
# The rows of `memory`.
LEVELS, FLOORS, MEANS, BEFORE, ROOTS, FINE, FINE_BEFORE, FINE_LATELY, FINE_LONG_AGO, SCORES, SINGLES = range(11)
LAST_PITCH, LAST_HARMONIC, TOP, AGE = range(4)
REACH = 4  # Bins to each side that the envelope under the harmonics is averaged over.


@inline
def _band_cues(power: F1, memory: F2, cues: F1) -> None:
    levels, floors, means, before, singles = (
        memory[LEVELS],
        memory[FLOORS],
        memory[MEANS],
        memory[BEFORE],
        memory[SINGLES],
    )
    whole = total(power[EDGES[0] : EDGES[-1]]) + f32(1e-14)
    loudest = f32(0)
    for band in range(BANDS):
        before[band] = levels[band]
        level = levels[band] = log(total(power[EDGES[band] : EDGES[band + 1]]) + f32(1e-7) * whole) / f32(4)
        if singles[AGE] < 3:  # The analysis window is still filling.
            floors[band] = means[band] = before[band] = level
        above = level - floors[band]
        floors[band] += f32(0.2) * above if above < 0 else f32(0.002) + f32(0.004) * above + max(0, above - f32(3))
        means[band] += f32(0.1) * (level - means[band])
        cues[SNR + band] = clamp(above, -0.25, 2.0) - 0.5
        loudest = max(loudest, cues[SNR + band] + f32(0.5))
        if band < 6:
            cues[SHAPE + band] = max(float(level - log(whole) / 4), -2.5) + 0.7
    singles[AGE] = min(singles[AGE] + 1, 3) if whole > 2e-14 else 0
    singles[TOP] = clamp(singles[TOP] - 0.006, log(whole) / 4, log(whole) / 4 + 2)
    cues[HEADROOM], cues[LOUDEST] = singles[TOP] - log(whole) / 4 - 0.5, loudest - 0.5
    for part in range(3):
        band = 1 + 2 * part
        cues[RISE + part] = clamp(levels[band] - means[band] + levels[band + 1] - means[band + 1], -2.0, 2.0)
    low = (levels[1] + levels[2] - before[1] - before[2]) * 2
    high = (levels[4] + levels[5] - before[4] - before[5]) * 2
    tilt = levels[1] + levels[2] - means[1] - means[2] - levels[5] - levels[6] + means[5] + means[6]
    cues[LOW_FLUX], cues[HIGH_FLUX] = min(abs(low), 2.5) - 0.5, min(abs(high), 2.5) - 0.5
    cues[TILT_FLUX] = min(abs(tilt), 2.5) - 0.5


@inline
def fine_structure(power: F1, work: F1, fine: F1) -> None:
    """The low bins' ripple about their envelope, at unit length."""
    width = len(fine)
    compressed = work[: width + REACH]
    for k in range(len(compressed)):
        compressed[k] = f32(math.sqrt(f32(math.sqrt(power[k]))))
    for k in range(2, width):
        nearby = compressed[max(k - REACH, 1) : k + REACH + 1]
        fine[k] = compressed[k] - total(nearby) / f32(len(nearby))
    unit = f32(1) / f32(math.sqrt(dot(fine, fine) + f32(1e-20)))
    for k in range(width):
        fine[k] *= unit


@inline
def _pitch_cues(power: F1, combs: F2, memory: F2, cues: F1) -> None:
    width, singles = combs.shape[1], memory[SINGLES]
    fine = memory[FINE, :width]
    fine_structure(power, memory[ROOTS], fine)
    scores = memory[SCORES, : len(combs)]
    project(combs, fine, scores)
    best, offset = peak(scores)
    step = abs(best + offset - singles[LAST_PITCH])
    sure = 4 * max(0.0, min(scores[best], singles[LAST_HARMONIC]) - 0.25)
    cues[PITCH], cues[HARMONIC] = 2 * best / len(combs) - 1, 4 * scores[best] - 1.5
    cues[GLIDING] = sure * (min(step * 1.5, 1.5) if step < 5 else 0.0)
    cues[HELD] = sure * max(0.0, 1.5 - 4 * step)
    singles[LAST_PITCH], singles[LAST_HARMONIC] = best + offset, scores[best]

    cues[AS_BEFORE] = 3 * dot(fine, memory[FINE_BEFORE]) - 1.5
    cues[AS_LATELY] = 4 * dot(fine, memory[FINE_LATELY]) - 1
    cues[AS_LONG_AGO] = 4 * dot(fine, memory[FINE_LONG_AGO]) - 0.5
    copy(fine, memory[FINE_BEFORE, :width])
    follow(fine, memory[FINE_LATELY, :width], 0.15)
    follow(fine, memory[FINE_LONG_AGO, :width], 0.02)


@inline
def quadratic(cues: F1, table: F2, work: F1) -> f32:
    """Σ table[i, j] cues[i] cues[j]"""
    project(table, cues, work)
    return dot(cues, work)


@inline
def voice_odds(power: F1, combs: F2, table: F2, memory: F2, cues: F1) -> float:
    """The log odds that a voice stands out in this power spectrum. `combs` holds the harmonics of each pitch."""
    cues[0] = 1
    _band_cues(power, memory, cues)
    _pitch_cues(power, combs, memory, cues)
    changing = cues[CHANGING : CHANGING + MOVING]
    follow(changing, cues[CHANGING + MOVING : CHANGING + 2 * MOVING], 0.12)
    follow(changing, cues[CHANGING + 2 * MOVING :], 0.02)
    return float(quadratic(cues, table, memory[SCORES])) if memory[SINGLES, AGE] >= 3 else -8.0
