"""SIMD vectors for Numba. Left to vectorise a loop by itself, LLVM keeps a convolution's sums in memory.

A `Lanes` value is WIDTH adjacent channels. LLVM splits it into whatever registers the processor has, and each lane's
arithmetic is the same at any width. Nothing here checks an index.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils, registry
from numba.extending import lower_builtin, models, register_model, type_callable

_, _, _FEATURES = registry.cpu_target.target_context.codegen().magic_tuple()  # of the processor that it compiles for
WIDTH = 32 if "+avx512f" in _FEATURES else 16  # so that nine of them about fill the registers

intrinsic: Any = numba.extending.intrinsic  # its stubs do not know that a call leaves out the first argument

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_BYTES = ir.VectorType(ir.IntType(8), WIDTH)
Lanes = type("Lanes", (types.Type,), {"__module__": __name__})
_LANES = Lanes("Lanes")
register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, kind: Any, place: Any, vector: Any) -> Any:
    array, start = place
    first = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(first, [start]), vector.as_pointer())


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """From a contiguous array of float32 or uint8, by its flat index."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        if array.dtype == types.float32:
            return builder.load(_address(context, builder, array, arguments, _VECTOR), align=4)
        return builder.uitofp(builder.load(_address(context, builder, array, arguments, _BYTES), align=1), _VECTOR)

    return _LANES(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        *place, value = arguments
        stored = value if array.dtype == types.float32 else builder.fptoui(value, _BYTES)
        builder.store(stored, _address(context, builder, array, place, stored.type), align=1)

    return types.void(array, types.intp, lanes), emit


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """The number in every lane."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))

    return _LANES(types.float32), emit


@intrinsic(prefer_literal=True)
def registers(_: Any, count: Any) -> Any:
    """Room for `count` vectors, all zero. Indexed only in loops of fixed length, they never touch memory."""

    def emit(context: Any, builder: Any, *_: Any) -> Any:
        zeros = ir.ArrayType(_VECTOR, count.literal_value)(None)
        room = cgutils.alloca_once(builder, zeros.type)
        builder.store(zeros, room)
        return builder.bitcast(room, _VECTOR.as_pointer())

    return types.CPointer(_LANES)(count), emit


def _chooser(comparison: str) -> Any:
    @intrinsic
    def choose(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            return builder.select(builder.fcmp_ordered(comparison, *arguments[:2]), *arguments[2:])

        return _LANES(left, right, then, otherwise), emit

    return choose


if_greater, if_equal = _chooser(">"), _chooser("==")


def _define(function: Callable[..., Any], instruction: str) -> None:
    type_callable(function)(lambda _: lambda left, right: _LANES if left == right == _LANES else None)

    @lower_builtin(function, _LANES, _LANES)
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments, flags=["contract"])  # a * b + c is then one instruction


for _function, _instruction in {operator.add: "fadd", operator.sub: "fsub", operator.mul: "fmul"}.items():
    _define(_function, _instruction)
