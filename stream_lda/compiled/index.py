"""A hash table from 64-bit keys to numbered slots, whose keys can be replaced.

There are two hash tables because their jobs conflict. The vocabulary and the memory of recent
articles replace keys all the time, and store them by slot. Chains of slots allow that in at most
20 bytes a key, where `compiled.table` takes 32 to 64 and cannot remove a key. The tokenizer needs
lookups without a lock while another thread writes, which relinking a chain would break. Its
lookups also take over twice as long in chains, whose memory accesses cannot be prefetched.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_lda.compiled import helper, kernel
from stream_lda.compiled.machine import prefetch

Array = NDArray[Any]


class KeyIndex(NamedTuple):
    """Maps each key to one slot, and each slot to at most one key. It is not thread-safe.

    Keys must be well-mixed hashes. Only `keys` needs storing, as `put_all` rebuilds the rest.
    """

    keys: Array  # (n_slots,): the key in each slot, or 0 if the slot is free
    first: Array  # (n_buckets,): the first slot in each bucket's chain, or -1
    following: Array  # (n_slots,): the next slot in the same chain, or -1

    @classmethod
    def of_size(cls, slots: int) -> KeyIndex:
        """An index whose slots are all free."""
        first = np.full(1 << slots.bit_length(), -1, np.int32)
        return cls(np.zeros(slots, np.uint64), first, np.zeros(slots, np.int32))


@helper
def _bucket(index: KeyIndex, key: np.uint64) -> int:
    return np.int64(key & np.uint64(len(index.first) - 1))  # type: ignore[return-value]


@helper
def find(index: KeyIndex, key: np.uint64) -> int:
    """The slot that holds the key, or -1 if none does."""
    slot: int = index.first[_bucket(index, key)]
    while slot >= 0 and index.keys[slot] != key:
        slot = index.following[slot]
    return slot


@helper
def _free(index: KeyIndex, slot: int) -> None:
    keys, first, following = index
    if slot < 0 or keys[slot] == 0:
        return
    bucket = _bucket(index, keys[slot])
    if first[bucket] == slot:
        first[bucket] = following[slot]
    else:
        before = first[bucket]
        while following[before] != slot:
            before = following[before]
        following[before] = following[slot]
    keys[slot] = 0


@helper
def put(index: KeyIndex, slot: int, key: np.uint64) -> None:
    """Put a key in a slot, replacing the slot's old key and freeing the key's old slot.

    The key 0 only frees the slot.
    """
    _free(index, slot)
    if key:
        _free(index, find(index, key))
        bucket = _bucket(index, key)
        index.keys[slot], index.following[slot] = key, index.first[bucket]
        index.first[bucket] = slot


@kernel
def find_all(index: KeyIndex, keys: Array) -> Array:
    """`find` each of (n,) keys. Returns their (n,) slots."""
    slots = np.empty(len(keys), np.int32)
    # In two passes, so that the processor waits for many places in memory at once.
    for i in range(len(keys)):
        slots[i] = index.first[_bucket(index, keys[i])]
    for i in range(len(keys)):
        prefetch(index.keys, slots[min(i + 16, len(keys) - 1)])
        if slots[i] >= 0 and index.keys[slots[i]] != keys[i]:
            slots[i] = find(index, keys[i])
    return slots


@kernel
def put_all(index: KeyIndex, slots: Array, keys: Array) -> None:
    """`put` each of (n,) keys in its slot, in order."""
    for i in range(len(keys)):
        put(index, slots[i], keys[i])
