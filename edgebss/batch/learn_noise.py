"""Learns a noise profile: the atoms of a recording of noise alone, as the live analysis sees it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edgebss.batch.nmf import factorise
from edgebss.dsp.arrays import Floats
from edgebss.live.cues import WIDTH
from edgebss.live.noise_profile import unit_sum
from edgebss.live.timing import Timing

PROFILE_ATOMS = 24
ITERATIONS = 60


def live_magnitudes(samples: Floats, rate: int) -> Floats:
    """(frame, bin) of one channel, every 16 ms. Pairs of frames are averaged, much as the live stages smooth them."""
    timing = Timing(rate, hop_ms=8)
    count = max(0, (len(samples) - timing.frame + timing.hop) // (2 * timing.hop))
    magnitudes = np.zeros((count, WIDTH), np.float32)
    if count:
        frames = sliding_window_view(samples, timing.frame)[:: timing.hop][: 2 * count]
        spectra = np.fft.rfft((frames - frames.mean(axis=1, keepdims=True)) * timing.analysis_window())[:, :WIDTH]
        power = spectra.real**2 + spectra.imag**2
        magnitudes[:, : power.shape[1]] = np.sqrt((power[0::2] + power[1::2]) / 2)
    return magnitudes


def learn_profile(magnitudes: Floats) -> Floats:
    """The atoms (atom, bin) of `live_magnitudes`."""
    return unit_sum(factorise(magnitudes, PROFILE_ATOMS, ITERATIONS)[1])
