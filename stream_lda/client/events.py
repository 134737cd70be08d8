"""Reads the event stream as a member of a Redis consumer group."""

import time
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, cast

from stream_lda.client.records import Fields, StoredModel, parse_top, read_model
from stream_lda.store.connection import Database

BATCH = 32
ABANDONED_SECONDS = 300  # after this, another consumer takes over an unacknowledged event
REMEMBERED_KEYS = 20_000

EventType = Literal["new", "update", "delete", "topic_replaced", "gap"]


@dataclass(frozen=True)
class Event:
    type: EventType
    id: str = ""
    """The article's id, or the topic's number."""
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


class EventReader:
    """Iterate to get each event at least once. Not thread-safe: make one for each consumer.

    An event is acknowledged when the next is asked for, or by `ack`, so one that was in hand at a
    crash comes again. `new` and `update` events of articles that are gone by now are left out.
    """

    def __init__(
        self, db: Database, group: str, consumer: str, from_start: bool, timeout: float | None
    ) -> None:
        self._db = db
        self._group = group
        self._consumer = consumer
        self._timeout = timeout
        self._in_hand: tuple[bytes, str] | None = None  # entry id and key
        self._seen: OrderedDict[str, None] = OrderedDict()
        db.run("join_group", group, "0" if from_start else "$")

    def __iter__(self) -> Iterator[Event]:
        idle_since = time.monotonic()
        while True:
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
            entry_id, key = self._in_hand
            self._seen[key] = None
            if len(self._seen) > REMEMBERED_KEYS:
                self._seen.popitem(last=False)
            self._db.call("XACK", self._db.keys.events, self._group, entry_id)
            self._in_hand = None

    def _deliver(self, missed: int, entries: list[tuple[bytes, list[bytes]]]) -> Iterator[Event]:
        if trimmed := [entry_id for entry_id, flat in entries if not flat]:
            self._db.call("XACK", self._db.keys.events, self._group, *trimmed)
        if missed or trimmed:
            yield Event("gap", missed=missed + len(trimmed))
        model = read_model(self._db) if entries else None
        for entry_id, flat in entries:
            if flat:
                event = _parse(dict(zip(flat[::2], flat[1::2], strict=True)), model)
                self._in_hand = entry_id, event.key
                if event.key not in self._seen and not self._withdrawn(event):
                    yield event
                self.ack()

    def _withdrawn(self, event: Event) -> bool:
        if event.type not in ("new", "update"):
            return False
        return self._db.call("HGET", self._db.keys.article(event.id), "words") in (None, b"0")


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
    )
