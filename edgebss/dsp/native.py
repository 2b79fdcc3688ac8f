"""Calls the kernels, which were compiled ahead of time, through ctypes. Calls release the GIL."""

import ctypes
import functools
import json
import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy._core._multiarray_umath import __cpu_features__
from numpy.typing import NDArray

from edgebss.dsp.libraries import CPUS, PACKAGE, SOURCES, library_path, manifest_path, source_checksum
from edgebss.errors import EdgebssError

C_TYPES = {"int": ctypes.c_int64, "float": ctypes.c_double, "float32": ctypes.c_float, "None": None}


def this_cpu() -> str:
    """The best build that this processor runs."""
    builds = CPUS[os.uname().machine]
    return builds[0] if all(__cpu_features__.get(name) for name in ("AVX2", "FMA3", "F16C")) else builds[-1]


def _rebuild_if_stale(module: str, cpu: str) -> None:
    manifest = manifest_path(module, cpu)
    if manifest.exists() and json.loads(manifest.read_bytes())["checksum"] == source_checksum(module):
        return
    import subprocess

    command = [sys.executable, "-m", "edgebss.kernels.build", "--cpu", cpu, module]
    result = subprocess.run(command, cwd=PACKAGE.parent, capture_output=True, text=True, check=False)
    if result.returncode:
        raise EdgebssError(
            f"cannot compile kernels/{module}.py (a checkout needs the `kernels` extra):\n{result.stderr}"
        )


@functools.cache
def _load(module: str) -> tuple[ctypes.CDLL, dict[str, Any]]:
    cpu = this_cpu()
    if SOURCES.is_dir():
        _rebuild_if_stale(module, cpu)
    return ctypes.CDLL(str(library_path(module, cpu))), json.loads(manifest_path(module, cpu).read_bytes())["kernels"]


def bind(name: str, *arrays: NDArray[Any]) -> Callable[..., Any]:
    """Ties the kernel "module.function" to its arrays, and returns a function of its remaining, scalar arguments.

    Type, rank and contiguity are checked here, once. That the shapes agree is up to the caller.
    """
    module, function_name = name.split(".")
    library, kernels = _load(module)
    signature = kernels[function_name]
    if len(arrays) != len(signature["arrays"]):
        raise TypeError(f"{name} takes {len(signature['arrays'])} arrays, not {len(arrays)}")
    described: list[int] = []
    for array, (parameter, dtype, rank) in zip(arrays, signature["arrays"], strict=True):
        if array.dtype != dtype or array.ndim != rank or not array.flags.c_contiguous:
            raise TypeError(
                f"{name}: {parameter} must be contiguous {dtype} of rank {rank}: {array.dtype}{array.shape}"
            )
        described += [array.ctypes.data, *array.shape]
    function = getattr(library, f"edgebss_{function_name}")
    function.argtypes = [ctypes.c_void_p, *(C_TYPES[kind] for kind in signature["scalars"])]
    function.restype = C_TYPES[signature["returns"]]
    description = np.array(described, np.int64)
    bound = functools.partial(function, ctypes.c_void_p(description.ctypes.data))
    vars(bound)["keep_alive"] = (description, arrays)
    return bound
