"""Vector registers and prefetching for Numba, which has neither. LLVM fits them to the processor.

An address is a contiguous float32 array and a flat index into it. Nothing checks bounds.
Numba's cache does not notice edits to this file: after one, touch `kernels.py`.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core.cgutils import get_or_insert_function

LANES = 16  # float32 values in a vector, and in a cache line
_FLOATS, _INT = ir.VectorType(ir.FloatType(), LANES), ir.IntType(32)


class _VectorType(types.Type):
    pass


_VECTOR = _VectorType("vector")
extending.register_model(_VectorType)(partial(extending.models.PrimitiveModel, be_type=_FLOATS))
# Each function below takes types and returns code to emit. Callers pass values and get a value.
_intrinsic: Callable[[Callable], Callable[..., Any]] = extending.intrinsic


def _address(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
    array = signature.args[0]
    if (array.dtype, array.layout) != (types.float32, "C"):
        raise TypeError(f"expected a contiguous float32 array, got {array}")
    data = context.make_array(array)(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), _FLOATS.as_pointer())


def _call(builder: ir.IRBuilder, name: str, result: ir.Type, *values: ir.Value) -> ir.Value:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(get_or_insert_function(builder.module, kind, name), values)


@_intrinsic
def zeros(_: Any) -> tuple:
    return _VECTOR(), lambda *_: _FLOATS(None)


@_intrinsic
def load(_: Any, array: types.Array, at: types.Integer) -> tuple:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
        return builder.load(_address(context, builder, signature, values), align=4)

    return _VECTOR(array, types.intp), emit


@_intrinsic
def store(_: Any, array: types.Array, at: types.Integer, vector: _VectorType) -> tuple:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return types.none(array, types.intp, vector), emit


@_intrinsic
def prefetch(_: Any, array: types.Array, at: types.Integer) -> tuple:
    """Start a cache line on its way. An address past the array's end is harmless."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> None:
        read, second_level, data = _INT(0), _INT(2), _INT(1)
        line = _address(context, builder, signature, values)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), line, read, second_level, data)

    return types.none(array, types.intp), emit


@_intrinsic
def add_scaled(_: Any, total: _VectorType, scale: types.Float, vector: _VectorType) -> tuple:
    """`total + scale * vector`."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
        first = builder.insert_element(_FLOATS(None), values[1], _INT(0))
        scales = builder.shuffle_vector(first, first, ir.VectorType(_INT, LANES)(None))
        return _call(builder, f"llvm.fmuladd.v{LANES}f32", _FLOATS, scales, values[2], values[0])

    return _VECTOR(total, types.float32, vector), emit
