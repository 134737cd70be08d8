"""A word's key: a 64-bit hash of its UTF-8 bytes. Snapshots store keys, so it never changes."""

from collections.abc import Iterable

import numpy as np

from stream_lda.compiled import helper, kernel
from stream_lda.compiled.machine import PADDING, Bytes, Int64s, UInt64s, eight_bytes, folded_product

LOWEST_KEY = np.uint64(2**32)
"""No key is smaller than this, so smaller numbers can stand for other things beside keys."""

# The byte FF never occurs in UTF-8, so no text cancels these and zeroes a product.
_LEFT = np.uint64(0xA076FF6478BD642F)
_RIGHT = np.uint64(0xE7037ED1FFB428DB)
_FINAL = np.uint64(0x9E3779B97F4A7C15)
_LEFT_MASKS = np.array([2 ** (8 * min(n, 8)) - 1 for n in range(17)], np.uint64)
_RIGHT_MASKS = np.array([2 ** (8 * max(n - 8, 0)) - 1 for n in range(17)], np.uint64)


@helper
def key_of(data: Bytes, start: int, end: int) -> np.uint64:
    """The key of `data[start:end]`. It reads past `end`, so `data` must end with `PADDING`.

    The last 16 bytes are masked and not looped over, so most words need no branch on their length.
    """
    state = np.uint64(end - start)
    while end - start > 16:
        left, right = eight_bytes(data, start), eight_bytes(data, start + 8)
        state = folded_product(folded_product(left ^ _LEFT, right ^ _RIGHT) ^ state, _FINAL)
        start += 16
    left = eight_bytes(data, start) & _LEFT_MASKS[np.uint64(end - start)]
    right = eight_bytes(data, start + 8) & _RIGHT_MASKS[np.uint64(end - start)]
    key: np.uint64 = folded_product(folded_product(left ^ _LEFT, right ^ _RIGHT) ^ state, _FINAL)
    return key if key >= LOWEST_KEY else key + LOWEST_KEY


@helper
def quick_key(data: Bytes, start: int, end: int) -> np.uint64:
    """A key in half the multiplications, for text without a NUL. It is not to be stored."""
    if end - start > 16:
        return key_of(data, start, end)
    left = eight_bytes(data, start) & _LEFT_MASKS[np.uint64(end - start)]
    right = eight_bytes(data, start + 8) & _RIGHT_MASKS[np.uint64(end - start)]
    key: np.uint64 = folded_product(left ^ _LEFT, right ^ _RIGHT) | np.uint64(1)
    return key


@kernel
def _hash_all(data: Bytes, ends: Int64s, keys: UInt64s) -> None:
    for i in range(len(keys)):
        keys[i] = key_of(data, ends[i - 1] if i else 0, ends[i])


def utf8(text: str) -> bytes:
    """Encode text. A lone surrogate, which UTF-8 cannot hold, becomes a question mark."""
    return text.encode("utf-8", "replace")


def word_keys(words: Iterable[str]) -> UInt64s:
    """The (n_words,) keys. They are well mixed, never 0, and the same in every release."""
    encoded = [utf8(word) for word in words]
    ends = np.fromiter(map(len, encoded), np.int64, len(encoded)).cumsum()
    keys = np.empty(len(encoded), np.uint64)
    _hash_all(np.frombuffer(b"".join([*encoded, PADDING]), np.uint8), ends, keys)
    return keys
