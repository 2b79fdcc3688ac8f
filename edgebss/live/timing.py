"""The sizes of the live chain at a given sample rate."""

from dataclasses import dataclass

import numpy as np

from edgebss.dsp.arrays import Floats
from edgebss.errors import InputError

BLOCK_MS = 2
BINS = 257  # Up to 8 kHz at every rate; those past the Nyquist frequency are zero.
MIN_RATE, MAX_RATE = 4_000, 384_000


@dataclass(frozen=True)
class Timing:
    """Sizes are in samples.

    Frame f ends at sample (f + 1) * hop. Its filter starts to fade in with block (f + 1) * hop_blocks + lag_blocks - 1,
    which the sound card delivers `lag_ms` after the frame's end, and has replaced the one before it a hop later.
    """

    rate: int
    hop_ms: int = 4
    lag_ms: int = 2

    def __post_init__(self) -> None:
        if not MIN_RATE <= self.rate <= MAX_RATE:
            raise InputError(f"a rate of {self.rate} Hz is outside the limits of {MIN_RATE} to {MAX_RATE} Hz")

    @property
    def block(self) -> int:
        return self.rate * BLOCK_MS // 1000

    @property
    def hop_blocks(self) -> int:
        return self.hop_ms // BLOCK_MS

    @property
    def lag_blocks(self) -> int:
        return self.lag_ms // BLOCK_MS

    @property
    def hop(self) -> int:
        return self.hop_blocks * self.block

    @property
    def hop_s(self) -> float:
        return self.hop / self.rate

    @property
    def frame(self) -> int:
        return 16 * self.block

    @property
    def taps(self) -> int:
        return 8 * self.block

    @property
    def delay(self) -> int:
        """The filter's delay. With the block, that is the chain's latency."""
        return self.block

    @property
    def bin_hz(self) -> float:
        return self.rate / self.frame

    def analysis_window(self) -> Floats:
        """A long rise and a fall of one block, so that the newest samples count. Bins come out alike at any rate."""
        window = np.concatenate([_rise(self.frame - self.block), _rise(self.block)[::-1]])
        return (window * 512 / self.frame).astype(np.float32)

    def taps_window(self) -> Floats:
        """Flat, but for a short rise ahead of the delay and a long tail."""
        rise, fall = self.delay // 2, 2 * self.block
        return np.concatenate([_rise(rise), np.ones(self.taps - rise - fall), _rise(fall)[::-1]]).astype(np.float32)


def _rise(length: int) -> Floats:
    return (np.sin(np.pi / 2 * (np.arange(length) + 0.5) / length) ** 2).astype(np.float32)
