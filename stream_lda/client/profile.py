"""What is known of one reader, and the two strings in which Redis keeps it."""

import functools
import os
import struct
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from stream_lda.client.features import SLOTS, Features, Hashes
from stream_lda.client.records import StoredArticle, StoredModel
from stream_lda.store.layout import FLOAT, Floats

MAX_READS, MAX_SHOWN, MAX_CHOICES = 512, 100, 100  # with these, a reader takes under 6 KB
TASTE_FORMAT = 1
TASTE = np.dtype(
    [
        ("revision", "V7"),  # drawn anew for each write
        ("format", "u1"),
        ("time", "<f8"),  # as of which the counts stand
        ("reads", FLOAT),
        ("reads_with_words", FLOAT),
        ("fingerprints", "<u2", SLOTS),
        ("counts", "<f2", SLOTS),
        ("shown", "<u4", MAX_SHOWN),  # keys of articles, the latest last, after any zeros
        ("choices", "<u4", MAX_CHOICES),  # subjects, plus 1 if muted, likewise
    ]
)
"""The start of `lda:taste:<id>`. The keys of the articles read follow it, the latest last."""
_KEY = struct.Struct("<I")
_SLOT_BITS = np.arange(SLOTS, dtype=np.uint32) << 16


@functools.cache
def _topics_type(n_topics: int, id_length: int) -> np.dtype[np.void]:
    counts, model_id = ("counts", FLOAT, n_topics), ("model_id", f"S{id_length}")
    return np.dtype([("time", "<f8"), ("version", "<i8"), counts, model_id])


def topics_type(model: StoredModel) -> np.dtype[np.void]:
    """The layout of `lda:reader:<id>`: counts as of `time`, in the topics of `version`."""
    return _topics_type(model.n_topics, len(model.model_id.encode()))


class Read(NamedTuple):
    """What a read of one article adds to any profile."""

    original: str
    key: int
    story: int
    vector: Floats
    slots: NDArray[np.intp]
    fingerprints: NDArray[np.uint16]
    counts: Floats
    has_words: bool

    @classmethod
    def of(cls, article: StoredArticle) -> Self:
        described = Features.of(article)
        features, counts = described.counts()
        order = np.argsort(counts, kind="stable")  # of two for one slot, the last is written
        slots, prints = (features[order] >> 16).astype(np.intp), features[order].astype(np.uint16)
        has_words = bool(len(described.words))
        return cls(
            article.original,
            described.key,
            described.story,
            article.vector,
            slots,
            prints,
            counts[order],
            has_words,
        )


class Taste(NamedTuple):
    """A reader's counts, as they have faded by now."""

    topics: Floats
    features: Hashes
    counts: Floats
    reads: float
    reads_with_words: float


class Profile:
    """A reader as of `now`. Without stored strings, a new one."""

    def __init__(
        self,
        model: StoredModel,
        now: float,
        half_life: float,
        topics: bytes | None = None,
        taste: bytes | None = None,
    ) -> None:
        self._model, self._now, self._half_life = model, now, half_life
        if topics:
            (stored,) = np.frombuffer(topics, topics_type(model))
            self.topics = model.current(stored["counts"], stored["version"])
            self.topics *= self._faded(float(stored["time"]))
        else:
            self.topics = np.zeros(model.n_topics, FLOAT)
        self.revision = taste[:8] if taste else b""
        self._fixed = bytearray(taste[: TASTE.itemsize] if taste else TASTE.itemsize)
        self._reads = taste[TASTE.itemsize :] if taste else b""
        self._taste = np.frombuffer(self._fixed, TASTE)[0]
        # Half-precision counts would lose a small fading to rounding, so it is saved up.
        if now - (since := float(self._taste["time"])) > half_life / 8 or not taste:
            for name in ("reads", "reads_with_words", "counts"):
                self._taste[name] *= np.float32(self._faded(since))
            self._taste["time"] = now

    @property
    def reads(self) -> Hashes:
        return np.frombuffer(self._reads, "<u4")

    @property
    def shown(self) -> Hashes:
        shown: Hashes = self._taste["shown"]
        return shown

    @property
    def choices(self) -> Hashes:
        choices: Hashes = self._taste["choices"]
        return choices

    def taste(self) -> Taste:
        """With one feature for each slot, in order."""
        stored, faded = self._taste, self._faded(float(self._taste["time"]))
        counts = stored["counts"].astype(FLOAT) * faded
        reads = faded * float(stored["reads"]), faded * float(stored["reads_with_words"])
        return Taste(self.topics, _SLOT_BITS | stored["fingerprints"], counts, *reads)

    def has_read(self, key: int) -> bool:
        return _KEY.pack(key) in self._reads

    def was_shown(self, key: int) -> bool:
        return _KEY.pack(key) in self.shown.tobytes()

    def list_read(self, key: int) -> int | None:
        """Add an article to those read. Returns the key of one that had to make room."""
        self._reads += _KEY.pack(key)
        if len(self._reads) <= MAX_READS * _KEY.size:
            return None
        oldest, self._reads = int(self.reads[0]), self._reads[_KEY.size :]
        return oldest

    def learn(self, read: Read, at: float) -> None:
        """Count a read. A feature takes its slot from a lighter one, and wears a heavier down.

        That is Misra and Gries's way to keep the frequent items of a stream in fixed room.
        """
        taste, weight = self._taste, self._faded(at)
        self.topics += weight * read.vector
        weight /= self._faded(float(taste["time"]))
        taste["reads"] += weight
        taste["reads_with_words"] += weight * read.has_words
        prints, counts = taste["fingerprints"], taste["counts"]
        holder, held = prints[read.slots], counts[read.slots].astype(FLOAT)
        added = weight * read.counts
        wins = added >= 0.999 * held  # a tie, give or take rounding, goes to the newcomer
        contested = np.where(wins, added, held - added)
        counts[read.slots] = np.where(holder == read.fingerprints, held + added, contested)
        prints[read.slots] = np.where(wins, read.fingerprints, holder)

    def show(self, key: int) -> None:
        shown = self.shown
        shown[:-1], shown[-1] = shown[1:], key

    def choose(self, subject: int, muted: bool, undo: bool) -> None:
        """Follow or mute a subject, or stop doing so. When full, stories make room first."""
        choice = subject | muted
        dropped = {0, choice} if undo else {0, subject, subject | 1}
        kept = [old for old in self.choices.tolist() if old not in dropped]
        if not undo:
            if len(kept) == MAX_CHOICES:
                kept.remove(min(kept, key=lambda old: old & 2))
            kept.append(choice)
        self.choices[:] = [0] * (MAX_CHOICES - len(kept)) + kept

    def stored(self) -> tuple[bytes, bytes]:
        """The two strings for Redis."""
        head = struct.pack("<dq", self._now, self._model.version)
        topics = head + self.topics.astype(FLOAT).tobytes() + self._model.model_id.encode()
        return topics, os.urandom(7) + bytes([TASTE_FORMAT]) + self._fixed[8:] + self._reads

    def _faded(self, since: float) -> float:
        return float(2.0 ** (min(since - self._now, 0) / self._half_life))
