"""Scores articles again, from Kafka or from files."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import batched

from stream_lda.articles import Article, Decoder
from stream_lda.model import TopicModel
from stream_lda.settings import Settings
from stream_lda.store.scored import ScoredBatch
from stream_lda.stream.kafka_topic import KafkaTopic
from stream_lda.stream.parsing import Parser, tokenize
from stream_lda.stream.reader import PartitionReader
from stream_lda.stream.rejects import RejectGuard
from stream_lda.stream.scoring import score
from stream_lda.text import report_fingerprints

BATCH_ARTICLES = 1024


def from_kafka(
    model: TopicModel, settings: Settings, since: float | None = None
) -> Iterator[tuple[ScoredBatch, int]]:
    """Score what Kafka holds now, outside any group. Yields each batch and its reject count."""
    parser = Parser(Decoder(settings.feed), model.tokenizer)
    guard = RejectGuard.of(settings)
    kafka_topic = KafkaTopic(settings.kafka)
    with closing(kafka_topic), closing(PartitionReader(kafka_topic)) as reader:
        ends = kafka_topic.refresh().ends
        reader.seek(dict.fromkeys(ends) if since is None else kafka_topic.offsets_at(since))
        while unread := reader.behind(ends):
            if ranges := reader.read(parser, unread):
                ranges, batch = score(model, ranges)
                guard.watch(ranges)
                yield batch, sum(len(records.rejects) for records in ranges)
            else:
                kafka_topic.refresh()  # raises if nothing came because Kafka is down


def from_articles(model: TopicModel, articles: Iterable[Article]) -> Iterator[ScoredBatch]:
    for batch in batched(articles, BATCH_ARTICLES):
        summaries, bags = tokenize(batch, model.tokenizer)
        yield ScoredBatch(summaries, model.score(bags), report_fingerprints(bags))
