"""Batches of articles scored afresh, from Kafka or from anywhere else."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice

from stream_lda.articles import Article, Decoder
from stream_lda.model import TopicModel
from stream_lda.settings import Settings
from stream_lda.store.publisher import Batch
from stream_lda.stream.chunk import Parser, tokenize
from stream_lda.stream.reader import Reader
from stream_lda.stream.rejects import RejectGuard
from stream_lda.stream.scorer import score
from stream_lda.stream.topic import KafkaTopic
from stream_lda.text import fingerprints

BATCH_ARTICLES = 1024


def from_kafka(
    model: TopicModel, settings: Settings, since: float | None = None
) -> Iterator[tuple[Batch, int]]:
    """What the topic holds now, each batch with its number of rejects. No group is involved."""
    parser = Parser(Decoder(settings.feed), model.tokenizer)
    guard = RejectGuard(settings.daemon.max_rejected_share)
    with closing(KafkaTopic(settings.kafka)) as topic, closing(Reader(topic)) as reader:
        ends = topic.look().ends
        reader.seek(dict.fromkeys(ends) if since is None else topic.offsets_at(since))
        while unread := reader.behind(ends):
            if chunks := reader.read(parser, unread):
                guard.watch(chunks)
                yield score(model, chunks), sum(len(chunk.rejects) for chunk in chunks)
            else:
                topic.look()  # raises if the silence is Kafka's


def from_articles(model: TopicModel, articles: Iterable[Article]) -> Iterator[Batch]:
    remaining = iter(articles)
    while batch := list(islice(remaining, BATCH_ARTICLES)):
        bags = tokenize(batch, model.tokenizer)
        yield Batch(batch, model.score(bags), fingerprints(bags))
