"""Applies the records of the reads topic to profiles. Those that are early wait in Redis."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import batched, groupby

import msgspec

from stream_lda.articles.reads import ReadRecord
from stream_lda.client import StoredModel, TopicStore
from stream_lda.client.features import story_subject, topic_subject
from stream_lda.client.profile import Read
from stream_lda.client.readers import Action, reader_digest
from stream_lda.clock import Clock, Timer
from stream_lda.operations.serve.metrics import ServeMetrics

WAIT_SECONDS = 3600  # how much later than a read its article may reach Kafka
MAX_WAITING = 100_000
PAGE = 1000
CACHE_SECONDS, MAX_CACHED = 30.0, 50_000
_DIGEST = len(reader_digest(""))


class Logged(msgspec.Struct, array_like=True, gc=False):
    record: ReadRecord
    sent_at: float
    place: tuple[str, int] | None = None  # as in Action

    @property
    def at(self) -> float:
        at = self.record.at
        return min(at, self.sent_at) if isinstance(at, float) else self.sent_at


class Recorder:
    """`scored_until` gives a time before which every article in Kafka has been scored."""

    def __init__(
        self,
        store: TopicStore,
        scored_until: Callable[[], float],
        metrics: ServeMetrics,
        clock: Clock,
    ) -> None:
        self._store, self._db, self._scored_until = store, store.db, scored_until
        self._metrics = metrics
        self._reads: dict[str, Read] = {}  # by article id, as of `_version` of the model
        self._version = "", 0
        self._cache_timer = Timer(clock, CACHE_SECONDS)
        self._cursor = b"-"  # how far the waiting records have been tried again

    @property
    def is_full(self) -> bool:
        return bool(self._db.call("ZCARD", self._db.keys.reads_waiting) >= MAX_WAITING)

    def record(self, model: StoredModel, batch: Sequence[Logged]) -> None:
        for is_forget, run in groupby(batch, lambda logged: logged.record.type == "forget"):
            if is_forget:
                for logged in run:
                    self._store.readers.forget(str(logged.record.reader), logged.at)
                    self._count("counted", 1)
                continue
            early = self._apply(model, list(run), WAIT_SECONDS)
            for some in batched(early, PAGE):
                members = [part for logged in some for part in (0, _member(logged))]
                self._db.call("ZADD", self._db.keys.reads_waiting, *members)
            self._count("waiting", len(early))

    def retry(self, model: StoredModel) -> bool:
        """Try a page of the waiting records again. Returns whether there are more pages."""
        key = self._db.keys.reads_waiting
        members = self._db.call("ZRANGEBYLEX", key, self._cursor, "+", "LIMIT", 0, PAGE)
        if members:
            waiting = [msgspec.json.decode(member[_DIGEST:], type=Logged) for member in members]
            # A flood of reads of pages that are no articles must not hold the others up.
            early = set(map(id, self._apply(model, waiting, 0 if self.is_full else WAIT_SECONDS)))
            pairs = zip(members, waiting, strict=True)
            if done := [member for member, logged in pairs if id(logged) not in early]:
                self._db.call("ZREM", key, *done)
        self._cursor = b"(" + members[-1] if len(members) == PAGE else b"-"
        return self._cursor != b"-"

    def _apply(self, model: StoredModel, batch: list[Logged], patience: float) -> list[Logged]:
        """Returns the records whose articles may yet come."""
        hopeless = self._scored_until() - patience  # before the articles are looked for
        reads = self._look_up(model, {str(x.record.article) for x in batch if x.record.article})
        actions, early, unknown = [], [], 0
        for logged in batch:
            record = logged.record
            if record.article is None or record.article in reads or record.type == "shown":
                actions.append(self._action(model, logged))
            elif logged.sent_at < hopeless:
                unknown += 1
            else:
                early.append(logged)
        halves: tuple[list[Action], ...] = [], []  # one is worked on while Redis has the other
        for action in filter(None, actions):
            halves[hash(action.reader) % 2].append(action)
        with ThreadPoolExecutor(2) as pool:
            apply = partial(self._store.readers.apply, model, reads=reads)
            counted = sum(pool.map(apply, filter(None, halves)))
        self._count("counted", counted)
        self._count("ignored", len(actions) - counted)
        self._count("unknown_article", unknown)
        return early

    def _action(self, model: StoredModel, logged: Logged) -> Action | None:
        record, subject = logged.record, 0
        assert record.type != "forget"
        if record.type in ("follow", "mute"):
            if record.topic is not None:
                if not _still_means(model, record.topic, record):
                    return None
                subject = topic_subject(model, record.topic)
            elif record.story is not None:
                subject = story_subject(str(record.story))
            else:
                subject = self._reads[str(record.article)].story
        reader, article = str(record.reader), str(record.article)
        return Action(reader, record.type, logged.at, article, subject, record.undo, logged.place)

    def _count(self, fate: str, records: int) -> None:
        self._metrics.reads.labels(fate).inc(records)

    def _look_up(self, model: StoredModel, ids: set[str]) -> dict[str, Read]:
        version = model.model_id, model.version
        if self._cache_timer.due or version != self._version or len(self._reads) > MAX_CACHED:
            self._reads, self._version = {}, version
            self._cache_timer.start()
        if missing := [name for name in ids if name not in self._reads]:
            self._reads |= {a.id: Read.of(a) for a in self._store.articles(missing) if a}
        return self._reads


def _still_means(model: StoredModel, topic: int, record: ReadRecord) -> bool:
    """Whether a topic is what it was for the record, which a rebuild may read months later."""
    is_here = record.model_id == model.model_id and topic < model.n_topics
    return is_here and model.since_versions[topic] <= record.model_version


def _member(logged: Logged) -> bytes:
    """It starts with the reader's digest, so that `forget` can remove their records as a range."""
    return reader_digest(str(logged.record.reader)).encode() + msgspec.json.encode(logged)
