"""The figures that `evaluate` gives for one set of topics, whichever method found them."""

from typing import NamedTuple

import msgspec
import numpy as np

from stream_lda.analysis.coherence import MEASURES
from stream_lda.analysis.labels import Agreement, agreement
from stream_lda.analysis.windows import Texts
from stream_lda.analysis.yardstick import top_words
from stream_lda.model.counts import Array


class Candidate(NamedTuple):
    """A model, as far as it is judged."""

    name: str
    vocabulary: list[str]
    topic_word: Array  # (topics, vocabulary)
    vectors: Array  # of the judged articles
    perplexity: float | None  # None if its topics are not probabilities
    seconds: float | None  # processor time spent learning; None for a stored model

    def top(self) -> tuple[Array, list[list[str]]]:
        """Each topic's ten most probable words: their columns, and their spellings."""
        columns = top_words(self.topic_word)
        return columns, [[self.vocabulary[column] for column in row] for row in columns]


class ModelFigures(msgspec.Struct):
    name: str
    n_topics: int
    perplexity: float | None
    coherence: dict[str, float]
    diversity: float  # the share of distinct words among all topics' top words
    labels: Agreement | None
    seconds: float | None


class TopicFigures(msgspec.Struct):
    id: int
    name: str
    words: list[str]
    share: float  # of the judged articles
    coherence: dict[str, float]
    exclusivity: float  # the part of its top words' probability, over all topics, that it holds
    nearest: int
    distance: float  # Hellinger's, to the nearest: 0 for the same words, 1 for none in common


def model_figures(candidate: Candidate, texts: Texts, labels: Array) -> ModelFigures:
    columns, words = candidate.top()
    return ModelFigures(
        name=candidate.name,
        n_topics=len(words),
        perplexity=candidate.perplexity,
        coherence={name: float(measure(texts, words).mean()) for name, measure in MEASURES.items()},
        diversity=len(np.unique(columns)) / columns.size,
        labels=agreement(candidate.vectors, labels, mixes=candidate.perplexity is not None),
        seconds=candidate.seconds,
    )


def topic_figures(candidate: Candidate, texts: Texts, names: list[str]) -> list[TopicFigures]:
    """The rows of the candidate's `topic_word` must sum to 1."""
    topic_word, (columns, words) = candidate.topic_word, candidate.top()
    coherence = {name: measure(texts, words) for name, measure in MEASURES.items()}
    shares = candidate.vectors.mean(axis=0, dtype=float)
    overall = topic_word.sum(axis=0)[columns] + 1e-30
    exclusivity = (np.take_along_axis(topic_word, columns, axis=1) / overall).mean(axis=1)
    roots = np.sqrt(topic_word, dtype=np.float32)
    distances = np.sqrt(np.maximum(1 - roots @ roots.T, 0))
    np.fill_diagonal(distances, np.inf)
    return [
        TopicFigures(
            id=topic,
            name=name,
            words=words[topic],
            share=float(shares[topic]),
            coherence={measure: float(figures[topic]) for measure, figures in coherence.items()},
            exclusivity=float(exclusivity[topic]),
            nearest=int(distances[topic].argmin()),
            distance=float(distances[topic].min()),
        )
        for topic, name in enumerate(names)
    ]
