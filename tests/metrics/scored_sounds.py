"""Two speech-like sources that depend on nothing but arithmetic, so that scores of them can be pinned."""

import numpy as np


def voices(rate=16_000, seconds=3.0):
    time = np.arange(round(rate * seconds)) / rate
    sounds = []
    for hz, syllables_hz in ((110, 3.1), (205, 4.3)):
        phase = 2 * np.pi * hz * time + 12 * np.sin(2 * np.pi * 0.7 * time)
        harmonics = np.arange(1, 3500 // hz)[:, None]
        formants = (1.2 + np.cos(harmonics * hz / 170 + 2 * np.sin(syllables_hz * time))) / harmonics
        envelope = 0.01 + np.sin(np.pi * syllables_hz * time) ** 2
        sounds.append(0.1 * envelope * (formants * np.sin(harmonics * phase)).sum(axis=0))
    return (sounds + hiss((2, len(time)), 1e-3, seed=1)).astype(np.float32)


def hiss(shape, level, seed=0):
    return (level * np.random.RandomState(seed).standard_normal(shape)).astype(np.float32)  # A stream that is frozen.
