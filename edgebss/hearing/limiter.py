"""The last stage of every output.

It looks ahead only within the block at hand, so it adds no delay, and it leaves sound under the ceiling untouched.
"""

import numpy as np
from numpy.typing import NDArray

from edgebss.dsp import native
from edgebss.dsp.arrays import Floats
from edgebss.dsp.steps import Step
from edgebss.hearing.slots import CEILING, LIMITER_SIZE, OPEN


class Limiter:
    """Works in place on (sample) or (sample, channel). Channels share one gain."""

    def __init__(self, block: int, samples: Floats, readings: NDArray[np.float64]) -> None:
        self.state = np.zeros(LIMITER_SIZE)
        self.state[OPEN] = 1
        kernel = native.bind("limiter.limit", samples.reshape(-1), self.state, readings)
        self.step = Step(kernel, samples.size // len(samples), block)

    def set_ceiling(self, dbfs: float) -> None:
        self.state[CEILING] = 10 ** (dbfs / 20)

    def set_mute(self, muted: bool) -> None:
        self.state[OPEN] = not muted
