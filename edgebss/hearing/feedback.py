"""Feedback control: a canceller, and a guard for when that is not enough.

The canceller is a partitioned frequency-domain Kalman filter (Kuech, Mabande and Enzner 2014) from each earphone to
each microphone. While it works, the earphones' sound is shifted by a few hertz, so that a voice or a tone, which
resembles its own past, is not taken for feedback. When it has found no feedback for a while, both stop.

The guard suspects a howl when what is heard is a copy of what was just played. A tone is that too, so the guard
shifts the frequency up and down: only a howl follows. It then dips the gain, and only a howl falls with it.
"""

import numpy as np
from numpy.typing import NDArray

from edgebss.dsp import native
from edgebss.dsp.arrays import Floats
from edgebss.dsp.steps import Step
from edgebss.hearing.slots import MAX_DELAY_BLOCKS, PARTITIONS

Doubles = NDArray[np.float64]

GUARD_BLOCKS = 24  # What the guard spans, from the earliest block at which sound can come back.
LEAK_CORNER_HZ = 1000.0  # An earphone radiates little below this.


def _in_fours(matrix: Doubles) -> Floats:
    return np.ascontiguousarray(np.pad(matrix, ((0, -len(matrix) % 4), (0, 0))), np.float32)


def canceller(rate: int, played: Floats, panel: Doubles, loop: Doubles, readings: Doubles, clean: Floats) -> Step:
    block = len(played)
    bins = np.arange(block) + 0.5
    angles = np.pi / block * np.outer(bins, np.arange(block, 2 * block))
    dft = np.concatenate([np.cos(angles), -np.sin(angles)])
    squared_hz = (bins * rate / (2 * block)) ** 2
    return Step(
        native.bind(
            "canceller.cancel",
            played,
            panel,
            loop,
            _in_fours(dft),
            _in_fours(dft.T / block),
            ((squared_hz / (squared_hz + LEAK_CORNER_HZ**2)) ** 2).astype(np.float32),
            np.zeros((MAX_DELAY_BLOCKS + 1, 2, block), np.float32),
            np.zeros((block, 7 * 2 * PARTITIONS), np.float32),
            np.zeros((4, 2, 2 * block + 4), np.float32),
            np.zeros(3),
            readings,
            clean,
        )
    )


def howl_guard(clean: Floats, tap: Floats, played: Floats, panel: Doubles, loop: Doubles, readings: Doubles) -> Step:
    block = len(played)
    size = min(size for size in range(min(32, block), block + 1) if block % size == 0)
    return Step(
        native.bind(
            "howl.watch",
            clean,
            tap,
            played,
            panel,
            loop,
            np.zeros(2, np.float32),
            np.zeros(size, np.float32),
            np.zeros(2 * size * (MAX_DELAY_BLOCKS + GUARD_BLOCKS + 3), np.float32),
            np.zeros(size * GUARD_BLOCKS, np.float32),
            np.zeros(17),
            readings,
        )
    )
