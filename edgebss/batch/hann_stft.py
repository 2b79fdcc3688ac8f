"""The transform under a Hann window, whose low side lobes keep a strong harmonic off its neighbours."""

import numpy as np

from edgebss.batch.stft import Stft


class HannStft(Stft):
    """`hop` divides `size` at least three times."""

    def __init__(self, size: int, hop: int) -> None:
        super().__init__(size, hop)
        self._window = self._window**2 * np.float32(np.sqrt(4 / 3))  # The sine window's energy.
