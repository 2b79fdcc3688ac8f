"""Whether a known talker is speaking under the one whose bearing was just taken."""

import math

from edgebss.kernels.bearing import (
    ANY_SOUND,
    BEARING,
    HEIGHT,
    LATELY,
    SECOND_BEARING,
    SECOND_TRUST,
    USUALLY,
    VOICE,
    VOICE_LATELY,
    VOICENESS,
    WEIGHT,
    WORK,
)
from edgebss.kernels.declare import F1, F2, f32, inline
from edgebss.kernels.maths import clamp, sigmoid
from edgebss.kernels.rows import TINY, follow, project, total
from edgebss.kernels.voice import quadratic

LEFT, LEFT_FAST, LEFT_SLOW = range(13, 16)  # Rows of `memory`, after the bearing's: the leftover's angular spectrum.
NOW, FAST, SLOW, CONTRAST, LEFTOVER, CHARACTER, HABITUAL, FAMILIAR = range(4, 12)  # After three of the bearing cues.


@inline
def _remove_bearing(phases: F1, weight: F1, steering: F1) -> f32:
    """Leaves the bins that do not match this steering, and returns their weight.

    A quarter of the steering is added back, so that sound from all around favours no direction.
    """
    width, left = len(weight), f32(0)
    cosines, sines, to_cosine, to_sine = phases[:width], phases[width:], steering[:width], steering[width:]
    for k in range(width):
        match = (cosines[k] * to_cosine[k] + sines[k] * to_sine[k]) / (weight[k] + f32(TINY))
        kept = clamp(f32(2) - f32(2) * match, f32(0), f32(1))
        cosines[k] = kept * (cosines[k] + f32(0.25) * weight[k] * to_cosine[k])
        sines[k] = kept * (sines[k] + f32(0.25) * weight[k] * to_sine[k])
        left += kept * weight[k]
    return left


@inline
def seek_second_voice(memory: F2, phases: F1, steering: F2, table: F2, first_cues: F1, cues: F1, heard: F1) -> None:
    """Tests the direction, away from the bearing, that voices have most often come from."""
    count = len(steering)
    step = 2.2 / (count - 1)
    first = int((heard[BEARING] + 1.1) / step + 0.5)
    leftover = _remove_bearing(phases, memory[WEIGHT], steering[first])
    left, fast, slow = memory[LEFT, :count], memory[LEFT_FAST, :count], memory[LEFT_SLOW, :count]
    project(steering, phases, left)
    follow(left, fast, 0.25)
    follow(left, slow, 0.06)

    usually, second, elsewhere = memory[USUALLY], 0 if 2 * first > count else count - 1, f32(0)
    for index in range(count):
        if abs(index - first) * step > 0.45 and usually[index] > usually[second]:
            second = index
    for index in range(count):
        if abs(index - second) * step > 0.3:
            elsewhere = max(elsewhere, slow[index])
    cues[0] = 1
    cues[NOW], cues[FAST] = clamp(20 * left[second], -2.0, 2.5), clamp(35 * fast[second], -2.0, 2.5)
    cues[SLOW], cues[CONTRAST] = clamp(60 * slow[second], -2.0, 2.5), clamp(60 * (slow[second] - elsewhere), -2.0, 2.5)
    cues[LEFTOVER] = 4 * leftover / (total(memory[WEIGHT]) + 0.01) - 2
    cues[VOICE], cues[VOICE_LATELY] = first_cues[VOICE], first_cues[VOICE_LATELY]
    cues[HEIGHT] = first_cues[HEIGHT]
    cues[CHARACTER] = 2 * memory[VOICENESS, second] / (memory[ANY_SOUND, second] + 0.001)
    cues[HABITUAL] = min(12 * math.sqrt(usually[second]), 2.5) - 1
    cues[FAMILIAR] = min(8 * math.sqrt(memory[LATELY, second]), 2.5) - 1
    heard[SECOND_BEARING] = clamp(second * step - 1.1, -1.0, 1.0)
    heard[SECOND_TRUST] = sigmoid(quadratic(cues, table, memory[WORK]))
