"""PESQ and ESTOI from their libraries, for sound of any length, and the composite measures that build on PESQ."""

import warnings
from collections.abc import Callable

import numpy as np

from edgebss.dsp.arrays import Floats

NARROW_BAND, WIDE_BAND = 8_000, 16_000
PESQ_PIECE_S = 19  # The ITU's code has room for 50 utterances, which 20 s can hold, and writes past it unchecked.
ESTOI_PIECE_S = 120  # Bounds the library's memory.
ESTOI_SHORTEST_S = 0.4


def _mean_over_pieces(
    measure: Callable[[Floats, Floats], float], reference: Floats, estimate: Floats, longest: int
) -> float:
    """NaN stands for a piece, or a whole, that the measure cannot score."""
    count = -(-len(reference) // longest)
    pieces = zip(np.array_split(reference, count), np.array_split(estimate, count), strict=True)
    scores = np.array([measure(clean, processed) for clean, processed in pieces if clean.any()])
    return float(np.nanmean(scores)) if np.isfinite(scores).any() else np.nan


def pesq(reference: Floats, estimate: Floats, rate: int) -> float:
    """MOS-LQO: P.862.2 at WIDE_BAND, P.862.1 at NARROW_BAND."""
    import pesq as library

    def measure(clean: Floats, processed: Floats) -> float:
        if not processed.any():
            return 1.0  # The library fails on silence. Speech that is lost altogether gets the lowest opinion score.
        mode = "wb" if rate == WIDE_BAND else "nb"
        score = library.pesq(rate, clean, processed, mode, on_error=library.PesqError.RETURN_VALUES)
        return score if score > 0 else np.nan

    return _mean_over_pieces(measure, reference, estimate, PESQ_PIECE_S * rate)


def estoi(reference: Floats, estimate: Floats, rate: int) -> float:
    from pystoi import stoi

    def measure(clean: Floats, processed: Floats) -> float:
        if len(clean) < ESTOI_SHORTEST_S * rate:
            return np.nan
        if not processed.any():
            return 0.0  # The library would correlate its own dither.
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "Not enough STFT frames")
            try:
                return float(stoi(clean.astype(np.float64), processed.astype(np.float64), rate, extended=True))
            except RuntimeWarning:
                return np.nan

    return _mean_over_pieces(measure, reference, estimate, ESTOI_PIECE_S * rate)


def composite(pesq_score: float, llr: float, wss: float, rate: int) -> tuple[float, float]:
    """Csig and Covl (Hu and Loizou 2008), from 1 to 5. The LLR is the one whose frames are not capped."""
    if rate == NARROW_BAND:  # The regression was fitted to raw P.862 scores, so P.862.1's mapping is undone.
        pesq_score = (4.6607 - np.log(4 / (pesq_score - 0.999) - 1)) / 1.4945
    signal = 3.093 - 1.029 * llr + 0.603 * pesq_score - 0.009 * wss
    overall = 1.594 + 0.805 * pesq_score - 0.512 * llr - 0.007 * wss
    return float(np.clip(signal, 1, 5)), float(np.clip(overall, 1, 5))
