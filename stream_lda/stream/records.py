"""Kafka's records once they are parsed: ranges of articles and rejects."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from stream_lda.store.publisher import Refusal
from stream_lda.store.scored import ArticleSummary, Place
from stream_lda.stream.batches import KafkaRecord
from stream_lda.text import Bags

FEW_RECORDS = 64  # handling a range costs about as much as handling this many of its records


class RejectedRecord(NamedTuple):
    record: KafkaRecord
    reason: str
    detail: str

    @classmethod
    def at(cls, place: Place, reason: str, detail: str) -> RejectedRecord:
        """A reject that is found once the record has been freed, and only its place is known."""
        return cls(KafkaRecord(*place), reason, detail)

    @property
    def place(self) -> Place:
        return self.record.partition, self.record.offset, self.record.timestamp

    def __str__(self) -> str:
        place = f"partition {self.record.partition}, offset {self.record.offset}"
        return f"{place}: {self.reason}: {self.detail}"


@dataclass(frozen=True, slots=True)
class RecordRange:
    """The parsed records of one partition, from offset `start` up to `end`.

    Offsets have gaps, so a range may cover many and hold nothing. Each article has its row in
    `places` and `bags`. The scorer and the learner share ranges, so neither may change one.
    """

    partition: int
    start: int
    end: int
    articles: list[ArticleSummary]
    places: list[Place]
    bags: Bags
    rejects: list[RejectedRecord]
    bad_date_offsets: list[int]
    leader_epoch: int = -1  # the log is known to have had these records in this epoch

    @property
    def bad_dates(self) -> int:
        return len(self.bad_date_offsets)

    def follows(self, other: RecordRange) -> bool:
        return (self.start, self.leader_epoch) == (other.end, other.leader_epoch)

    def since(self, offset: int) -> RecordRange:
        """The part of this range from `offset` on."""
        if offset <= self.start:
            return self
        first = bisect_left(self.places, (self.partition, offset))
        return replace(
            self,
            start=offset,
            articles=self.articles[first:],
            places=self.places[first:],
            bags=self.bags.take(slice(first, None)),
            rejects=[reject for reject in self.rejects if reject.record.offset >= offset],
            bad_date_offsets=[at for at in self.bad_date_offsets if at >= offset],
        )

    def before(self, offset: int) -> RecordRange:
        """The part of this range up to `offset`."""
        if offset >= self.end:
            return self
        rows = slice(bisect_left(self.places, (self.partition, offset)))
        return replace(
            self,
            end=offset,
            articles=self.articles[rows],
            places=self.places[rows],
            bags=self.bags.take(rows),
            rejects=[reject for reject in self.rejects if reject.record.offset < offset],
            bad_date_offsets=[at for at in self.bad_date_offsets if at < offset],
        )

    def without(self, refusals: Sequence[Refusal]) -> RecordRange:
        """This range, with the articles in some rows turned into rejects."""
        kept = sorted(set(range(len(self.articles))) - {refusal.row for refusal in refusals})
        rejects = [RejectedRecord.at(self.places[row], *cause) for row, *cause in refusals]
        return replace(
            self,
            articles=[self.articles[row] for row in kept],
            places=[self.places[row] for row in kept],
            bags=self.bags.take(kept),
            rejects=sorted(self.rejects + rejects, key=lambda reject: reject.record.offset),
        )


def coalesced(ranges: Iterable[RecordRange]) -> list[RecordRange]:
    """Join the short ranges that follow each other in a partition, as those of a live feed do."""
    runs: list[list[RecordRange]] = []
    open_runs: dict[int, list[RecordRange]] = {}
    for records in ranges:
        run, is_short = open_runs.pop(records.partition, []), len(records.articles) < FEW_RECORDS
        if not (run and is_short and records.follows(run[-1])):
            runs.append(run := [])
        run.append(records)
        if is_short:
            open_runs[records.partition] = run
    return list(map(_joined, runs))


def _joined(run: Sequence[RecordRange]) -> RecordRange:
    return replace(
        run[0],
        end=run[-1].end,
        articles=[article for records in run for article in records.articles],
        places=[place for records in run for place in records.places],
        bags=Bags.concatenate([records.bags for records in run]),
        rejects=[reject for records in run for reject in records.rejects],
        bad_date_offsets=[at for records in run for at in records.bad_date_offsets],
    )
