"""Topics as people read them."""

from typing import NamedTuple

import numpy as np

from stream_lda.model.lda.streaming import StreamingLDA
from stream_lda.model.slots.slots import TopicSlots

_CANDIDATES = 4  # probable words considered for each one shown
_RELEVANCE = 0.6  # lambda of Sievert and Shirley (2014): the weight of probability against lift


class Topic(NamedTuple):
    id: int
    name: str
    words: list[str]
    weights: list[float]
    share: float
    since_version: int  # vectors from before this version meant something else here
    since_time: float | None  # in article time; None for one of the first topics
    seeded: bool
    named: bool


def describe(
    lda: StreamingLDA, slots: TopicSlots, vocabulary: list[str], n_words: int
) -> list[Topic]:
    """Describe every topic. Words are ranked by relevance, or "said" would lead half of them."""
    seeding, statistics, topics = slots.seeding, lda.topic_statistics(), []
    seeds = {slot: list(seeding.seeds[name]) for name, slot in seeding.slots.items()}
    for topic, columns in enumerate(lda.top_words(_CANDIDATES * max(n_words, 10))):
        everywhere = lda.word_probabilities(columns)
        own, overall = everywhere[:, topic], (everywhere * statistics.masses).sum(axis=1)
        order = np.argsort(np.log(overall) * (1 - _RELEVANCE) - np.log(own), kind="stable")
        # Leave out words that the topic has from its prior alone.
        learned = lda.word_counts(columns)[:, topic] > 1e-3 * own * statistics.masses[topic]
        order = order[learned[order]]
        shown = [vocabulary[column] for column in columns[order]] or seeds.get(topic, [])
        weights = own[order].tolist() or [0.0] * len(shown)
        topics.append(
            Topic(
                id=topic,
                name=slots.name(topic) or " ".join(shown[:3]) or f"topic {topic}",
                words=shown[:n_words],
                weights=weights[:n_words],
                share=float(statistics.mean_vector[topic]),
                since_version=int(slots.since_versions[topic]),
                since_time=float(slots.since_times[topic]) or None,
                seeded=topic in seeds,
                named=topic in slots.names,
            )
        )
    return topics
