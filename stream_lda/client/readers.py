"""Reads and updates readers' profiles in Redis."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import batched
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np
from xxhash import xxh3_128_hexdigest

from stream_lda.client.features import hashed
from stream_lda.client.profile import MAX_READS, TASTE, Profile, Read, topics_type
from stream_lda.client.records import StoredModel
from stream_lda.store.connection import Database
from stream_lda.store.sentinel import Copies

MAX_READER_LENGTH = 512
KEEP_HALF_LIVES = 8  # a profile that has faded this long without a read is deleted
CALL_ACTIONS = 100

ActionType = Literal["read", "shown", "follow", "mute"]


class Action(NamedTuple):
    reader: str
    type: ActionType
    at: float
    article: str = ""
    subject: int = 0  # what is followed or muted
    undo: bool = False
    place: tuple[str, int] | None = None  # the partition and offset of its record in Kafka


class _Stored(NamedTuple):
    profile: Profile
    forgotten: bytes  # when the reader was last forgotten, if there is a reads topic
    shown_until: dict[str, int]  # by partition, the offset after the last `shown` record applied


def reader_id(reader: object) -> str:
    if not isinstance(reader, str | int | np.integer):  # None would pool all anonymous readers
        raise TypeError(f"a reader's id is a string, not {type(reader).__name__}")
    if not 0 < len(text := str(reader)) <= MAX_READER_LENGTH:
        raise ValueError(f"a reader's id has 1 to {MAX_READER_LENGTH} characters")
    return text


def reader_digest(reader: str) -> str:
    """Stands for a reader in what must outlast `forget`."""
    return xxh3_128_hexdigest(reader.encode())


class Readers:
    """Any number of threads and processes may update profiles at once."""

    def __init__(self, db: Database, half_life: float) -> None:
        self._db = db
        self.half_life = half_life
        self.keep_seconds = max(1, round(KEEP_HALF_LIVES * half_life))

    def profile(self, model: StoredModel, reader: str) -> Profile:
        return self._load(model, [reader])[0].profile

    def apply(
        self, model: StoredModel, actions: Sequence[Action], reads: Mapping[str, Read]
    ) -> int:
        """Returns how many actions counted. `reads` has every article that is read, by id.

        What a reader did before being forgotten does not count. Nor does a repeated read, or a
        `shown` record that Kafka delivers again.
        """
        counted = 0
        for some in batched(sorted(actions, key=lambda action: action.reader), CALL_ACTIONS):
            pending: dict[str, list[Action]] = defaultdict(list)
            for action in some:
                pending[action.reader].append(action)
            while pending:
                loaded = zip(pending.values(), self._load(model, list(pending)), strict=True)
                edits = [_edit(own, stored, reads) for own, stored in loaded]
                arguments = [part for _, edit in edits for part in edit]
                written = self._db.run(
                    "write_readers", self.keep_seconds, *arguments, copies=Copies.PROMOTABLE
                )
                for reader, (count, _), done in zip(list(pending), edits, written, strict=True):
                    if done:
                        counted += count
                        del pending[reader]
        return counted

    def forget(self, reader: str, logged_at: float | None = None) -> bool:
        """`logged_at` is the time of the record that asks for it, if it is from the reads topic."""
        arguments = reader, reader_digest(reader), hashed(reader), TASTE.itemsize
        at = time.time() if logged_at is None else logged_at
        origin = "call" if logged_at is None else "log"
        return bool(self._db.run("forget", *arguments, at, origin, copies=Copies.PROMOTABLE))

    def _load(self, model: StoredModel, readers: list[str]) -> list[_Stored]:
        owners = [part for reader in readers for part in (reader, reader_digest(reader))]
        found, now = self._db.run("get_readers", MAX_READS, *owners), time.time()
        loaded, model_id_at = [], topics_type(model).itemsize - len(model.model_id.encode())
        for reader, stored in zip(readers, found, strict=True):
            topics, taste, forgotten, offsets, old_reads = stored
            if topics:
                model.check(f"the profile of reader {reader!r}", topics[model_id_at:])
            profile = Profile(model, now, self.half_life, topics, taste)
            for name in old_reads:
                profile.list_read(hashed(name.decode()))
            loaded.append(_Stored(profile, forgotten, msgspec.json.decode(offsets or b"{}")))
        return loaded


def _edit(
    actions: list[Action], stored: _Stored, reads: Mapping[str, Read]
) -> tuple[int, list[Any]]:
    """Carry out one reader's actions. Returns how many counted, and their part of the write."""
    profile, reader, counted = stored.profile, actions[0].reader, 0
    tallies: list[Any] = []
    learned, shown_until = False, dict(stored.shown_until)
    for action in actions:
        if stored.forgotten and action.at < float(stored.forgotten):
            continue
        if action.type == "shown" and action.place:
            partition, offset = action.place
            if offset < shown_until.get(partition, 0):
                continue
            shown_until[partition] = offset + 1
        if action.type in ("follow", "mute"):
            profile.choose(action.subject, action.type == "mute", action.undo)
        else:
            read = reads.get(action.article)
            key = hashed(name := read.original if read else action.article)
            was_read, was_shown = profile.has_read(key), profile.was_shown(key)
            if action.type == "shown":
                profile.show(key)
                counters = [] if was_shown else ["shown", "clicks"] if was_read else ["shown"]
            elif was_read:
                continue
            else:
                profile.learn(reads[action.article], action.at)
                counters = ["reads", "clicks"] if was_shown else ["reads"]
                if oldest := profile.list_read(key):
                    tallies += "leave", oldest, ""
            tallies += [part for counter in counters for part in (counter, key, name)]
        counted += 1
        learned |= action.type != "shown"
    topics, taste = profile.stored() if counted else (b"", b"")
    owner = reader, reader_digest(reader), hashed(reader)
    expected = profile.revision + stored.forgotten
    offsets = msgspec.json.encode(shown_until) if shown_until != stored.shown_until else b""
    strings = topics if learned else b"", taste, offsets
    return counted, [*owner, expected, *strings, len(tallies), *tallies]
