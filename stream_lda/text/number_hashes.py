"""Hashes of the numbers in a text, which tell apart notes that share a template."""

import numpy as np
from numpy.typing import NDArray

from stream_lda.compiled import kernel
from stream_lda.compiled.machine import BLOCK, Bytes, Int64s, bits_between, lowest_bit
from stream_lda.text.hashing import key_of

N_SAMPLED = 16
_FILTER_COLUMNS, _COLUMN_BITS = 4, 30
N_NUMBER_HASHES = N_SAMPLED + _FILTER_COLUMNS
_REACH = 1500  # bytes that are searched; the words of a longer text are enough to tell it apart
_ZERO, _NINE, _PERIOD, _COMMA = b"09.,"


@kernel
def _sample(data: Bytes, starts: Int64s, hashes: NDArray[np.uint32]) -> None:
    for row in range(len(hashes)):
        at, end = starts[row], min(starts[row] + _REACH, starts[row + 1])
        while at < end:
            skipped = lowest_bit(bits_between(data, at, _ZERO, _NINE))
            start = at = at + skipped
            if skipped == BLOCK:
                continue
            while at < end and (
                _ZERO <= data[at] <= _NINE
                or (data[at] in (_PERIOD, _COMMA) and _ZERO <= data[at + 1] <= _NINE)
            ):
                at += 1
            if at < end:
                key = np.uint32(key_of(data, start, at))
                column = key % N_SAMPLED
                hashes[row, column] = max(hashes[row, column], key)
                column = N_SAMPLED + key % _FILTER_COLUMNS
                hashes[row, column] |= 1 << key // _FILTER_COLUMNS % _COLUMN_BITS


def hash_numbers(data: Bytes, starts: Int64s) -> NDArray[np.uint32]:
    """Sample the numbers near the start of each text, given what `join_texts` returns.

    The result has shape (n_texts, N_NUMBER_HASHES). A number's hash chooses one of the first
    N_SAMPLED columns, and each keeps its largest hash, or 0 if it gets none. The other columns are
    a Bloom filter, in which each number sets one bit.
    """
    hashes = np.zeros((len(starts) - 1, N_NUMBER_HASHES), np.uint32)
    _sample(data, starts, hashes)
    return hashes


def number_filters(hashes: NDArray[np.uint32]) -> NDArray[np.uint8]:
    """The Bloom filters from `hash_numbers`, as (n_texts, 20) values of six bits each."""
    parts = hashes[:, N_SAMPLED:, None] >> np.arange(0, _COLUMN_BITS, 6, dtype=np.uint32) & 63
    return parts.reshape(len(hashes), _FILTER_COLUMNS * _COLUMN_BITS // 6).astype(np.uint8)
