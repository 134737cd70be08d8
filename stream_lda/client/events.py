"""Reads the event stream as a member of a Redis consumer group."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, cast

from stream_lda.client.delivered import Delivered, digest
from stream_lda.client.records import Fields, StoredModel, parse_top, read_model
from stream_lda.store.connection import Database
from stream_lda.store.sentinel import Copies

BATCH = 32
ABANDONED_SECONDS = 300  # after this, another consumer takes over an unacknowledged event
PASS_OVER, HAND_OUT_AS_NEW = 0, 2  # verdicts of lua/take_event.lua

EventType = Literal["new", "update", "delete", "topic_replaced", "story_rising", "gap"]


@dataclass(frozen=True)
class Event:
    type: EventType
    id: str = ""
    """The article's or the story's id, or the topic's number."""
    key: str = ""
    """The same for the same cause: use it as the idempotency key of a push."""
    top: list[tuple[int, float]] = field(default_factory=list)
    coverage: float | None = None
    published_at: float | None = None
    model_id: str = ""
    model_version: int = 0
    duplicate_of: str | None = None
    missed: int | None = None
    """In a `gap`, how many events were trimmed unread; None if Redis has lost the count too."""
    story: str | None = None


class EventReader:
    """Iterate to get each event once. Not thread-safe: make one for each consumer.

    An event is acknowledged when the next is asked for, or by `ack`, so one that was in hand at a
    crash comes again. Left out are events whose key the group has had, and `new` and `update`
    events of articles that are gone by now. An outage is waited out for as long as `timeout`.
    """

    def __init__(
        self, db: Database, group: str, consumer: str, from_start: bool, timeout: float | None
    ) -> None:
        self._db = db.waiting(math.inf if timeout is None else timeout)
        self._group = group
        self._consumer = consumer
        self._timeout = timeout
        self._in_hand: tuple[bytes, str] | None = None  # entry id and key
        db.run("join_group", group, "0" if from_start else "$", copies=Copies.LINKED)
        self._delivered = Delivered(self._db, group, consumer)
        self._delivered.refresh()

    def __iter__(self) -> Iterator[Event]:
        idle_since = time.monotonic()
        while True:
            self._delivered.refresh()
            reply = self._db.run(
                "read_events", self._group, self._consumer, BATCH, ABANDONED_SECONDS * 1000
            )
            if not reply:  # Redis was flushed
                self._db.run("join_group", self._group, "0")
                yield Event("gap")
                continue
            missed, newest, entries = reply
            yield from self._deliver(missed, [entry for entry in entries if entry])
            if entries:
                idle_since = time.monotonic()
                continue
            wait = self._db.timeout / 2
            if self._timeout is not None:
                wait = min(wait, idle_since + self._timeout - time.monotonic())
                if wait <= 0:
                    return
            block = max(1, round(wait * 1000))
            self._db.call(
                "XREAD", "COUNT", 1, "BLOCK", block, "STREAMS", self._db.keys.events, newest
            )

    def ack(self) -> None:
        """Mark the event in hand as dealt with. Call this before breaking out of the loop."""
        if self._in_hand:
            self._delivered.acknowledge(*self._in_hand)
            self._in_hand = None

    def _deliver(self, missed: int, entries: list[tuple[bytes, list[bytes]]]) -> Iterator[Event]:
        if trimmed := [entry_id for entry_id, flat in entries if not flat]:
            self._db.call("XACK", self._db.keys.events, self._group, *trimmed)
        if missed or trimmed:
            yield Event("gap", missed=missed + len(trimmed))
        model = read_model(self._db) if entries else None
        for entry_id, flat in entries:
            if flat:
                stored = _parse(dict(zip(flat[::2], flat[1::2], strict=True)), model)
                if event := self._take(entry_id, stored):
                    self._in_hand = entry_id, event.key
                    yield event
                    self.ack()

    def _take(self, entry_id: bytes, event: Event) -> Event | None:
        """The event to hand out, if any. No failover will then give it to another consumer.

        An event whose article is missing does not count as delivered: Redis may have lost the
        article, and the event then comes again with it.
        """
        known = int(event.key in self._delivered)
        about = entry_id, event.type, event.id, digest(event.key), known
        copies = None if known else Copies.LINKED
        verdict = self._db.run("take_event", self._group, self._consumer, *about, copies=copies)
        if verdict == HAND_OUT_AS_NEW and (key := f"new:{event.id}") not in self._delivered:
            return replace(event, type="new", key=key)
        return None if verdict == PASS_OVER else event


def _parse(stored: Fields, model: StoredModel | None) -> Event:
    text = {name.decode(): value.decode() for name, value in stored.items()}
    version = int(text["model_version"])
    if model and "top" in text:
        model.check(f"the event {text['key']!r}", stored[b"model_id"])
    return Event(
        type=cast(EventType, text["type"]),
        id=text["id"],
        key=text["key"],
        top=parse_top(stored.get(b"top", b"[]"), version, model),
        coverage=float(text["coverage"]) if "coverage" in text else None,
        published_at=float(text["published_at"]) if "published_at" in text else None,
        model_id=text["model_id"],
        model_version=version,
        duplicate_of=text.get("duplicate_of"),
        story=text.get("story"),
    )
