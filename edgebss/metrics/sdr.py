"""Scale-invariant signal-to-distortion ratio (Le Roux et al. 2019)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def si_sdr(reference: NDArray[Any], estimate: NDArray[Any]) -> float:
    """In dB, for two aligned mono signals."""
    reference, estimate = np.asarray(reference, np.float64), np.asarray(estimate, np.float64)
    target = reference * (reference @ estimate) / (reference @ reference + 1e-20)
    error = estimate - target
    return float(10 * np.log10((target @ target + 1e-20) / (error @ error + 1e-20)))
