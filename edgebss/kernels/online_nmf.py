"""Online semi-supervised NMF. The atoms are the speech atoms, the noise atoms being learnt, then a profile's."""

import math

from edgebss.kernels.atoms import explain, learn
from edgebss.kernels.cues import FAST, average, between, centre, compare, regress, spread, track_floor
from edgebss.kernels.declare import C1, C2, C3, F1, F2, F3, I1, f32, inline, kernel
from edgebss.kernels.maths import clamp, power, scaled, sigmoid
from edgebss.kernels.rows import TINY, blend, copy, fill, follow, roots, total, weighted_mean
from edgebss.kernels.voice import voice_odds

PRIOR, PRIOR_NEARBY, SHARE, UNEXPLAINED, UNEXPLAINED_NEARBY, VOICE, SNR, SNR_NEARBY = range(2, 10)
OVER_PAUSES, SNR_USUALLY, LOUDNESS, PEAK, RISE, SHARE_FRAME = range(10, 16)
# The rows of `memory`. Each of the next two is a mean followed by its mass, and FLOOR takes four.
NOW, POWER, LEVEL, RECENT, PAIR, MODEL, RATIO, SPEECH, WORK, MASK, CHANGE, SINGLES = range(12)
IN_PAUSES, IN_SPEECH, FLOOR = 12, 14, 16
ODDS, TALKING = range(2)
AMOUNT, NOISE_AMOUNT, EVIDENCE, STEP = range(4)  # The rows of `per_atom`.
ALONE, PROFILED, OPEN, FOCUSED = range(4)  # The tables; the last two are for when a stage before gives activations.

SPEECH_UPDATES, NOISE_UPDATES = 150, 1000  # How long each kind of atom remembers.
LEAST_PRIOR = 1e-3
MOST_LIFT = 4.0


@kernel
def reset_atoms(atoms: F2, evidence: F1, fresh: F2, first: int, count: int) -> None:
    """Rotational reset: `count` speech atoms from number `first` on, in a circle, start again."""
    for turn in range(first, first + count):
        index = turn % len(fresh)
        copy(fresh[index], atoms[index])
        evidence[index] = total(evidence[: len(fresh)]) / len(fresh) / 10


@inline
def _listen(total: C1, difference: C1, activation: F1, weights: C2, memory: F2) -> bool:
    """Takes the power of what the stages before give, without their mask. Returns whether they have one."""
    now, for_sum, for_difference = memory[NOW], weights[0], weights[1]
    masked = f32(0)
    for k in range(len(now)):
        prior = max(activation[k], f32(LEAST_PRIOR))
        now[k] = power(for_sum[k] * total[k] + for_difference[k] * difference[k]) / (prior * prior)
        masked += f32(1) - activation[k]
    follow(now, memory[POWER], FAST)
    roots(memory[POWER], memory[LEVEL])
    return masked > 0


@kernel
def factorise(atoms: F2, per_atom: F2, memory: F2, cues: F2, speech_atoms: int, learnt_atoms: int, pause: float) -> None:
    """Explains the frame by noise alone and by both; noise atoms learn from a `pause`, speech atoms from the rest."""
    level, model, ratio, speech = memory[LEVEL], memory[MODEL], memory[RATIO], memory[SPEECH]
    amounts, steps, evidence = per_atom[AMOUNT], per_atom[STEP], per_atom[EVIDENCE]
    unit = 1 / (total(level) + TINY)

    noise_amounts = per_atom[NOISE_AMOUNT]
    explain(level, atoms[speech_atoms:], noise_amounts, steps, model, ratio, 1)
    compare(level, model, cues[UNEXPLAINED])
    spread(cues[UNEXPLAINED], cues[UNEXPLAINED_NEARBY])
    if pause > 0.05:
        learning = atoms[speech_atoms:learnt_atoms]
        learn(learning, noise_amounts, ratio, evidence[speech_atoms:], pause * unit, 1 - pause / NOISE_UPDATES)

    explain(level, atoms, amounts, steps, model, ratio, 2)
    blend(atoms[:speech_atoms], amounts, speech)
    for k in range(len(speech)):
        speech[k] /= model[k] + f32(TINY)
    centre(speech, cues[SHARE])
    fill(cues[SHARE_FRAME], weighted_mean(cues[SHARE], level))
    voiced = memory[SINGLES, TALKING]
    if voiced > 0.1:
        learn(atoms[:speech_atoms], amounts, ratio, evidence, voiced * unit, 1 - voiced / SPEECH_UPDATES)


