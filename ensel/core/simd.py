"""The processor's instructions for bits, which Numba lacks. For use inside kernels only.

A *lane* is eight 64-bit words that are handled as one value, with ``&``, ``|``, ``^`` and ``+``.
It stays in vector registers, where a loop over the words would go through memory at each step.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANE_WORDS = 8
LANE_SAMPLES = 64 * LANE_WORDS
_WORD = ir.IntType(64)
_VECTOR = ir.VectorType(_WORD, LANE_WORDS)
_instruction: Callable[[Any], Any] = intrinsic


class _LaneType(types.Type):
    pass


_LANE = _LaneType("Lane")
register_model(_LaneType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


@_instruction
def popcount(_: Any, word: Any) -> Any:
    """The number of set bits in a word."""
    return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


@_instruction
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest set bit in a word that is not 0."""
    is_never_zero = cgutils.true_bit
    signature = types.uint64(types.uint64)
    return signature, lambda _, builder, __, args: builder.cttz(args[0], is_never_zero)


@_instruction
def load(_: Any, lanes: Any, position: Any) -> Any:
    """One lane of a contiguous array of words, counting through the whole array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=8, typ=_VECTOR)

    return _LANE(lanes, types.int64), emit


@_instruction
def store(_: Any, lanes: Any, position: Any, lane: Any) -> Any:
    """The reverse of ``load``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=8)

    return types.void(lanes, types.int64, _LANE), emit


@_instruction
def filled(_: Any, is_set: Any) -> Any:
    """A lane whose bits are all set, or all clear."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.select(args[0], _VECTOR([-1] * LANE_WORDS), _VECTOR(None))

    return _LANE(types.boolean), emit


@_instruction
def popcounts(_: Any, lane: Any) -> Any:
    """A lane of each word's number of set bits."""
    return _LANE(_LANE), lambda _, builder, __, args: _call(builder, "ctpop", _VECTOR, args)


@_instruction
def total(_: Any, lane: Any) -> Any:
    """The sum of a lane's words."""
    name = "vector.reduce.add"
    return types.int64(_LANE), lambda _, builder, __, args: _call(builder, name, _WORD, args)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    return builder.gep(builder.bitcast(array.data, _VECTOR.as_pointer()), [args[1]])


def _call(builder: Any, name: str, result: Any, args: Any) -> Any:
    kind = ir.FunctionType(result, [_VECTOR])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANE_WORDS}i64")
    return builder.call(function, args)


def _define(symbol: Any, instruction: str) -> None:
    """Let an operator work on two lanes."""

    @_instruction
    def apply(_: Any, first: Any, second: Any) -> Any:
        signature = _LANE(_LANE, _LANE)
        return signature, lambda _, builder, __, args: getattr(builder, instruction)(*args)

    @overload(symbol)
    def on_lanes(first: Any, second: Any) -> Any:
        def implementation(first: Any, second: Any) -> Any:
            return apply(first, second)

        return implementation if first == second == _LANE else None


_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.xor, "xor")
_define(operator.add, "add")
