"""From samples to the spectra that stages read. Training runs this too."""

import numpy as np

from edgebss.dsp import native
from edgebss.live.microphones import Microphones
from edgebss.live.stage import Frames
from edgebss.live.timing import BINS


class FrontEnd:
    """Write whole hops to the start of `samples` (microphone, sample), `transform`, set the look, then `align`."""

    def __init__(self, frames: Frames) -> None:
        timing, capacity = frames.timing, frames.capacity
        self._frames, self._hop = frames, timing.hop
        history = np.zeros((2, timing.frame + (capacity - 1) * timing.hop), np.float32)
        self.samples = history[:, timing.frame - timing.hop :]
        self.microphones = Microphones(frames)
        self._windowed = np.zeros((capacity, 2, timing.frame), np.float32)
        bins = timing.frame // 2 + 1
        self._transformed = frames.spectra if bins == BINS else np.zeros((capacity, 2, bins), np.complex64)
        self._shared_bins = min(bins, BINS)
        # numpy stays in float32, several times faster, only if it has to scale. So it scales, and the window undoes it.
        window = timing.analysis_window() * np.float32(timing.frame**0.5)
        self._cut = native.bind("frames.cut", history, window, self._windowed)
        self._align = native.bind(
            "frames.align",
            *(frames.spectra, self.microphones.gains, frames.paired, frames.look, frames.focus),
            *(np.ones(BINS, np.complex64), np.zeros(1, np.float32)),
            *(frames.sum, frames.difference, frames.activation, frames.weights),
        )

    def transform(self, count: int) -> None:
        spectra, shared = self._frames.spectra, self._shared_bins
        self._cut(self._hop, count)
        np.fft.rfft(self._windowed[:count], norm="ortho", out=self._transformed[:count])  # type: ignore[arg-type]
        if self._transformed is not spectra:
            spectra[:count, :, :shared] = self._transformed[:count, :, :shared]
        self.microphones(count)

    def align(self, count: int) -> None:
        self._align(self._frames.phase_per_bin, count)
