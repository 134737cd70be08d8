"""Machine operations that numba does not expose.

Nothing here checks bounds: a buffer that is read must end with `PADDING`.
"""

from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from stream_lda.compiled import operation

Bytes: TypeAlias = NDArray[np.uint8]
Keys: TypeAlias = NDArray[np.uint64]
Offsets: TypeAlias = NDArray[np.int64]

BLOCK = 64
PADDING = b" " * (BLOCK + 1)
_INT64 = ir.IntType(64)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


def _load(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> Any:
    address = _address(context, builder, signature, arguments)
    return builder.load(builder.bitcast(address, kind.as_pointer()), align=1, typ=kind)


@operation
def eight_bytes(_: Any, data: Any, offset: Any) -> Any:
    """data[offset : offset + 8] as one integer."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _load(context, builder, signature, arguments, _INT64)

    return types.uint64(data, types.int64), generate


@operation
def visible_bits(_: Any, data: Any, offset: Any) -> Any:
    """Bit i is set if data[offset + i] is above the space character, for a `BLOCK` of bytes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), BLOCK)
        block = _load(context, builder, signature, arguments, vector)
        visible = builder.icmp_unsigned(">", block, ir.Constant(vector, [ord(" ")] * BLOCK))
        return builder.bitcast(visible, _INT64)

    return types.uint64(data, types.int64), generate


@operation
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest set bit; 64 if there is none."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.Constant(ir.IntType(1), 0))

    return types.int64(types.uint64), generate


@operation
def folded_product(_: Any, left: Any, right: Any) -> Any:
    """The two halves of the 128-bit product, xored: the mixing step of wyhash."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(argument, wide) for argument in arguments))
        high = builder.lshr(product, ir.Constant(wide, 64))
        return builder.trunc(builder.xor(product, high), _INT64)

    return types.uint64(types.uint64, types.uint64), generate


@operation
def publish(_: Any, table: Any, index: Any, value: Any) -> Any:
    """table[index] = value. A thread that `acquire`s it also sees all that was written before."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        builder.store_atomic(arguments[2], address, "release", align=8)
        return context.get_dummy_value()

    return types.none(table, types.uint64, types.uint64), generate


@operation
def acquire(_: Any, table: Any, index: Any) -> Any:
    """table[index], which another thread may be about to `publish`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.load_atomic(address, "acquire", align=8, typ=_INT64)

    return types.uint64(table, types.uint64), generate


@operation
def prefetch(_: Any, table: Any, index: Any) -> Any:
    """Start to fetch table[index] from memory, without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        address = builder.bitcast(_address(context, builder, signature, arguments), pointer)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(function, [address, flag(0), flag(3), flag(1)])  # read, keep, data
        return context.get_dummy_value()

    return types.none(table, types.uint64), generate
