"""Tells speech from noise and music: its pitch glides, and its level and colour change with every syllable."""

import numpy as np

from edgebss.batch import pitch
from edgebss.dsp.arrays import Floats

AUDIBLE_DB = 25

# A logistic regression on `features`, as training/speechiness.py prints it.
WEIGHTS = (-19.9, 13.29, -4.77, 14.27, -6.55, -1.65, -1.92, 5.46, 2.29, -0.88, 2.38, -3.4, -2.81, 1.51)


class Frames:
    """Pitch, level and colour every 16 ms."""

    def __init__(self, sound: Floats) -> None:
        self.hz, self.periodicity = pitch.track_pitch(sound)
        centred = np.pad(sound / np.abs(sound).max(), (pitch.HOP // 2, pitch.HOP))
        blocks = centred[: len(self.hz) * pitch.HOP].reshape(len(self.hz), pitch.HOP)
        blocks = blocks - blocks.mean(axis=1, keepdims=True)
        changes = np.diff(blocks)
        powers = np.vecdot(blocks, blocks) + 1e-9
        peaks = powers @ powers / powers.sum()
        self.level_db = 10 * np.log10(powers / peaks + 1e-4)
        self.colour_db = 10 * np.log10(np.vecdot(changes, changes) / powers + 1e-4)
        self.audible = self.level_db > -AUDIBLE_DB
        self.voiced = self.audible & (self.periodicity > pitch.VOICED)


def features(frames: Frames) -> Floats:
    def mean(values: np.ndarray, chosen: np.ndarray) -> float:
        return float(values[chosen].sum() / (chosen.sum() + 1))

    def change(values: Floats, lag: int) -> float:
        return mean(np.abs(values[lag:] - values[:-lag]), audible[lag:] & audible[:-lag])

    audible, voiced, octaves = frames.audible, frames.voiced, np.log2(frames.hz / 150)
    steps = np.abs(np.diff(octaves))
    held = voiced[1:] & voiced[:-1] & (steps < 0.2)
    colour = mean(frames.colour_db, audible)
    return np.array(
        [
            1,
            np.sqrt(mean(held, audible[1:])),
            mean(voiced, audible),
            mean(steps > 0.008, held),
            mean(steps > 0.04, held),
            mean(octaves, voiced),
            mean(octaves**2, voiced),
            change(frames.level_db, 1) / 10,
            np.log(0.1 + change(frames.level_db, 6)),
            np.log(0.1 + change(frames.colour_db, 1)),
            np.log(0.1 + change(frames.colour_db, 8)),
            colour / 10,
            (colour / 10) ** 2,
            mean(frames.level_db, audible) / 10,
        ],
        np.float32,
    )


def log_odds(frames: Frames) -> float:
    return float(features(frames) @ WEIGHTS)
