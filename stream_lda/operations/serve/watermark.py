"""How far into the past a Kafka topic has been dealt with, by all of its consumers together."""

from collections.abc import Callable

from stream_lda.clock import Clock, Timer
from stream_lda.stream.checkpoint import Offsets
from stream_lda.stream.kafka_topic import KafkaTopic

LOOK_SECONDS = 1.0


class Watermark:
    """`progress` gives the offsets that Redis has reached. Not thread-safe."""

    def __init__(self, topic: KafkaTopic, progress: Callable[[], Offsets], clock: Clock) -> None:
        self._topic, self._progress, self._clock = topic, progress, clock
        self._reached: tuple[float, Offsets] = 0.0, {}  # a time, and the topic's ends at that time
        self._next: tuple[float, Offsets] | None = None
        self._timer = Timer(clock, LOOK_SECONDS)

    def time(self) -> float:
        """A time before which all records are dealt with. It falls to 0 if Redis loses them."""
        if self._next is None and self._timer.due:
            now, ends = self._clock.time(), self._topic.refresh().ends
            starts = self._topic.starts()
            self._next = now, {p: end for p, end in ends.items() if end > starts[p]}
            self._timer.start()
        progress = self._progress()
        if self._next and _covers(progress, self._next[1]):
            self._reached, self._next = self._next, None
        return self._reached[0] if _covers(progress, self._reached[1]) else 0.0


def _covers(progress: Offsets, ends: Offsets) -> bool:
    return all(progress.get(partition, 0) >= end for partition, end in ends.items())
