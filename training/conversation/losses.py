"""The loss: waveform SNR, with terms for intelligibility and for the activations. Signals are (stream, sample)."""

import torch
from torch import Tensor
from torch.nn import functional

_EDGES_HZ = 150 * 2 ** ((torch.arange(16) - 0.5) / 3)
_HERTZ = torch.arange(257)[:, None] * 31.25
_THIRD_OCTAVES = ((_EDGES_HZ[:-1] <= _HERTZ) & (_EDGES_HZ[1:] > _HERTZ)).float()
_WINDOW = torch.hann_window(416)


def error_db(estimate: Tensor, wanted: Tensor) -> Tensor:
    """For signals scaled to a mixture of unit power. What is 28 dB down stops counting."""
    return 10 * torch.log10((estimate - wanted).square().mean(1) + 1.5e-3)


def _powers(signal: Tensor) -> Tensor:
    spectra = torch.fft.rfft(signal.unfold(1, 416, 208) * _WINDOW, 512)
    return spectra.real.square() + spectra.imag.square() + 1e-4


def spectral_losses(estimate: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
    """The error of compressed magnitudes in dB, and one less the correlation of third-octave envelopes.

    The correlation is that of ESTOI (Jensen and Taal 2016), with quiet frames weighted down where ESTOI drops them.
    """
    heard, spoken = _powers(estimate), _powers(wanted)
    compressed = 10 * torch.log10((heard.sqrt().sqrt() - spoken.sqrt().sqrt()).square().mean((1, 2)) + 0.01)
    frame_power = spoken.mean(2, keepdim=True)
    active = (frame_power / (frame_power + 0.1)).unfold(1, 30, 10)

    def pattern(powers: Tensor) -> Tensor:
        envelopes = (powers @ _THIRD_OCTAVES).sqrt().unfold(1, 30, 10)
        mean = (envelopes * active).sum(3, keepdim=True) / active.sum(3, keepdim=True)
        rows = functional.normalize((envelopes - mean) * active, dim=3, eps=1e-2)
        return functional.normalize(rows - rows.mean(2, keepdim=True), dim=2, eps=1e-2)

    unlike = 1 - (pattern(heard) * pattern(spoken)).sum(2, keepdim=True)
    return compressed, (unlike * active).sum((1, 2, 3)) / (active.sum((1, 2, 3)) + 30)


def activation_loss(logits: Tensor, share: Tensor, loudness: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, share, loudness)
