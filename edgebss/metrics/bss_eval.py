"""SDR, SIR and SAR as BSS Eval 3 defines them (Vincent, Gribonval and Févotte 2006).

An estimate is projected on its reference, and on all the references, each through any filter of TAPS samples. The
energy of a projection follows from correlations alone, so no filtered signal is ever made.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

TAPS = 512
FFT_SIZE = 8192
LOADING = 1e-12  # A reference that lacks a band of frequencies would make the projection singular.
LIMIT_DB = 100.0

Doubles = NDArray[np.float64]


class Ratios(NamedTuple):
    """In dB, each (reference, estimate)."""

    sdr: Doubles
    sir: Doubles
    sar: Doubles


def ratio_db(wanted: Any, unwanted: Any) -> Any:
    """Within ±LIMIT_DB, so that a perfect estimate has a score; NaN where both are 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.clip(10 * np.log10(np.maximum(wanted, 0) / np.maximum(unwanted, 0)), -LIMIT_DB, LIMIT_DB)


def _correlations(references: Sequence[Any], others: Sequence[Any]) -> Doubles:
    """c[i, j, k] = Σ references[i][t] · others[j][t + k], for k under TAPS."""

    def spectra(signals: Sequence[Any], start: int, length: int) -> NDArray[np.complex128]:
        return np.fft.rfft(np.array([signal[start : start + length] for signal in signals], np.float64), FFT_SIZE)

    total = np.zeros((len(references), len(others), FFT_SIZE // 2 + 1), np.complex128)
    for start in range(0, len(references[0]), FFT_SIZE - TAPS):
        total += spectra(references, start, FFT_SIZE - TAPS).conj()[:, None] * spectra(others, start, FFT_SIZE)
    return np.fft.irfft(total)[..., :TAPS]


def _projected_energy(gram: Doubles, products: Doubles) -> Doubles:
    loaded = gram + np.diag(LOADING * np.diag(gram))
    return np.sum(products * np.linalg.solve(loaded, products), axis=0)


def bss_eval(references: Sequence[Any], estimates: Sequence[Any]) -> Ratios:
    """Every estimate against every reference. All are mono and equally long, and no reference is silent."""
    count = len(references)
    correlations = _correlations(references, [*references, *estimates])
    among = correlations[:, :count]
    two_sided = np.concatenate([among.transpose(1, 0, 2)[..., :0:-1], among], axis=2)
    gram = two_sided[:, :, np.subtract.outer(np.arange(TAPS), np.arange(TAPS)) + TAPS - 1]
    products = correlations[:, count:].transpose(0, 2, 1)

    total = np.array([np.einsum("t,t->", estimate, estimate, dtype=np.float64) for estimate in estimates])
    own = np.array([_projected_energy(gram[index, index], products[index]) for index in range(count)])
    joint = gram.transpose(0, 2, 1, 3).reshape(count * TAPS, -1)
    explained = _projected_energy(joint, products.reshape(count * TAPS, -1)) if count > 1 else own[0]
    artefacts = np.tile(ratio_db(explained, total - explained), (count, 1))
    return Ratios(ratio_db(own, total - own), ratio_db(own, explained - own), artefacts)
