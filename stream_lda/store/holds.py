"""Articles that wait in Redis for their release.

A hold has the article's word counts and opening, and is scored by the model of its release.
"""

from collections.abc import Mapping
from itertools import chain
from typing import NamedTuple

import msgspec
import numpy as np

from stream_lda.store.connection import Database
from stream_lda.store.layout import CALL_ARTICLES, CALL_BYTES
from stream_lda.store.scored import ArticleSummary, Place
from stream_lda.text import Bags
from stream_lda.text.number_hashes import N_NUMBER_HASHES

MAX_HELD_BYTES = 128 << 20  # for all holds together


class Hold(msgspec.Struct, frozen=True):
    """Redis stores this as MessagePack, so a new field needs a default."""

    article: ArticleSummary
    place: Place
    handled: bool  # whether its release may have happened before, and been lost
    keys: bytes
    counts: bytes
    number_hashes: bytes
    is_text: bool
    foreign: bool
    marked_keys: bytes
    opening: str = ""
    passages: bytes = b""

    @staticmethod
    def encode(article: ArticleSummary, place: Place, handled: bool, bag: Bags) -> bytes:
        keys, counts = bag.keys.astype("<u8").tobytes(), bag.counts.astype("<f4").tobytes()
        numbers = bag.number_hashes.astype("<u4").tobytes()
        flags = bool(bag.is_text[0]), bool(bag.foreign[0])
        marked = np.intersect1d(bag.marked_keys, bag.keys).astype("<u8").tobytes()
        text = bag.openings[0], bag.passages[0]
        hold = Hold(article, place, handled, keys, counts, numbers, *flags, marked, *text)
        return msgspec.msgpack.encode(hold)

    @staticmethod
    def decode(content: bytes) -> Hold:
        return msgspec.msgpack.decode(content, type=Hold)

    @property
    def bag(self) -> Bags:
        """The word counts, which can be scored but not spelled."""
        keys = np.frombuffer(self.keys, "<u8").astype(np.uint64)
        # A hold that was stored without the Bloom filter of its numbers gets an empty one.
        numbers = self.number_hashes.ljust(4 * N_NUMBER_HASHES, b"\0")
        return Bags(
            indptr=np.array([0, len(keys)], np.int64),
            keys=keys,
            counts=np.frombuffer(self.counts, "<f4").astype(np.float32),
            is_text=np.array([self.is_text]),
            truncated=np.array([False]),
            foreign=np.array([self.foreign]),
            number_hashes=np.frombuffer(numbers, "<u4").astype(np.uint32)[None],
            tokens={},
            lexicons=(),
            marked_keys=np.frombuffer(self.marked_keys, "<u8").astype(np.uint64),
            openings=np.array([self.opening], object),
            passages=np.array([self.passages], object),
        )


class EndedHold(NamedTuple):
    id: str
    ended_at: float
    content: bytes  # an encoded Hold


def count_holds(db: Database) -> tuple[int, float | None]:
    """How many articles are held, and when the first hold ends."""
    count, first = db.run("due_holds")
    return count, float(first) if first else None


def ended_holds(
    db: Database, source: str, moment: float, ends: Mapping[int, int]
) -> list[EndedHold] | None:
    """The first few holds that had ended at `moment`, when the partitions had these `ends`.

    None if the scorers have not reached them: an unread record may move or cancel an embargo.
    """
    limits = db.keys.progress(source), CALL_ARTICLES, CALL_BYTES
    count, _, *found = db.run("due_holds", moment, *limits, *chain.from_iterable(ends.items()))
    if not found:
        return None if count else []
    return [EndedHold(id_.decode(), float(at), content) for id_, at, content in found[0]]


def drop_hold(db: Database, hold: EndedHold) -> bool:
    """Give up a hold that cannot be released. Returns False if it is there no longer."""
    return bool(db.run("drop_hold", hold.id, hold.content))
