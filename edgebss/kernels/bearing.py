"""GCC-PHAT (Knapp and Carter 1976) on the onsets: where the newest sound comes from, and whether that is a voice."""

import math

from edgebss.kernels.declare import C2, F1, F2, f32, inline, kernel
from edgebss.kernels.maths import clamp, log, sigmoid
from edgebss.kernels.rows import dot, fill, follow, peak, project, total
from edgebss.kernels.voice import quadratic

# The rows of `memory`. The first three sum the frames since the last update.
POWER, REAL, IMAGINARY, RECENT, RECENT_REAL, RECENT_IMAGINARY, WEIGHT, ANGULAR, WORK = range(9)
LATELY, USUALLY, ANY_SOUND, VOICENESS = range(9, 13)  # For each direction.
VOICE, VOICE_LATELY, HEIGHT, CARRIES, MARGIN, AGREEMENT, FAMILIAR, SIDEWAYS, COHERENCE, STEADY, VOICE_LONG = range(
    1, 12
)
CHARACTER, HABITUAL, VOICE_SHARE, TREBLE = range(12, 16)
BEARING, TRUST, LEVEL_DB, ODDS, CLARITY, CARRIED = range(6)  # What `heard` holds.
VOICED_BINS = 64


@inline
def gather(spectra: C2, memory: F2, weight: float) -> None:
    left, right, power, real, imaginary = spectra[0], spectra[1], memory[POWER], memory[REAL], memory[IMAGINARY]
    half, whole = f32(weight / 2), f32(weight)
    for k in range(len(power)):
        power[k] += half * (left[k].real ** 2 + left[k].imag ** 2 + right[k].real ** 2 + right[k].imag ** 2)
    for k in range(len(power)):
        real[k] += whole * (left[k].real * right[k].real + left[k].imag * right[k].imag)
        imaginary[k] += whole * (left[k].imag * right[k].real - left[k].real * right[k].imag)


@kernel
def angular_spectrum(memory: F2, phases: F1, steering: F2, emphasis: F1, angular: F1) -> float:
    """G(d) = Σ weight(f) Re(phase(f) steering(d, f)). Returns Σ weight.

    The phase is that of what is new in the cross-spectrum, and a bin counts by how far it rose. So steady machines and
    echoes, which come after the direct sound, have little say.
    """
    power, recent, weight = memory[POWER], memory[RECENT], memory[WEIGHT]
    real, imaginary, old_real, old_imaginary = (
        memory[REAL],
        memory[IMAGINARY],
        memory[RECENT_REAL],
        memory[RECENT_IMAGINARY],
    )
    cosines, sines = phases[: len(power)], phases[len(power) :]
    for k in range(len(power)):
        weight[k] = emphasis[k] * max(f32(0), f32(1) - f32(1.3) * (recent[k] + f32(1e-16)) / (power[k] + f32(1e-16)))
    for k in range(len(power)):
        re, im = real[k] - old_real[k], imaginary[k] - old_imaginary[k]
        unit = weight[k] / f32(math.sqrt(re * re + im * im + f32(1e-36)))
        cosines[k], sines[k] = re * unit, im * unit
    project(steering, phases, angular)
    return float(total(weight))


@inline
def _carries_voice(memory: F2, steering: F2, best: int) -> float:
    """Whether the loud bins under 2 kHz, which are what the voice detector mostly heard, agree with this bearing."""
    real, imaginary, width = memory[REAL, 8:VOICED_BINS], memory[IMAGINARY, 8:VOICED_BINS], memory.shape[1]
    here = top = mean = 0.0
    for index in range(best % 2, len(steering), 2):
        score = float(dot(real, steering[index, 8:]) + dot(imaginary, steering[index, width + 8 :]))
        here, top, mean = score if index == best else here, max(top, score), mean + 2 * score / len(steering)
    return max(-2.0, 1.5 - 3 * math.sqrt((top - here) / (abs(top - mean) + 1e-20)))


@inline
def take_bearing(
    memory: F2, phases: F1, steering: F2, emphasis: F1, table: F2, cues: F1, heard: F1, voice_odds: float
) -> None:
    """Fills `heard`, and clears the sums. The steering's rows are evenly spaced sines from -1.1 to 1.1."""
    count = len(steering)
    angular, lately = memory[ANGULAR, :count], memory[LATELY, :count]
    mass = angular_spectrum(memory, phases, steering, emphasis, angular)
    best, offset = peak(angular)
    step = 2.2 / (count - 1)
    sine = clamp((best + offset) * step - 1.1, -1.0, 1.0)
    runner_up = f32(0)
    for index in range(count):
        if abs(index - best) * step > 0.45:
            runner_up = max(runner_up, angular[index])

    voice = clamp(voice_odds / 3, -2.0, 2.0)
    cues[0], cues[VOICE] = 1, voice
    cues[VOICE_LATELY] += 0.2 * (voice - cues[VOICE_LATELY])
    cues[VOICE_LONG] += 0.02 * (max(voice, -0.5) - cues[VOICE_LONG])
    cues[AGREEMENT] = max(0.0, 1 - abs(sine - heard[BEARING]) * 5) * (cues[HEIGHT] + 1.5)
    cues[HEIGHT] = 4 * math.sqrt(max(angular[best], 0)) - 1.5
    cues[CARRIES] = _carries_voice(memory, steering, best)
    cues[COHERENCE] = 3 * angular[best] / (mass + 0.01) - 1.5
    cues[MARGIN] = 3 * (angular[best] - runner_up) / (mass + 0.01) - 1
    cues[FAMILIAR] = lately[best] / (lately[peak(lately)[0]] + 0.002)
    cues[STEADY] = 4 * math.sqrt(lately[best]) - 1
    cues[SIDEWAYS] = 2 * abs(sine) - 1
    usually, any_sound, voiceness = memory[USUALLY], memory[ANY_SOUND], memory[VOICENESS]
    cues[CHARACTER] = 2 * voiceness[best] / (any_sound[best] + 0.001)
    cues[HABITUAL] = 6 * math.sqrt(usually[best]) - 1
    cues[VOICE_SHARE] = 3 * (usually[best] + 0.0004) / (any_sound[best] + 0.001) - 1.5
    cues[TREBLE] = 4 * total(memory[WEIGHT, 80:]) / (mass + 0.01) - 2
    heard[BEARING], heard[TRUST] = sine, sigmoid(quadratic(cues, table, memory[WORK])) if mass > 1e-3 else 0
    heard[LEVEL_DB] = 4.343 * log(total(memory[POWER, 4:]) + f32(1e-20))

    height, spoken = max(angular[best], 0), sigmoid(f32(voice_odds))
    heard[ODDS], heard[CLARITY], heard[CARRIED] = voice, height, clamp(cues[CARRIES], 0.1, 1.0)
    for index in range(count):  # What has stood out from each direction, in the last half second and the last four.
        here = height * max(0.0, 1 - abs(index - best - offset) * step * 4)
        lately[index] += 0.04 * (here * spoken - lately[index])
        usually[index] += 0.004 * (here * spoken - usually[index])
        any_sound[index] += 0.004 * (here - any_sound[index])
        voiceness[index] += 0.004 * (here * voice - voiceness[index])
    for row in range(3):
        follow(memory[POWER + row], memory[RECENT + row], 0.25)
        fill(memory[POWER + row], 0)
