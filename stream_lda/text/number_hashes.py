"""Hashes of the numbers in a text, which tell apart notes that share a template."""

import numpy as np
from numpy.typing import NDArray

from stream_lda.compiled import kernel
from stream_lda.compiled.machine import BLOCK, Bytes, Int64s, bits_between, lowest_bit
from stream_lda.text.hashing import key_of

N_NUMBER_HASHES = 16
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
                column = key % N_NUMBER_HASHES
                hashes[row, column] = max(hashes[row, column], key)


def hash_numbers(data: Bytes, starts: Int64s) -> NDArray[np.uint32]:
    """Sample the numbers near the start of each text, given what `join_texts` returns.

    The result has shape (n_texts, N_NUMBER_HASHES). A number's hash chooses its column, and each
    column keeps its largest hash, or 0 if it gets none.
    """
    hashes = np.zeros((len(starts) - 1, N_NUMBER_HASHES), np.uint32)
    _sample(data, starts, hashes)
    return hashes
