"""Machine operations that numba does not expose, for use in kernels.

Arrays must be contiguous, and a negative index does not count from the end.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numpy.typing import NDArray

from stream_lda.compiled import operation

type Bytes = NDArray[np.uint8]
type Int64s = NDArray[np.int64]
type UInt64s = NDArray[np.uint64]

BLOCK = 64
"""The number of bytes that `bits_between` reads."""
PADDING = b" " * (BLOCK + 1)
"""Append this to a text, so that reading whole blocks stays inside its buffer."""

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)


def address(
    context: Any, builder: Any, array_type: Any, array: Any, indices: Sequence[Any], n_items: int
) -> Any:
    """Emit a pointer to `array[indices]`, from which `n_items` along the last axis will be used.

    With numba's bounds checks on, the code raises IndexError unless all of those items exist.
    """
    view = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck and n_items:
        shape = cgutils.unpack_tuple(builder, view.shape)
        last = builder.add(indices[-1], _INT64(n_items - 1))
        for index, length in [*zip(indices, shape, strict=True), (last, shape[-1])]:
            cgutils.do_boundscheck(context, builder, index, length)
    return cgutils.get_item_pointer(context, builder, array_type, view, indices)


def _load_bytes(context: Any, builder: Any, signature: Any, arguments: Any, count: int) -> Any:
    """Emit a load of `count` bytes as a vector, for the arguments (data, offset)."""
    vector = ir.VectorType(ir.IntType(8), count)
    first = address(context, builder, signature.args[0], arguments[0], arguments[1:], count)
    return builder.load(builder.bitcast(first, vector.as_pointer()), align=1, typ=vector)


@operation
def eight_bytes(_: Any, data: Any, offset: Any) -> Any:
    """Read `data[offset : offset + 8]` as one little-endian integer."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(_load_bytes(context, builder, signature, arguments, 8), _INT64)

    return types.uint64(data, types.int64), emit


@operation
def bits_between(_: Any, data: Any, offset: Any, low: Any, high: Any) -> Any:
    """A mask of `BLOCK` bits. Bit i is set if `low <= data[offset + i] <= high`, two literals."""
    if not isinstance(low, types.IntegerLiteral) or not isinstance(high, types.IntegerLiteral):
        return None  # numba then tries again with their values

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block = _load_bytes(context, builder, signature, arguments[:2], BLOCK)
        first, last = (block.type([bound.literal_value] * BLOCK) for bound in (low, high))
        inside = builder.icmp_unsigned("<=", builder.sub(block, first), builder.sub(last, first))
        return builder.bitcast(inside, _INT64)

    return types.uint64(data, types.int64, low, high), emit


@operation
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest set bit, or 64 if none is set."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.uint64), emit


@operation
def folded_product(_: Any, left: Any, right: Any) -> Any:
    """Multiply to 128 bits and xor the two halves. This is the mixing step of wyhash."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(argument, wide) for argument in arguments))
        return builder.trunc(builder.xor(product, builder.lshr(product, wide(64))), _INT64)

    return types.uint64(types.uint64, types.uint64), emit


@operation
def store_release(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Set `array[index]`. A thread that `load_acquire`s it also sees all earlier writes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        item = address(context, builder, array, arguments[0], arguments[1:2], 1)
        builder.store_atomic(arguments[2], item, "release", align=8)

    return types.void(array, types.uint64, types.uint64), emit


@operation
def load_acquire(_: Any, array: Any, index: Any) -> Any:
    """Read `array[index]`, which another thread may be setting with `store_release`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        item = address(context, builder, array, arguments[0], arguments[1:], 1)
        return builder.load_atomic(item, "acquire", align=8, typ=_INT64)

    return types.uint64(array, types.uint64), emit


@operation
def prefetch(_: Any, array: Any, *indices: Any) -> Any:
    """Start to fetch `array[indices]` into the processor's cache. Any index is harmless."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = cgutils.unpack_tuple(builder, arguments[1])
        item = address(context, builder, array, arguments[0], place, 0)
        item = builder.bitcast(item, cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [item.type, _INT32, _INT32, _INT32])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [item, _INT32(0), _INT32(3), _INT32(1)])  # to read, keep close, data

    index_types = types.StarArgUniTuple(types.intp, array.ndim)  # type: ignore[attr-defined]
    return types.void(array, index_types), emit
