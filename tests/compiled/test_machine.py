"""Each machine operation and each operation on lanes, against plain Python or numpy."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numba import config, njit

from stream_lda.compiled import kernel, lanes, machine
from stream_lda.compiled.lanes import LANES, fill, load, maximum, store, total

UINT64 = st.integers(0, 2**64 - 1)


@kernel
def read_bytes(data, offset):
    return machine.eight_bytes(data, offset), machine.bits_between(data, offset, 0x21, 0xFF)


@kernel
def arithmetic(left, right):
    return machine.lowest_bit(left), machine.folded_product(left, right)


@kernel
def copy_item(array, source, target, table):
    machine.prefetch(array, 1 << 40)
    machine.prefetch(table, source, -5)
    machine.store_release(array, target, machine.load_acquire(array, source))


@kernel
def combine(table, out):
    left, right = load(table, 0, 3), load(table, 1, 3)
    store(out, 0, 0, left + right)
    store(out, 1, 0, left - right)
    store(out, 2, 0, left * right)
    store(out, 3, 0, left / right)
    store(out, 4, 0, maximum(left, right))
    store(out, 5, 0, fill(total(left)))


@given(st.binary(min_size=72, max_size=72), st.integers(0, 8))
def test_reading_bytes(data, offset):
    number = int.from_bytes(data[offset : offset + 8], "little")
    mask = sum((byte > 32) << i for i, byte in enumerate(data[offset : offset + machine.BLOCK]))
    assert read_bytes(np.frombuffer(data, np.uint8), offset) == (number, mask)


@given(UINT64, UINT64)
@example(0, 0)
def test_arithmetic(left, right):
    lowest = next((i for i in range(64) if left >> i & 1), 64)
    high, low = divmod(left * right, 2**64)
    assert arithmetic(np.uint64(left), np.uint64(right)) == (lowest, high ^ low)


def test_atomic_access_is_an_assignment_and_a_prefetch_changes_nothing():
    array = np.array([1, 2**64 - 1, 3], np.uint64)
    copy_item(array, 1, 2, np.zeros((2, 2)))
    assert array.tolist() == [1, 2**64 - 1, 2**64 - 1]


@given(arrays(np.float32, (2, LANES + 3), elements=st.floats(0.125, 1024, width=32)))
def test_lanes(table):
    out = lanes.aligned_zeros(6, LANES)
    combine(table, out)
    left, right = table[:, 3:]
    exact = [left + right, left - right, left * right, left / right, np.maximum(left, right)]
    assert np.array_equal(out[:5], exact)
    assert out[5] == pytest.approx(left.sum(), rel=1e-6)
    assert out.ctypes.data % 64 == 0


@pytest.mark.parametrize(
    ("access", "shape", "dtype", "last"),
    [
        (lambda a, i: machine.eight_bytes(a, i), 20, np.uint8, 12),
        (lambda a, i: machine.bits_between(a, i, 0, 9), 70, np.uint8, 6),
        (lambda a, i: machine.load_acquire(a, i), 3, np.uint64, 2),
        (lambda a, i: machine.store_release(a, i, 1), 3, np.uint64, 2),
        (lambda a, i: total(load(a, 0, i)), (2, LANES + 4), np.float32, 4),
        (lambda a, i: store(a, i, 0, fill(1)), (2, LANES), np.float32, 1),
    ],
)
def test_bounds_checks_cover_every_item_that_is_touched(access, shape, dtype, last, monkeypatch):
    monkeypatch.setattr(config, "BOUNDSCHECK", 1)
    checked, array = njit(access), np.zeros(shape, dtype)
    checked(array, last)
    for index in (-1, last + 1):
        with pytest.raises(IndexError):
            checked(array, index)
