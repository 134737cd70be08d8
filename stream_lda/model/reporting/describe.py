"""Topics as people read them."""

from collections.abc import Sequence
from typing import NamedTuple

from stream_lda.model.intake.intake import Intake
from stream_lda.model.lda.streaming import StreamingLDA
from stream_lda.model.phrases.labels import Labels
from stream_lda.model.reporting.marks import find_filler, find_twins
from stream_lda.model.reporting.relevance import relevant_top_words
from stream_lda.model.slots.slots import TopicSlots

_CANDIDATES = 4  # probable words considered for each one shown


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
    phrases: Sequence[str] = ()  # the name is made of the first three, unless an editor gave one
    defining_words: Sequence[str] = ()  # of a named topic: an article must have one of them
    hidden: bool = False
    twin: int | None = None  # a larger topic that has much the same words
    filler: bool = False  # whether it is general words, which many articles have a little of


def describe(
    lda: StreamingLDA, slots: TopicSlots, labels: Labels, intake: Intake, n_words: int
) -> list[Topic]:
    """Describe every topic. One that has no label yet is named after its first words."""
    seeding, statistics, topics = slots.seeding, lda.topic_statistics(), []
    seeds = {slot: list(seeding.seeds[name]) for name, slot in seeding.slots.items()}
    twins, is_filler = find_twins(lda), find_filler(lda, intake.recent)
    vocabulary = intake.vocabulary.words
    # A name comes from as many candidates whatever `n_words` is.
    for_names = [] if all(labels.phrases) else relevant_top_words(lda, _CANDIDATES * 10)
    for topic, ranked in enumerate(relevant_top_words(lda, _CANDIDATES * max(n_words, 10))):
        shown = [vocabulary[column] for column in ranked.columns] or seeds.get(topic, [])
        weights = ranked.probabilities.tolist() or [0.0] * len(shown)
        phrases = labels.phrases[topic]
        name = slots.name(topic) or labels.name(topic)
        if not phrases:
            first = for_names[topic].columns[:10]
            phrases = [vocabulary[column] for column in first] or seeds.get(topic, [])
        topics.append(
            Topic(
                id=topic,
                name=name or " ".join(phrases[:3]) or f"topic {topic}",
                words=shown[:n_words],
                weights=weights[:n_words],
                share=float(statistics.mean_vector[topic]),
                since_version=int(slots.since_versions[topic]),
                since_time=float(slots.since_times[topic]) or None,
                seeded=topic in seeds,
                named=topic in slots.names,
                phrases=list(phrases),
                defining_words=list(slots.defining_words.get(topic, ())),
                hidden=topic in slots.hidden,
                twin=twins[topic],
                filler=bool(is_filler[topic]),
            )
        )
    return topics
