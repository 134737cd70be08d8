"""Counts the recent articles that have each key, in a table of fixed size.

A key has one *bucket* of eight slots. A new key takes the slot of the rarest, and of those the one
that was seen longest ago. So what recurs stays, and junk only replaces other junk.
"""

import numpy as np

from stream_lda.compiled import helper
from stream_lda.compiled.machine import prefetch
from stream_lda.model.counts import Array
from stream_lda.model.storage.state import Count, State, StateReader

BUCKET = 8
# The columns, each a uint16. CHECK is a part of the key, and 0 in a free slot. CAPITALS is the
# share of the word's telling uses that had a capital, from 1 to ALWAYS, or 0 if it has had none.
CHECK, ARTICLES, LAST_ARTICLE, CAPITALS = range(4)
ALWAYS = 0xFFFF


class Tally:
    """The table, which kernels read and write through `slot_of`.

    Attributes
    ----------
    rows : ndarray of shape (n_slots + 1, 4)
        The slots. The last row stands for any key that they lack, and stays 0.
    n_learned, n_counted : int
        The articles that it has ever counted, and the same halved whenever the counts are.
    """

    MEMORY = 16_384  # articles

    def __init__(self, n_slots: int) -> None:
        self.rows = np.zeros((n_slots + 1, 4), np.uint16)
        self.n_learned = self.n_counted = 0

    def advance(self, n: int) -> bool:
        """Note that `n` more articles were counted, and return whether the counts were halved."""
        self.n_learned += n
        self.n_counted += n
        if is_full := self.n_counted > self.MEMORY:
            self.n_counted //= 2
            self.rows[:, ARTICLES] //= 2
        return is_full

    def get_state(self) -> State:
        used = self.rows[:-1, CHECK] > 0
        slots = self.rows.view(np.uint64)[:-1, 0]
        numbers = {"n_learned": self.n_learned, "n_counted": self.n_counted}
        return {**numbers, "tallied": np.packbits(used), "tally": slots[used]}

    def set_state(self, state: StateReader) -> None:
        self.n_learned = state.value("n_learned", Count)
        if self.n_learned:
            self.n_counted = state.value("n_counted", Count)
            state.require(self.n_counted <= self.MEMORY, "n_counted")
            fill_used(state, "tallied", {"tally": self.rows.view(np.uint64)[:-1, 0]})


def fill_used(state: StateReader, bits: str, targets: State) -> None:
    """Fill arrays of which only the slots in use are stored, with a bit for each slot."""
    for name, target in targets.items():
        used = np.unpackbits(state.array(bits, np.uint8, (len(target) // 8,))).astype(bool)
        target[used] = state.array(name, target.dtype, (used.sum(), *target.shape[1:]))


@helper
def _bucket(tally: Array, key: np.uint64) -> int:
    return int(np.int64(key & np.uint64(len(tally) - 1 - BUCKET)))


@helper
def prefetch_bucket(tally: Array, key: np.uint64) -> None:
    prefetch(tally, _bucket(tally, key), 0)
    prefetch(tally, _bucket(tally, key) + BUCKET - 1, 0)


@helper
def slot_of(tally: Array, key: np.uint64, article: int) -> int:
    """The row for a key. Unless `article` is -1, the article of that number counts for it."""
    first, check = _bucket(tally, key), np.uint16(key >> np.uint64(48) | np.uint64(1))
    slot = absent = len(tally) - 1
    for i in range(BUCKET):
        slot = first + i if tally[np.uint64(first + i), CHECK] == check else slot
    if article < 0:
        return slot
    if slot == absent:
        least = 1 << 62
        for i in range(BUCKET):
            row = np.uint64(first + i)
            age = (article - tally[row, LAST_ARTICLE]) & 0xFFFF
            least = min(least, ((np.int64(tally[row, ARTICLES]) << 16) - age) * BUCKET + i)
        slot = first + (least & (BUCKET - 1))
        tally[slot, CHECK], tally[slot, ARTICLES], tally[slot, CAPITALS] = check, 1, 0
    else:
        is_new = tally[slot, LAST_ARTICLE] != np.uint16(article)
        tally[slot, ARTICLES] += is_new
    tally[slot, LAST_ARTICLE] = article
    return slot
