"""Turns a scene into what a training step needs, with the daemon's own front end and features."""

import functools
from dataclasses import dataclass

import numpy as np
import scipy.fft
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor

from edgebss.live.bands import BANDS, band_edges, bin_positions
from edgebss.live.features import Features
from edgebss.live.front_end import FrontEnd
from edgebss.live.stage import Frames
from edgebss.live.timing import BINS, Timing
from training.simulation.scenes import STEP, Scene


@dataclass
class Example:
    """The first axis of each is the frame. `segments` and `wanted` cover the two hops in which its filter is heard."""

    features: Tensor
    cancellers: Tensor
    boost: Tensor
    segments: Tensor  # Spectra of the sum and the difference, with the filter's length of past ahead of those hops.
    wanted: Tensor  # The first of those hops.
    share: Tensor  # The wanted part of each band's power.
    loudness: Tensor  # How much each band's share matters.
    mix_power: Tensor


def make_example(scene: Scene, timing: Timing) -> Example:
    hop, count = timing.hop, scene.mix.shape[1] // timing.hop
    frames = Frames(timing, scene.spacing_cm, count)
    front_end, features = FrontEnd(frames), Features(frames)
    front_end.samples[:] = scene.mix
    front_end.transform(count)
    frames.look[:], frames.focus[:] = (curve[hop // STEP - 1 :: hop // STEP] for curve in (scene.look, scene.focus))
    front_end.align(count)
    features(count)

    def pieces(signal: np.ndarray, start: int, length: int) -> np.ndarray:
        """(frame, ..., length), from `start` samples after each frame's end."""
        padded = np.pad(signal, [(0, 0)] * (signal.ndim - 1) + [(timing.frame, timing.frame)])
        windows = sliding_window_view(padded, length, axis=-1)[..., timing.frame + hop + start :: hop, :]
        return np.moveaxis(windows, -2, 0)[:count]

    heard = (timing.lag_blocks - 1) * timing.block
    size = timing.taps + 2 * hop
    x = scipy.fft.rfft(pieces(scene.mix, heard - timing.taps, size))
    looks, look_index = np.unique(frames.look, return_inverse=True)
    phases = np.outer(looks, np.arange(size // 2 + 1)) * frames.phase_per_bin * timing.frame / size
    gains = front_end.microphones.gains / (1 + frames.paired[:, None])
    left, right = (
        x[:, 0] * gains[:, :1],
        x[:, 1] * (np.exp(-1j * phases).astype(np.complex64)[look_index] * gains[:, 1:]),
    )
    np.add(left, right, out=x[:, 0])
    np.multiply(left - right, frames.paired[:, None], out=x[:, 1])

    talker = scipy.fft.rfft(pieces(scene.wanted, -timing.frame, timing.frame) * timing.analysis_window())
    wanted_power, other_power = (np.abs(part) ** 2 @ _band_sums() for part in (talker, frames.spectra[:, 0] - talker))
    total = wanted_power + other_power + 1e-12
    loudness = np.sqrt(np.sqrt(total))
    arrays = (
        *(features.values, features.cancellers, np.broadcast_to(features.boost, (count, BANDS)).copy(), x),
        *(pieces(scene.wanted, heard - timing.delay, hop).copy(), wanted_power / total, loudness / loudness.mean()),
        np.full(count, scene.mix[0].var(), np.float32),
    )
    return Example(*map(torch.from_numpy, arrays))


@functools.cache
def _band_sums() -> np.ndarray:
    return (np.searchsorted(band_edges(), np.arange(BINS), "right")[:, None] - 1 == np.arange(BANDS)).astype(np.float32)


@functools.cache
def _design(timing: Timing) -> Tensor:
    """The linear map from the bands' weights (real parts, then imaginary) to the spectrum of the windowed taps."""
    spread = np.maximum(0, 1 - np.abs(bin_positions() - np.arange(BANDS)[:, None]))
    impulses = np.roll(np.fft.irfft(np.concatenate([spread, 1j * spread])), timing.delay, axis=1)
    spectra = np.fft.rfft(impulses[:, : timing.taps] * timing.taps_window(), timing.taps + 2 * timing.hop)
    return torch.from_numpy(spectra.astype(np.complex64).view(np.float32))


def render(controls: Tensor, batch: Example, timing: Timing) -> Tensor:
    """What the daemon's filter gives for these controls, differentiably: (frame - 1, stream, hop), from frame 1 on.

    The first lines are `controls.apply` of the kernels, in torch.
    """
    gain, real, imaginary, free_re, free_im, *uses, turn, _ = controls.transpose(2, 3).contiguous().unbind(2)
    gain, c = gain.sigmoid(), batch.cancellers
    d_re = free_re - sum(use * c[:, :, i, 0] for i, use in enumerate(uses)) + turn * c[:, :, 2, 1]
    d_im = free_im - sum(use * c[:, :, i, 1] for i, use in enumerate(uses)) - turn * c[:, :, 2, 0]
    weights = torch.stack([1 + real, imaginary, d_re * batch.boost, d_im * batch.boost], 2) * gain[:, :, None]
    responses = torch.view_as_complex((weights.view(-1, 2 * BANDS) @ _design(timing)).view(*batch.segments.shape, 2))
    for_sum, for_difference = (responses * batch.segments).unbind(2)
    _, fading_in, fading_out = torch.fft.irfft(for_sum + for_difference).split(
        [timing.taps, timing.hop, timing.hop], -1
    )
    return torch.lerp(fading_out[:-1], fading_in[1:], torch.arange(1, timing.hop + 1) / timing.hop)
