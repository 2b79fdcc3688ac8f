"""A two-microphone piece in the form that the spatial models read."""

import numpy as np

from edgebss.batch import hermitian
from edgebss.batch.method import RATE
from edgebss.batch.stft import Stft
from edgebss.dsp import native
from edgebss.dsp.arrays import Complexes, Floats

SHAPE_LOADING = 1e-4
MIN_FRAME = 512
MIN_FRAME_LENGTHS = 12  # A piece must be this many frames long, or each bin has too little to learn from.


def stft_for(frame_ms: int, length: int) -> Stft:
    """Frames that overlap by three quarters, and are shortened for a short piece."""
    size = frame_ms * RATE // 1000
    while size > MIN_FRAME and size * MIN_FRAME_LENGTHS > length:
        size //= 2
    return Stft(size, size // 4)


class Field:
    """The spectra, whitened in each bin, and their outer products (frame, plane, bin).

    Close microphones hear nearly the same, and float32 could not invert their raw covariance. Whitening only
    scales microphone 0, so a source's image there is still the first entry of its image.
    """

    def __init__(self, stft: Stft, spectra: Complexes, length: int) -> None:
        self.stft, self.spectra, self.length = stft, spectra, length
        _, self.frames, self.bins = spectra.shape
        self.planes = np.empty((self.frames, 4, self.bins), np.float32)
        outer_products = native.bind("spatial.outer_products", spectra, self.planes)
        outer_products()
        mean = self.planes.mean(axis=0)
        mean[:2] += 1e-9 * mean[:2].mean() + 1e-20
        leak = (mean[2] - 1j * mean[3]) / mean[0]
        rest = np.maximum(mean[1] - np.abs(leak) ** 2 * mean[0], 1e-5 * (mean[0] + mean[1]))
        self._gains = 1 / np.sqrt(np.stack([mean[0], rest]))
        native.bind("spatial.whiten", spectra, leak, self._gains)()
        outer_products()

    @classmethod
    def of(cls, mixture: Floats, frame_ms: int) -> "Field":
        stft = stft_for(frame_ms, mixture.shape[1])
        return cls(stft, stft(mixture), mixture.shape[1])

    def powers(self, sources: Floats) -> Floats:
        """The power of each bin of some sound at microphone 0, on this field's scale."""
        magnitudes = np.abs(self.stft(sources))
        magnitudes *= self._gains[0]
        return np.square(magnitudes, out=magnitudes)

    def sound(self, images: Complexes) -> Floats:
        """The samples of spectra at microphone 0 that are on this field's scale. The spectra are spent."""
        images.view(np.float32)[...] *= np.repeat(1 / self._gains[0], 2)
        return self.stft.inverse(images, self.length)

    def shapes(self, strengths: Floats) -> Floats:
        """Each source's spatial covariance, up to scale, from the bins where it is the strongest by far."""
        shapes = np.zeros((len(strengths), 4, self.bins), np.float32)
        native.bind("spatial.sure_shapes", self.planes, strengths, shapes, np.empty((2, self.bins), np.float32))()
        return hermitian.loaded(shapes, SHAPE_LOADING)
