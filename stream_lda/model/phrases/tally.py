"""Counts the recent articles that have each word or run of words, in a table of fixed size.

A key has one *bucket* of eight slots. A new key takes the slot of the rarest, and of those the one
that was seen longest ago. So what recurs stays, and junk only replaces other junk.
"""

import numpy as np

from stream_lda.compiled import helper
from stream_lda.compiled.machine import prefetch
from stream_lda.model.counts import Array

N_SLOTS, BUCKET = 1 << 18, 8
# The columns, each a uint16. CHECK is a part of the key, and 0 in a free slot. CAPITALS is the
# share of the word's telling uses that had a capital, from 1 to ALWAYS, or 0 if it has had none.
CHECK, ARTICLES, LAST_ARTICLE, CAPITALS = range(4)
ALWAYS = 0xFFFF


def new_tally() -> Array:
    """Its last row stands for any key that it lacks, and stays 0."""
    return np.zeros((N_SLOTS + 1, 4), np.uint16)


@helper
def _bucket(key: np.uint64) -> int:
    return int(np.int64(key & np.uint64(N_SLOTS - BUCKET)))


@helper
def prefetch_bucket(tally: Array, key: np.uint64) -> None:
    prefetch(tally, _bucket(key), 0)
    prefetch(tally, _bucket(key) + BUCKET - 1, 0)


@helper
def slot_of(tally: Array, key: np.uint64, article: int) -> int:
    """The row for a key. Unless `article` is -1, the article of that number counts for it."""
    first, check = _bucket(key), np.uint16(key >> np.uint64(48) | np.uint64(1))
    slot = N_SLOTS
    for i in range(BUCKET):
        slot = first + i if tally[np.uint64(first + i), CHECK] == check else slot
    if article < 0:
        return slot
    if slot == N_SLOTS:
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
