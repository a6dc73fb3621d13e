"""Give kernels the processor's instructions for bits, which Numba lacks.

They work inside kernels only, and a kernel calls them without their first parameter.

A *lane* is eight 64-bit words that are handled as one value, with ``&``, ``|``, ``^`` and ``+``.
It stays in vector registers, where a loop over the words would go through memory at each step.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from llvmlite.ir import IRBuilder
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing.templates import Signature
from numba.extending import intrinsic, models, overload, register_model

LANE_WORDS = 8
LANE_SAMPLES = 64 * LANE_WORDS
_WORD = ir.IntType(64)
_VECTOR = ir.VectorType(_WORD, LANE_WORDS)
_Args = tuple[ir.Value, ...]
# An intrinsic is called with its arguments' Numba types. It returns its signature, and a function
# that emits its LLVM code from the arguments' values.
_Definition = tuple[Signature, Callable[..., object]]
_instruction: Callable[[Any], Any] = intrinsic


class _LaneType(types.Type):
    """Numba's type for a lane."""


_LANE = _LaneType("Lane")
register_model(_LaneType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


@_instruction
def popcount(_: object, word: types.Type) -> _Definition:
    """Count the set bits in a word."""
    return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


@_instruction
def lowest_bit(_: object, word: types.Type) -> _Definition:
    """Return the position of the lowest set bit in a word that is not 0."""
    is_never_zero = cgutils.true_bit
    signature = types.uint64(types.uint64)
    return signature, lambda _, builder, __, args: builder.cttz(args[0], is_never_zero)


@_instruction
def load(_: object, lanes: types.Type, position: types.Type) -> _Definition:
    """Read one lane of a contiguous array of words. ``position`` counts lanes from its start."""

    def emit(context: BaseContext, builder: IRBuilder, sig: Signature, args: _Args) -> ir.Value:
        return builder.load(_address(context, builder, sig, args), align=8, typ=_VECTOR)

    return _LANE(lanes, types.int64), emit


@_instruction
def store(_: object, lanes: types.Type, position: types.Type, lane: types.Type) -> _Definition:
    """Write one lane, where ``load`` would read it."""

    def emit(context: BaseContext, builder: IRBuilder, sig: Signature, args: _Args) -> None:
        builder.store(args[2], _address(context, builder, sig, args), align=8)

    return types.void(lanes, types.int64, _LANE), emit


@_instruction
def filled(_: object, is_set: types.Type) -> _Definition:
    """Return a lane whose bits are all set, or all clear."""

    def emit(_: object, builder: IRBuilder, __: object, args: _Args) -> ir.Value:
        return builder.select(args[0], _VECTOR([-1] * LANE_WORDS), _VECTOR(None))

    return _LANE(types.boolean), emit


@_instruction
def popcounts(_: object, lane: types.Type) -> _Definition:
    """Return a lane of each word's number of set bits."""
    return _LANE(_LANE), lambda _, builder, __, args: _call(builder, "ctpop", _VECTOR, args)


@_instruction
def total(_: object, lane: types.Type) -> _Definition:
    """Sum a lane's words."""
    name = "vector.reduce.add"
    return types.int64(_LANE), lambda _, builder, __, args: _call(builder, name, _WORD, args)


def _address(context: BaseContext, builder: IRBuilder, sig: Signature, args: _Args) -> ir.Value:
    """Emit the address of lane ``args[1]`` in the array ``args[0]``."""
    array = context.make_array(sig.args[0])(context, builder, args[0])
    return builder.gep(builder.bitcast(array.data, _VECTOR.as_pointer()), [args[1]])


def _call(builder: IRBuilder, name: str, result: ir.Type, args: _Args) -> ir.Value:
    """Emit a call to one of LLVM's intrinsics on a lane."""
    kind = ir.FunctionType(result, [_VECTOR])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANE_WORDS}i64")
    return builder.call(function, args)


def _define(symbol: Callable[..., object], instruction: str) -> None:
    """Let an operator work on two lanes."""

    @_instruction
    def apply(_: object, first: types.Type, second: types.Type) -> _Definition:
        signature = _LANE(_LANE, _LANE)
        return signature, lambda _, builder, __, args: getattr(builder, instruction)(*args)

    @overload(symbol)
    def on_lanes(first: object, second: object) -> object:
        def implementation(first: object, second: object) -> object:
            return apply(first, second)

        return implementation if first == second == _LANE else None


_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.xor, "xor")
_define(operator.add, "add")
