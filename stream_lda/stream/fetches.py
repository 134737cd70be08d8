"""What one fetch brought from one partition, kept compressed until it is asked for."""

from collections import deque
from collections.abc import Iterable, Iterator

from kafka import TopicPartition

from stream_lda.stream.batches import Batch, KafkaRecord, Unpacked, Unreadable

RECORD_BYTES = 1000  # what any record costs to hold, besides its content
HEADER_BYTES = 100


class Fetch:
    """The records of a partition from `position` up to `end`.

    `aborted` has the first offset and the producer of each aborted transaction that reaches into
    the batches. A fetch stops short of a damaged batch, so that the next starts with it. If it
    does start with one, it is `damaged` and covers only the offsets that are lost.
    """

    def __init__(
        self,
        source: TopicPartition,
        position: int,
        batches: Iterable[Batch],
        high_watermark: int,
        aborted: Iterable[tuple[int, int]] = (),
    ) -> None:
        self.position = self.end = position
        self.leader_epoch = -1
        self._partition = source.partition
        self._batches: deque[Batch] = deque()
        self._unpacking: Iterator[Unpacked] | None = None  # of the first of `_batches`
        sound, lost_until = _sound_run(batches, position, high_watermark)
        self.damaged = not sound and lost_until > position
        if sound:
            self.end, self.leader_epoch = sound[-1].end, sound[-1].leader_epoch
            self._batches.extend(_committed(sound, aborted))
        else:
            self.end = lost_until

    @property
    def is_open(self) -> bool:
        """Whether a batch is partly unpacked, which holds its decompressor's memory."""
        return self._unpacking is not None

    def close(self) -> None:
        """Free that memory. The next `take` decompresses the batch from its start again."""
        self._unpacking = None

    def take(
        self, room: int, max_record_bytes: int
    ) -> tuple[list[KafkaRecord], list[Unreadable], int]:
        """Unpack records, and move `position`, until they fill `room` bytes or run out.

        Returns the records, what could not be read, and the bytes that they filled.
        """
        records: list[KafkaRecord] = []
        unreadable, used = [], 0
        if self.damaged:
            unreadable.append(Unreadable.corrupt(self.position, self.end, "it is damaged"))
        while self._batches:
            batch = self._batches[0]
            if batch.end > self.position:
                if self._unpacking is None:
                    self._unpacking = batch.unpack(self._partition, max_record_bytes)
                for record, size in self._unpacking:
                    if isinstance(record, Unreadable):
                        if record.end <= self.position:
                            continue
                        unreadable.append(record._replace(offset=max(record.offset, self.position)))
                        self.position = record.end
                    elif self.position <= record.offset < self.end:
                        records.append(record)
                        self.position = record.offset + 1
                        used += HEADER_BYTES * len(record.headers)
                    else:
                        continue
                    used += RECORD_BYTES + size
                    if used >= room:
                        return records, unreadable, used
            self._batches.popleft()
            self._unpacking = None
        self.position = self.end
        return records, unreadable, used


def _sound_run(
    batches: Iterable[Batch], position: int, high_watermark: int
) -> tuple[list[Batch], int]:
    """The sound batches from `position` on, as far as the first damaged one.

    If damage comes first there are none, and the second result is the offset to go on from.
    """
    sound: list[Batch] = []
    lost_until = position
    for batch in batches:
        reached = sound[-1].end if sound else position
        misplaced = batch.start > max(reached, high_watermark)  # the checksum omits the offset
        if misplaced or not batch.intact:
            if sound:
                break
            if lost_until == position:
                lost_until = batch.end if position < batch.end <= high_watermark else position + 1
        elif batch.end > reached:
            if lost_until > position and not sound and batch.start > position:
                return [], batch.start
            sound.append(batch)
    return sound, lost_until


def _committed(batches: list[Batch], aborted: Iterable[tuple[int, int]]) -> Iterator[Batch]:
    """Leave out transaction markers, and the batches of aborted transactions."""
    upcoming, aborting = deque(sorted(aborted)), set()
    for batch in batches:
        while upcoming and upcoming[0][0] < batch.end:
            aborting.add(upcoming.popleft()[1])
        if batch.is_marker:
            if batch.producer in aborting and batch.aborts:
                aborting.remove(batch.producer)
        elif not (batch.in_transaction and batch.producer in aborting):
            yield batch