@kernel
def level_cues(activation: F1, memory: F2, cues: F2, pause: float, age: int) -> None:
    level, work, noise, speech = memory[LEVEL], memory[WORK], memory[IN_PAUSES], memory[IN_SPEECH]
    centre(activation, cues[PRIOR])
    spread(cues[PRIOR], cues[PRIOR_NEARBY])
    compare(level, track_floor(level, memory[FLOOR:], age), cues[SNR])
    spread(cues[SNR], cues[SNR_NEARBY])
    fill(work, pause + 1e-3)
    average(level, work, noise, memory[IN_PAUSES + 1], 100)
    fill(work, memory[SINGLES, TALKING] ** 2 + 1e-3)
    average(level, work, speech, memory[IN_SPEECH + 1], 250)
    compare(level, noise, cues[OVER_PAUSES])
    compare(speech, noise, cues[SNR_USUALLY])
    compare(level, speech, cues[LOUDNESS])
    spread(level, work)
    compare(level, work, cues[PEAK])
    roots(memory[NOW], work)
    follow(work, memory[RECENT], 0.12)
    compare(work, memory[RECENT], cues[RISE])


@inline
def _apply(change: F1, activation: F1, weights: C2) -> None:
    bins = len(change)
    for k in range(bins):
        activation[k] = min(f32(1), activation[k] * change[k])
    activation[bins] = activation[bins - 1]
    for channel in range(2):
        row = weights[channel]
        for k in range(bins):
            row[k] = scaled(row[k], change[k])
        row[bins] = row[bins - 1]


@kernel
def online_nmf(
    total: C2,
    difference: C2,
    focus: F1,
    activation: F2,
    weights: C3,
    clock: I1,
    memory: F2,
    cues: F2,
    tables: F3,
    table: F2,
    atoms: F2,
    fresh: F2,
    per_atom: F2,
    combs: F2,
    voice_table: F2,
    voice_memory: F2,
    voice_cues: F1,
    learnt_atoms: int,
    reset_count: int,
    reset_updates: int,
    every: int,
    count: int,
) -> None:
    """Replaces the mask in the weights by its own."""
    singles, pair, mask, change = memory[SINGLES], memory[PAIR], memory[MASK], memory[CHANGE]
    for t in range(count):
        if clock[0] % every == 0:
            age, prior = clock[0] // every, activation[t]
            if age and age % reset_updates == 0:
                reset_atoms(atoms, per_atom[EVIDENCE], fresh, (age // reset_updates - 1) * reset_count, reset_count)
            led = _listen(total[t], difference[t], prior, weights[t], memory)
            follow(memory[NOW], pair, 0.5 if age % 2 else 1.0)
            if age % 2:
                singles[ODDS] = voice_odds(pair, combs, voice_table, voice_memory, voice_cues)
            fill(cues[VOICE], clamp(singles[ODDS] / 3, -2.0, 2.0))
            wanted = min(1.0, 1.5 * weighted_mean(prior[: len(mask)], memory[LEVEL]))
            singles[TALKING] = sigmoid(singles[ODDS]) * wanted
            pause = max(0.0, 1 - 1.5 * math.sqrt(singles[TALKING])) ** 2
            factorise(atoms, per_atom, memory, cues, len(fresh), learnt_atoms, pause)
            level_cues(prior, memory, cues, pause, age)
            if led:
                between(tables[OPEN:], focus[t], table)
            else:
                between(tables, len(atoms) > learnt_atoms, table)
            regress(cues, table, memory[WORK], mask)
            for k in range(len(mask)):
                change[k] = min(mask[k] / max(prior[k], f32(LEAST_PRIOR)), f32(MOST_LIFT))
        _apply(change, activation[t], weights[t])
        clock[0] += 1
