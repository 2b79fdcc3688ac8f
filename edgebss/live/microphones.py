"""Watches the two microphones' health, and matches their levels."""

import numpy as np

from edgebss.dsp import native
from edgebss.live.stage import Frames

HEALTH = ("ok", "identical", "0 is dead", "1 is dead", "0 crackles", "1 crackles")  # As kernels/microphones.py counts.


class Microphones:
    def __init__(self, frames: Frames) -> None:
        self.gains = np.ones((frames.capacity, 2), np.float32)  # What each microphone counts for; 0 leaves it out.
        self._hop_s = frames.timing.hop_s
        self._watch = native.bind("microphones.watch", frames.spectra, np.zeros(16), self.gains, frames.paired)
        self._health = 0

    def __call__(self, count: int) -> None:
        self._health = self._watch(self._hop_s, count)

    @property
    def health(self) -> str:
        return HEALTH[self._health]
