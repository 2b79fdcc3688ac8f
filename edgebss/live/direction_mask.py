"""A mask from the direction of each bin alone: the cheapest activations that can drive SJD (Izumi et al.)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgebss.dsp import native
from edgebss.live.cues import WIDTH, Regression
from edgebss.live.stage import Frames, Stage, StageSettings


class DirectionMaskSettings(StageSettings, frozen=True, tag="direction-mask"):
    """Passes the bins that come from the look direction."""

    def build(self, frames: Frames) -> Stage:
        return DirectionMask(frames)


def mask_arrays(frames: Frames, regression: Regression) -> tuple[NDArray[Any], ...]:
    """The arrays that the kernels of this stage and of GCC-NMF both begin with."""
    tolerance = np.hypot(np.minimum(0.25 * frames.phase_per_bin * np.arange(WIDTH), 1), 0.045).astype(np.float32)
    shared = (frames.sum, frames.difference, frames.focus, frames.activation, frames.weights)
    return *shared, tolerance, *regression.arrays, np.ones((2, WIDTH), np.complex64)


class DirectionMask:
    def __init__(self, frames: Frames) -> None:
        self.regression = Regression("direction-mask", frames)
        self._run = native.bind("direction_mask.direction_mask", *mask_arrays(frames, self.regression))

    def __call__(self, count: int) -> None:
        self._run(self.regression.every, count)
