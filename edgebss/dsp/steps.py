"""A row of kernels that work on blocks, run one by one or in a single native call."""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from edgebss.dsp import native

MAX_SCALARS = 4


class Step:
    """A bound kernel whose scalars are integers: `sizes`, then the number of blocks, unless it always takes one."""

    def __init__(self, kernel: Any, *sizes: int) -> None:
        self.kernel, self.sizes = kernel, sizes

    def __call__(self, blocks: int) -> None:
        self.kernel(*self.sizes, blocks)


def fuse(steps: Sequence[Step]) -> Callable[[], None]:
    """One call that takes one block through all the steps, and holds the GIL for none of them."""
    table = np.zeros((len(steps), 2 + MAX_SCALARS), np.int64)
    for row, step in zip(table, steps, strict=True):
        function, arrays = ctypes.cast(step.kernel.func, ctypes.c_void_p), step.kernel.args[0]
        row[: 3 + len(step.sizes)] = (function.value or 0, arrays.value, *step.sizes, 1)
    fused = native.bind("sequence.call_each", table)
    vars(fused)["steps"] = steps
    return fused
