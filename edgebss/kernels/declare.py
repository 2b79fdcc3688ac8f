"""How a kernel is written.

    @kernel
    def scale(samples: F2, gain: np.float32, count: int) -> None: ...

Arrays come first and are C-contiguous; scalars (int, float, np.float32) follow. A kernel returns None, int or float.
It cannot allocate or raise, so no array expressions, slice assignment, complex division or variable `range` step.
For loops that vectorise, keep to float32 (a bare 0.5 is a float64: write f32(0.5)), and take a view first
(`row = x[start:]`, then `row[i]`), since `x[start + i]` has to allow for a negative index.
"""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import numba
import numpy as np
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])

f32 = np.float32
c64 = np.complex64

F1 = Annotated[NDArray[np.float32], "float32", 1]
F2 = Annotated[NDArray[np.float32], "float32", 2]
F3 = Annotated[NDArray[np.float32], "float32", 3]
F4 = Annotated[NDArray[np.float32], "float32", 4]
D1 = Annotated[NDArray[np.float64], "float64", 1]
D2 = Annotated[NDArray[np.float64], "float64", 2]
D3 = Annotated[NDArray[np.float64], "float64", 3]
C1 = Annotated[NDArray[np.complex64], "complex64", 1]
C2 = Annotated[NDArray[np.complex64], "complex64", 2]
C3 = Annotated[NDArray[np.complex64], "complex64", 3]
I1 = Annotated[NDArray[np.int64], "int64", 1]
I2 = Annotated[NDArray[np.int64], "int64", 2]

EXPORTED: list[Any] = []


def _jit(function: Function, *, fastmath: bool, export: bool) -> Function:
    compiled = numba.njit(error_model="numpy", fastmath=fastmath, forceinline=not export)(function)
    if export:
        EXPORTED.append(compiled)
    return compiled


def kernel(function: Function) -> Function:
    """Exports a function from its module's library. Other kernels may call it too."""
    return _jit(function, fastmath=True, export=True)


def guard_kernel(function: Function) -> Function:
    """A kernel that keeps IEEE semantics: fastmath would delete its checks for NaN and infinity."""
    return _jit(function, fastmath=False, export=True)


def inline(function: Function) -> Function:
    """A helper for kernels."""
    return _jit(function, fastmath=True, export=False)
