"""Publishes held articles when their time has come. Every scorer tries, and Redis lets one."""

import logging

from stream_lda.clock import Clock, Timer
from stream_lda.model import TopicModel
from stream_lda.monitor.metrics import Metrics
from stream_lda.store.connection import Database
from stream_lda.store.holds import EndedHold, Hold, count_holds, drop_hold, ended_holds
from stream_lda.store.publisher import Published, Publisher
from stream_lda.store.scored import ScoredBatch
from stream_lda.stream.checkpoint import Offsets
from stream_lda.stream.kafka_topic import KafkaTopic
from stream_lda.stream.parsing import failing_rows
from stream_lda.stream.scoring import scored, unscorable
from stream_lda.text import Bags

log = logging.getLogger(__name__)

LOOK_SECONDS = 0.25  # between looks at the holds


class Releaser:
    """Releases a hold once the scorers have read all that Kafka had when it ended.

    Until then an unread record may move the embargo, or retract the article.
    """

    def __init__(
        self, db: Database, kafka_topic: KafkaTopic, metrics: Metrics, clock: Clock
    ) -> None:
        self._db, self._kafka_topic, self._metrics, self._clock = db, kafka_topic, metrics, clock
        self._timer = Timer(clock, LOOK_SECONDS)
        self._awaited: tuple[float, Offsets] | None = None  # a moment, and Kafka's ends just after

    def reset(self) -> None:
        """Forget the offsets that are awaited, which a truncated log may never reach."""
        self._awaited = None

    def step(self, model: TopicModel, publisher: Publisher) -> bool:
        """Release what is due. Returns whether it has looked, and found nothing that must wait."""
        if not self._timer.due:
            return False
        self._timer.start()
        now = self._clock.time()
        count, first = count_holds(self._db)
        self._metrics.articles_held.set(count)
        self._metrics.release_delay.set(0 if first is None else max(0, now - first))
        if first is None or first > now:
            self._awaited = None
            return True
        if self._awaited is None or self._awaited[0] < first:
            ends, starts = self._kafka_topic.refresh().ends, self._kafka_topic.starts()
            self._awaited = now, {p: end for p, end in ends.items() if end > starts.get(p, 0)}
        while ended := ended_holds(self._db, publisher.source, *self._awaited):
            if not self._release(model, publisher, ended):
                return False  # another scorer is at work on them
        return ended is not None

    def _release(self, model: TopicModel, publisher: Publisher, ended: list[EndedHold]) -> bool:
        """Returns whether any of these holds was released or dropped by this call."""
        try:
            ended.sort(key=lambda hold: (hold.ended_at, Hold.decode(hold.content).place))
            batch, handled = _scored(model, ended)
        except Exception:
            unscorable(model, Bags.concatenate([]))  # raises if the fault is the model's
            published = Published()
            published.refused = failing_rows(len(ended), lambda row: _scored(model, [ended[row]]))
        else:
            published = publisher.release(model, batch, [hold.ended_at for hold in ended], handled)
        for row, _, detail in published.refused:
            if drop_hold(self._db, ended[row]):
                log.error("dropped the held article %r: %s", ended[row].id, detail)
                published.fates["dropped"] += 1
        self._metrics.count_published(published)
        return bool(published.fates)


def _scored(model: TopicModel, ended: list[EndedHold]) -> tuple[ScoredBatch, list[bool]]:
    holds = [Hold.decode(hold.content) for hold in ended]
    articles, places = [hold.article for hold in holds], [hold.place for hold in holds]
    bags = Bags.concatenate([hold.bag for hold in holds])
    return scored(model, articles, bags, places), [hold.handled for hold in holds]
