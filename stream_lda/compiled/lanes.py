"""A numba type for the float32 values that the processor handles at once.

The kernels loop over about a hundred topics, which is too few for numba's automatic vectoriser:
its alias checks and remainder loops cost more than the work. Sums are taken in a fixed order, so
results repeat.
"""

# mypy: disable-error-code="misc, untyped-decorator"
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import config, types
from numba.core.codegen import get_host_cpu_features
from numba.extending import models, overload, register_model
from numpy.typing import NDArray

from stream_lda.compiled import operation
from stream_lda.compiled.machine import address
from stream_lda.compiled.machine import prefetch as prefetch

# These are the features that numba compiles for, and by which it tells its cached kernels apart.
_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
LANES = 16 if "+avx512f" in _FEATURES else 8
"""Without AVX-512, 16 lanes run out of registers, and a sweep takes a third longer."""
_CACHE_LINE = 16  # in float32 values

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INT = ir.IntType(32)


def aligned_zeros(rows: int, width: int) -> NDArray[np.float32]:
    """Zeros of shape (rows, width). No lanes cross a cache line if `width` is `padded`."""
    memory = np.zeros(rows * width + _CACHE_LINE, np.float32)
    skip = -memory.ctypes.data // 4 % _CACHE_LINE
    return memory[skip : skip + rows * width].reshape(rows, width)


def padded(n_topics: int) -> int:
    """Round `n_topics` up to a multiple of `LANES`: the width of a table of topics."""
    return -(-n_topics // LANES) * LANES


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _lanes_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """A pointer to the lanes that an operation's first arguments name: table, row and column."""
    item = address(context, builder, signature.args[0], arguments[0], arguments[1:3], LANES)
    return builder.bitcast(item, _VECTOR.as_pointer())


def _is_table(kind: Any) -> bool:
    return bool(kind.dtype == types.float32 and kind.ndim == 2 and kind.layout == "C")


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(_INT, len(order)), order)
    return builder.shuffle_vector(vector, vector, mask)


@operation
def load(_: Any, table: Any, row: Any, column: Any) -> Any:
    """Read `table[row, column : column + LANES]` from a C-ordered float32 array."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_lanes_address(context, builder, signature, arguments), align=4)

    return (Lanes()(table, types.intp, types.intp), emit) if _is_table(table) else None


@operation
def store(_: Any, table: Any, row: Any, column: Any, values: Any) -> Any:
    """Write `values` to `table[row, column : column + LANES]` of a C-ordered float32 array."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[3], _lanes_address(context, builder, signature, arguments), align=4)

    return (types.void(table, types.intp, types.intp, values), emit) if _is_table(table) else None


@operation
def fill(_: Any, value: Any) -> Any:
    """Lanes that all hold `value`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], _INT(0))
        return _shuffle(builder, first, [0] * LANES)

    return Lanes()(types.float32), emit


@operation
def total(_: Any, values: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, half = arguments[0], LANES // 2
        while half:
            low, high = list(range(half)), list(range(half, 2 * half))
            vector = builder.fadd(_shuffle(builder, vector, low), _shuffle(builder, vector, high))
            half //= 2
        return builder.extract_element(vector, _INT(0))

    return types.float32(values), emit


def _lane_by_lane(instruction: Callable[[Any, Any, Any], Any]) -> Any:
    @operation
    def apply(_: Any, left: Any, right: Any) -> Any:
        return left(left, right), lambda _, builder, __, pair: instruction(builder, *pair)

    return apply


def _define(symbol: Any, instruction: Callable[[Any, Any, Any], Any]) -> None:
    apply = _lane_by_lane(instruction)

    @overload(symbol)
    def choose(left: Any, right: Any) -> Any:
        if not (isinstance(left, Lanes) and isinstance(right, Lanes)):
            return None

        def run(left: Any, right: Any) -> Any:
            return apply(left, right)

        return run


maximum = _lane_by_lane(lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))
_define(operator.add, lambda b, x, y: b.fadd(x, y, flags=("contract",)))
_define(operator.sub, lambda b, x, y: b.fsub(x, y, flags=("contract",)))
_define(operator.mul, lambda b, x, y: b.fmul(x, y, flags=("contract",)))
_define(operator.truediv, lambda b, x, y: b.fdiv(x, y))
