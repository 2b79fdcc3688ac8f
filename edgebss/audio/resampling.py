"""Rate conversion for outputs that need another rate. It holds sound back, so it stays out of the sound path."""

import numpy as np

from edgebss.dsp.arrays import Floats


class Resampler:
    def __init__(self, from_hz: int, to_hz: int, channels: int) -> None:
        self._stream = None
        if from_hz != to_hz:
            import soxr

            self._stream = soxr.ResampleStream(from_hz, to_hz, channels, quality="MQ")

    def __call__(self, samples: Floats, *, last: bool = False) -> Floats:
        return samples if self._stream is None else self._stream.resample_chunk(np.ascontiguousarray(samples), last)
