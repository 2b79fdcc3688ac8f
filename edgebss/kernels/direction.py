"""The direction tracker: every 16 ms a bearing, the chance that it is a voice's, and a decision where to look."""

from edgebss.kernels.bearing import POWER, RECENT, TRUST, gather, take_bearing
from edgebss.kernels.declare import C3, D1, D2, F1, F2, I1, kernel
from edgebss.kernels.rows import copy
from edgebss.kernels.seats import FOCUS, LOOK, follow_floor
from edgebss.kernels.voice import AGE, SINGLES, voice_odds


@kernel
def track(
    spectra: C3,
    paired: F1,
    look: F1,
    focus: F1,
    clock: I1,
    combs: F2,
    voice_table: F2,
    voice_memory: F2,
    voice_cues: F1,
    memory: F2,
    phases: F1,
    steering: F2,
    emphasis: F1,
    table: F2,
    cues: F1,
    heard: F1,
    seats: D2,
    flanked: D2,
    floor: D1,
    hold_s: float,
    every: int,
    count: int,
) -> None:
    """`every` frames make 8 ms."""
    for t in range(count):
        clock[0] += 1
        if clock[0] % every == 0:
            gather(spectra[t], memory, 0.5)
        if clock[0] % (2 * every) == 0:
            odds = voice_odds(memory[POWER], combs, voice_table, voice_memory, voice_cues)
            if voice_memory[SINGLES, AGE] < 3:  # After silence all sound is new, which makes none of it an onset.
                for row in range(3):
                    copy(memory[POWER + row], memory[RECENT + row])
            take_bearing(memory, phases, steering, emphasis, table, cues, heard, odds)
            heard[TRUST] *= paired[t]
            follow_floor(seats, flanked, floor, heard, hold_s)
        look[t], focus[t] = floor[LOOK], floor[FOCUS]
