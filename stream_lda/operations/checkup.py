"""Tests the settings, servers and files that the daemon needs, without changing anything."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import islice
from typing import Literal, NamedTuple

from kafka.errors import KafkaError

from stream_lda.articles import Decoder, format_time
from stream_lda.errors import StreamLDAError
from stream_lda.model import TopicModel
from stream_lda.settings import Settings
from stream_lda.store.connection import Database
from stream_lda.store.eviction import refuse_eviction
from stream_lda.store.registry import Registry
from stream_lda.store.server import server_info
from stream_lda.store.snapshot_choice import choose_snapshot
from stream_lda.store.state_dir import StateDir
from stream_lda.stream.clients import client_options
from stream_lda.stream.kafka_topic import KafkaTopic
from stream_lda.stream.learner import stored_offsets
from stream_lda.stream.parsing import Parser
from stream_lda.stream.reader import latest_ranges
from stream_lda.stream.records import RecordRange
from stream_lda.stream.transactions import describe_wait
from stream_lda.text import get_tokenizer

SAMPLED_PARTITIONS = 4
SHOWN = 3

Level = Literal["ok", "warning", "FAILED"]
Findings = Iterator[tuple[Level, str]]


class Finding(NamedTuple):
    level: Level
    subject: str
    text: str


class Checkup:
    """Yields findings when iterated. If one check fails, the others are still tried."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._kafka_topic = KafkaTopic(settings.kafka)
        self._model: TopicModel | None = None

    def __iter__(self) -> Iterator[Finding]:
        parts: dict[str, Callable[[], Findings]] = {
            "settings": self._check_settings,
            "state": self._check_state,
            "redis": self._check_redis,
            "model": self._check_model,
            "kafka": self._check_kafka,
            "records": self._check_records,
        }
        with closing(self._kafka_topic):
            for subject, check in parts.items():
                try:
                    yield from (Finding(level, subject, text) for level, text in check())
                except (StreamLDAError, KafkaError) as error:
                    yield Finding("FAILED", subject, str(error))

    def _check_settings(self) -> Findings:
        client_options(self._settings.kafka)
        Decoder(self._settings.feed)
        get_tokenizer(self._settings.text)
        yield "ok", "valid"

    def _check_state(self) -> Findings:
        if self._settings.daemon.role == "scorer":
            yield "ok", "a scorer needs no disk"
            return
        state = StateDir(self._settings.daemon.state_dir)
        path = state.path.absolute()
        nearest = next(place for place in (path, *path.parents) if os.path.lexists(place))
        if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
            raise StreamLDAError(f"{nearest} is not a directory that this user may write to")
        snapshots, free = state.snapshots(), shutil.disk_usage(nearest).free
        roomy = free > (2 * snapshots[0].path.stat().st_size if snapshots else 100e6)
        text = f"{path}: {len(snapshots)} snapshots, {free / 1e9:.1f} GB free"
        yield "ok" if roomy else "warning", text
        self._model = state.load()

    def _check_redis(self) -> Findings:
        with Database.from_settings(self._settings.redis) as db:
            registry = Registry(db)
            owner, info = registry.owner(), server_info(db)
            use = f"belongs to model {owner}" if owner else "is unused"
            yield "ok", f"{db.address}, version {info.version}; the prefix {db.keys.prefix} {use}"
            refuse_eviction(db)
            policy = f"the eviction policy is {info.eviction_policy or 'not disclosed'}"
            if info.eviction_policy == "noeviction":
                yield "ok", policy
            else:
                harm = "at maxmemory, any but noeviction drops vectors or the model unannounced"
                yield "warning", f"{policy}; {harm}"
            if info.max_memory and (info.used_memory or 0) > 0.9 * info.max_memory:
                yield "warning", f"{info.used_memory:,} of {info.max_memory:,} bytes are in use"
            if self._model:
                registry.check_owner(self._model.model_id)
            self._model, _, damage = choose_snapshot(registry.load_model, lambda: self._model)
            if damage:
                yield "warning", str(damage)

    def _check_model(self) -> Findings:
        settings = self._settings
        model = self._model or TopicModel.from_settings(settings.model, settings.text)
        if self._model:
            learned = f"{model.n_topics} topics, {model.articles_learned:,} articles learned"
            yield "ok", f"{model.model_id}, version {model.version}: {learned}"
            model.reconfigure(settings.model, settings.text)
            for word, reason in model.unmatched_seeds().items():
                yield "warning", f"the seed word {word!r} has no effect: {reason}"
        else:
            yield "ok", f"none yet; the first needs {model.articles_to_start:,} articles"

    def _check_kafka(self) -> Findings:
        settings, kafka_topic = self._settings.kafka, self._kafka_topic
        ends, starts, commits = (
            kafka_topic.refresh().ends,
            kafka_topic.starts(),
            kafka_topic.commits(),
        )
        held = sum(ends.values()) - sum(starts.values())
        yield "ok", f"{settings.topic} has {len(ends)} partitions, and up to {held:,} records"
        done = {
            p: max(start, commits[p].offset if p in commits else 0) for p, start in starts.items()
        }
        yield (
            "ok",
            f"the group {settings.group} is {sum(ends.values()) - sum(done.values()):,} behind",
        )
        for partition, waiting in kafka_topic.awaiting_transaction().items():
            yield "warning", describe_wait(partition, waiting)
        if self._model:
            stored_offsets(self._model, kafka_topic.extent)
        if settings.dead_letter_topic:
            other = settings.model_copy(update={"topic": settings.dead_letter_topic})
            with closing(KafkaTopic(other)) as dead_letters:
                dead_letters.refresh()
            yield "ok", f"rejected records go to {other.topic}"

    def _check_records(self) -> Findings:
        if not self._kafka_topic.extent.ends:
            return
        decoder = Decoder(self._settings.feed)
        ranges = self._latest_ranges(decoder)
        rejects = [reject for records in ranges for reject in records.rejects]
        accepted = sum(len(records.articles) for records in ranges)
        for text in islice((text for records in ranges for text in _previews(records)), SHOWN):
            yield "ok", text
        if summary := decoder.survey.summary():
            yield "ok", summary
        for problem in decoder.survey.problems():
            yield "FAILED" if problem.misreads else "warning", problem.text
        for reject in rejects[-SHOWN:]:
            yield "warning", f"rejected at {reject}"
        if bad_dates := sum(records.bad_dates for records in ranges):
            yield "warning", f"{bad_dates} have a date that cannot be read: see feed.date_format"
        if rejects and not accepted:
            yield "FAILED", f"the latest {len(rejects)} are all rejected: see the [feed] mapping"
        elif accepted:
            yield "ok", f"{accepted} of the latest {accepted + len(rejects)} are articles"
        else:
            yield "warning", "the topic holds none to preview"

    def _latest_ranges(self, decoder: Decoder) -> list[RecordRange]:
        settings, kafka_topic = self._settings, self._kafka_topic
        tokenizer = self._model.tokenizer if self._model else get_tokenizer(settings.text)
        parser = Parser(decoder, tokenizer)
        ends, starts = kafka_topic.extent.ends, kafka_topic.starts()
        filled = [p for p in ends if ends[p] > starts[p]][:SAMPLED_PARTITIONS]
        return latest_ranges(kafka_topic, parser, {p: ends[p] for p in filled})


def _previews(records: RecordRange) -> Iterator[str]:
    """A line for each article that shows how it was read, the latest first."""
    for row in reversed(range(len(records.articles))):
        article, keys = records.articles[row], records.bags.take([row]).keys
        when = format_time(article.published_at) if article.published_at else "no time"
        words = f"{len(keys)} distinct words: {' '.join(records.bags.spell(keys[:12]))}"
        content = "a retraction" if article.retracted else f"title {article.title[:80]!r}, {words}"
        fields = "".join(f", {name} {text[:80]!r}" for name, text in article.fields.items())
        yield f"id {article.id!r}, {when}{fields}, {content}"
