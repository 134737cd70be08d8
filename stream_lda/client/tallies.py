"""What all readers have done with an article."""

from collections.abc import Sequence
from itertools import batched
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_lda.store.connection import Database

PANEL = 64
TALLY = np.dtype([("reads", ">u4"), ("shown", ">u4"), ("clicks", ">u4"), ("panel", ">u4", PANEL)])
"""The start of `lda:tally:<key>`, which lua/write_readers.lua writes. The article's id follows.

A click is a read by a reader who was also shown the article. The panel is a MinHash sample of its
readers: place `h % PANEL` holds the highest hash `h` of a reader's id, or 0. So two articles'
panels overlap about as their readers do.
"""


def read_tallies(db: Database, keys: Sequence[int]) -> tuple[NDArray[Any], list[str]]:
    """The tallies of the articles with these keys, and their ids. Both are empty for the unread."""
    size = TALLY.itemsize
    stored = [
        tally or bytes(size)
        for some in batched(keys, 500)
        for tally in db.call("MGET", *map(db.keys.tally, some))
    ]
    tallies = np.frombuffer(b"".join(tally[:size] for tally in stored), TALLY)
    return tallies, [tally[size:].decode() for tally in stored]
