"""Infers the vectors of parsed records, and sets aside those that the model fails on."""

from collections.abc import Sequence

import numpy as np

from stream_lda.model import TopicModel
from stream_lda.store.publisher import Refusal
from stream_lda.store.scored import ArticleSummary, Place, ScoredBatch
from stream_lda.stream.merging import time_order
from stream_lda.stream.parsing import failing_rows
from stream_lda.stream.records import RecordRange
from stream_lda.text import Bags


def scored(
    model: TopicModel, articles: Sequence[ArticleSummary], bags: Bags, places: Sequence[Place]
) -> ScoredBatch:
    scores = model.score(bags)
    if not np.isfinite(scores.vectors).all():
        raise FloatingPointError("a vector is not finite")
    return ScoredBatch(articles, scores, places=places, bags=bags)


def unscorable(model: TopicModel, bags: Bags) -> list[Refusal]:
    """The rows that the model fails on. Raises if it fails on any text."""
    scored(model, (), model.tokenizer.bags(["news"]), ())
    return failing_rows(len(bags), lambda row: scored(model, (), bags.take([row]), ()))


def score(model: TopicModel, ranges: list[RecordRange]) -> tuple[list[RecordRange], ScoredBatch]:
    """Score the ranges. They come back with any article that cannot be scored as a reject."""
    try:
        return ranges, _score(model, ranges)
    except Exception:
        ranges = [records.without(unscorable(model, records.bags)) for records in ranges]
        return ranges, _score(model, ranges)


def _score(model: TopicModel, ranges: Sequence[RecordRange]) -> ScoredBatch:
    articles = [article for records in ranges for article in records.articles]
    places = [place for records in ranges for place in records.places]
    bags = Bags.concatenate([records.bags for records in ranges])
    if len(ranges) > 1:
        order = time_order(ranges)
        articles, places = [articles[row] for row in order], [places[row] for row in order]
        bags = bags.take(order)
    return scored(model, articles, bags, places)
