"""Pitch by multi-scale product (Belhedi, Ben Messaoud and Bouzid, "Single channel speech separation based on PCA and
fuzzy logic").

Each closure of the glottis is an edge at every scale of a wavelet transform, and noise is not, so the product of three
dyadic scales is a clean pulse train. The paper reads the pitch off its spectrum, whose largest peak is often a
harmonic; we read it off its autocorrelation.
"""

import functools
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edgebss.batch.method import RATE
from edgebss.dsp.arrays import Floats

HOP = 256
VOICED = 0.6  # The periodicity above which a frame's pitch can be trusted.
LOWEST_HZ, HIGHEST_HZ = 55, 500
SCALES = (3, 6, 12)  # In samples: the widths of a Gaussian whose derivative is the wavelet.
BLOCK, REACH = 32, 3 * max(SCALES)
THINNING = 4  # The product has little above 2 kHz.
WINDOW, FFT_SIZE = 192, 288  # In thinned samples.
OCTAVE_COST = 0.08  # Every multiple of a period is a period too; the shortest must win.


class Pitch(NamedTuple):
    """One value a frame; frame i is centred on sample i * HOP."""

    hz: Floats
    periodicity: Floats  # 0 for noise or silence, 1 for a steady voice.


@functools.cache
def _wavelet_matrices() -> Floats:
    """(scale, BLOCK + 2 * REACH, BLOCK): the convolutions of one block, as products, which BLAS does far faster."""
    scales = np.array(SCALES)[:, None, None]
    offsets = (np.arange(BLOCK) - np.arange(-REACH, BLOCK + REACH)[:, None]) / scales
    return (-offsets / scales * np.exp(-0.5 * offsets**2) * (np.abs(offsets) <= 3)).astype(np.float32)


def multiscale_product(sound: Floats) -> Floats:
    """Its cube root, which grows in proportion to the sound."""
    padded = np.pad(sound, (REACH, REACH + -len(sound) % BLOCK))
    blocks = np.ascontiguousarray(sliding_window_view(padded, BLOCK + 2 * REACH)[::BLOCK])
    product = (blocks @ _wavelet_matrices()).prod(axis=0).ravel()[: len(sound)]
    return np.sign(product) * np.exp(np.log(np.abs(product) + np.float32(1e-36)) / 3)  # np.cbrt does not vectorise.


def _autocorrelation(frames: Floats, lags: int) -> Floats:
    spectra = np.fft.rfft(frames, FFT_SIZE, norm="ortho")
    correlation = np.fft.irfft(spectra * spectra.conj(), norm="ortho")[..., :lags].astype(np.float32)
    return correlation / (correlation[..., :1] + np.float32(1e-20))


def track_pitch(sound: Floats) -> Pitch:
    """For mono sound at RATE, of any level. There are len(sound) // HOP + 1 frames."""
    margin = WINDOW * THINNING // 2
    padded = np.pad(
        sound / (np.abs(sound).max(initial=0) + np.float32(1e-30)), (margin, margin - len(sound) % THINNING)
    )
    pulses = multiscale_product(padded).reshape(-1, THINNING) @ np.ones(THINNING, np.float32)
    frames = sliding_window_view(pulses, WINDOW)[:: HOP // THINNING]
    window = np.hanning(WINDOW).astype(np.float32)
    shortest, longest = RATE // THINNING // HIGHEST_HZ, RATE // THINNING // LOWEST_HZ + 1
    correlation = _autocorrelation((frames - frames.mean(axis=1, keepdims=True)) * window, longest + 2)
    correlation /= np.maximum(_autocorrelation(window, longest + 2), 0.5)

    before, at, after = (correlation[:, shortest + shift : longest + 1 + shift] for shift in (-1, 0, 1))
    is_peak = (at > before) & (at >= after)
    offset = np.where(is_peak, (after - before) / (2 * np.maximum(2 * at - before - after, 1e-9)), 0)
    lag = np.arange(shortest, longest + 1, dtype=np.float32) + offset
    height = np.where(is_peak, at + offset * (after - before) / 4, 0)
    best = np.arange(len(lag)), np.argmax(height - OCTAVE_COST * np.log2(lag), axis=1)
    return Pitch(RATE / THINNING / lag[best], np.clip(height[best], 0, 1))
