"""The sound path: everything between the microphones and the ears, in blocks of 2 ms."""

import numpy as np

from edgebss.dsp import native
from edgebss.hearing.settings import HearingSettings
from edgebss.live.fir import Fir, TapsRing
from edgebss.live.timing import Timing


class SoundPath:
    """Write blocks to `raw` (sample, microphone), then `listen` fills `clean` for the analysis, and `speak` the taps."""

    def __init__(self, hearing: HearingSettings, timing: Timing, ring: TapsRing, capacity_blocks: int = 1) -> None:
        length = capacity_blocks * timing.block
        self.timing = timing
        self.raw = np.zeros((length, 2), np.float32)
        self.clean = np.zeros((2, length), np.float32)
        self.enhanced = np.zeros(length, np.float32)
        self.fitted = np.zeros((length, 2), np.float32)
        self.fitted_delay = timing.delay  # In samples; that of `enhanced` is timing.delay.
        self._guard = native.bind("guard.clean_input", self.raw, np.zeros(3), self.clean)
        self.fir = Fir(timing, ring, self.clean, self.enhanced)

    def listen(self, blocks: int) -> None:
        self._guard(self.timing.rate, blocks * self.timing.block)

    def speak(self, blocks: int) -> None:
        self.fir(blocks)
