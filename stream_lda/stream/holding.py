"""Keeps embargoed articles from the model until their release.

The model's position lists where each one is in Kafka, and nothing of what it says. At its release
the article is read again. Later records may move its embargo, lift it or retract it, so the list
is changed in the order of the minibatches, and an article is released only once the learner has
passed all that was sent before then. A backlog is therefore learned as it would have been live.
"""

import logging
from collections.abc import Callable

from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest

from stream_lda.model.position import HeldArticle
from stream_lda.store.scored import ArticleSummary
from stream_lda.stream.clients import KafkaUnavailable
from stream_lda.stream.minibatches import MIN_WEIGHT_LIMIT
from stream_lda.stream.parsing import Parser
from stream_lda.stream.reader import PartitionReader
from stream_lda.stream.records import RecordRange
from stream_lda.stream.rows import Rows

log = logging.getLogger(__name__)

MAX_HELD = 10_000
MAX_RELEASED = 256  # in one minibatch, as each may need a fetch
FETCH_ATTEMPTS = 5

Held = tuple[HeldArticle, ...]
"""In order of release."""


def after(held: Held, rows: Rows, now: float) -> Held:
    """What is held once these rows have been passed. A later record replaces an earlier one."""
    if not (held or any(rows.notes)):
        return held
    by_id = {one.id_digest: one for one in held}
    tombstones: dict[str, int] = {}  # by key: the last row that retracts what came under it
    row_of: dict[str, int] = {}  # by id
    for row, (article_id, note) in enumerate(zip(rows.ids, rows.notes, strict=True)):
        digest = _digest(article_id)
        by_id.pop(digest, None)
        if note and note.held_until is not None:
            partition, offset, _ = rows.places[row].tolist()
            by_id[digest] = HeldArticle(note.held_until, partition, offset, digest, note.record_key)
            row_of[digest] = row
        elif note and note.retracted and note.record_key:
            tombstones[note.record_key] = row
    kept = sorted(
        one
        for one in by_id.values()
        if tombstones.get(one.key_digest or "", -1) <= row_of.get(one.id_digest, -1)
    )
    while len(kept) > MAX_HELD and kept[-1].until > now:
        last = kept.pop()
        log.warning(
            "over %d articles are held; that at partition %d, offset %d will not be learned",
            *(MAX_HELD, last.partition, last.offset),
        )
    return tuple(kept)


def due(held: Held, reached: float, now: float) -> Held:
    """The next articles to release, when the records sent before `reached` have been passed."""
    # A feed whose records' times never advance must not fill the list.
    moment = now if len(held) > MAX_HELD // 2 else min(reached, now)
    return tuple(one for one in held[:MAX_RELEASED] if one.until <= moment)


def first_sent_at(rows: Rows) -> float:
    """The earliest time of the rows' records, in epoch seconds, or 0 if none has a time."""
    stamps = rows.places[:, 2]
    return float(stamps[stamps > 0].min()) / 1000 if stamps.any() else 0.0


def read_released(
    released: Held,
    reader: PartitionReader,
    parser: Parser,
    learnable: Callable[[ArticleSummary], bool],
) -> tuple[list[Rows], set[HeldArticle]]:
    """Read as many as fit in a minibatch. Returns their rows, and those that are dealt with.

    An article that Kafka has since deleted or replaced is dealt with, and has no row.
    """
    starts, parts, done, weight = reader.kafka_topic.starts(), [], set(), 0
    for one in sorted(released, key=lambda one: (one.partition, one.offset)):
        done.add(one)
        if not starts.get(one.partition, 0) <= one.offset < reader.positions.get(one.partition, 0):
            continue
        records = _read_again(reader, parser, one)
        if [_digest(article.id) for article in records.articles] != [one.id_digest]:
            continue
        (article,), ((_, offset, _),) = records.articles, records.places
        if offset == one.offset and (article.held_until or 0) <= one.until:
            records.articles[0] = replace(article, held_until=None)  # nobody shares this range
            parts.append(Rows.of(records, learnable).to_learn())
            if (weight := weight + int(parts[-1].weights.sum())) >= MIN_WEIGHT_LIMIT:
                break
    return parts, done


def _read_again(reader: PartitionReader, parser: Parser, one: HeldArticle) -> RecordRange:
    for _ in range(FETCH_ATTEMPTS):
        if records := reader.read_again(parser, one.partition, one.offset):
            return records
    raise KafkaUnavailable(f"Kafka does not send partition {one.partition}, offset {one.offset}")


def _digest(article_id: str) -> str:
    return xxh3_64_hexdigest(article_id.encode())
