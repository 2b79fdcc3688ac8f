"""Calls other kernels through their addresses, so that an audio callback crosses into native code once."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from edgebss.kernels.declare import I2, kernel


@intrinsic
def _call(_: Any, function: Any, arrays: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [ir.IntType(64)] * 5)
        builder.call(builder.inttoptr(args[0], kind.as_pointer()), args[1:])
        return context.get_dummy_value()

    return types.none(*[types.int64] * 6), emit


@kernel
def call_each(table: I2) -> None:
    """A row is a kernel's address, that of its arrays, and four integers. In registers, spare ones do no harm."""
    for index in range(len(table)):
        row = table[index]
        _call(row[0], row[1], row[2], row[3], row[4], row[5])
