"""Seeded topics: those that editors ask for by a name and a few words."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from stream_lda.model import constants
from stream_lda.model.counts import Array, Counts
from stream_lda.model.intake.vocabulary import Vocabulary
from stream_lda.model.lda.initialization import seed_membership
from stream_lda.model.lda.streaming import StreamingLDA
from stream_lda.model.lda.table import Anchor
from stream_lda.model.slots.replacement import TopicReplacement, removal_costs
from stream_lda.model.storage.state import Amount, Count, State, StateReader
from stream_lda.text import Tokenizer, word_keys

_SEED_SHARE = 0.3  # of a topic's probability, at a `seed_confidence` of 1


class Seeding:
    """Gives each seeded topic a slot, holds it to its words, and starts it from real articles.

    Attributes
    ----------
    slots : dict of name to topic
    seeds : dict of name to dict of seed to ndarray
        Each seed's word keys: as it stands, for articles that come as tokens, and tokenized.
    """

    def __init__(self, tokenizer: Tokenizer, vocabulary: Vocabulary) -> None:
        self._tokenizer, self._vocabulary = tokenizer, vocabulary
        self.slots: dict[str, int] = {}
        self.seeds: dict[str, dict[str, Array]] = {}
        self._confidence = 0.0
        self._started_from: dict[str, float] = {}  # by name, in articles

    def configure(
        self, lda: StreamingLDA, seeds: Mapping[str, Sequence[str]], confidence: float,
        protected: Collection[int],
    ) -> list[int]:  # fmt: skip
        """Find a slot for each new name, and return the slots whose topics had to go."""
        self._confidence = confidence
        self.seeds = {
            name: {seed: word_keys([seed, *self._tokenizer.words(seed)]) for seed in words}
            for name, words in seeds.items()
        }
        self.slots = {name: slot for name, slot in self.slots.items() if name in seeds}
        self._started_from = {name: self._started_from.get(name, 0.0) for name in seeds}
        if not lda.n_samples_seen_:
            self.slots = {name: slot for slot, name in enumerate(seeds)}
        replaced = []
        for name in (name for name in seeds if name not in self.slots):
            slot = self._topic_about(lda, name)
            if slot is None:
                costs = removal_costs(lda, protected)
                costs[list(self.slots.values())] = np.nan  # a named topic goes before a seeded one
                slot = int(np.argsort(costs, kind="stable")[0])
                lda.replace_topic(slot, [], [], 0)
                replaced.append(slot)
            else:
                self._started_from[name] = constants.SEED_ARTICLES
            self.slots[name] = slot
        return replaced

    @property
    def keys(self) -> Array:
        """The keys of every seed word."""
        keys = (keys for seeds in self.seeds.values() for keys in seeds.values())
        return np.concatenate([np.empty(0, np.uint64), *keys])

    def anchors(self) -> list[Anchor]:
        """What holds the seeded topics to their words, under today's vocabulary."""
        share = _SEED_SHARE * self._confidence
        return [Anchor(k, self._columns(name), share) for name, k in self.slots.items() if share]

    def after_restart(self, articles: Counts) -> None:
        """The estimator has started all topics, the seeded ones too, from these articles."""
        for name in self.slots:
            self._started_from[name] = float(seed_membership(articles, self._columns(name)).sum())

    def start_topics(
        self, lda: StreamingLDA, replacement: TopicReplacement, recent: Counts
    ) -> None:
        """Start seeded topics from the first articles in which their words are frequent."""
        for name, slot in self.slots.items():
            if not self._confidence or self._started_from[name] >= constants.SEED_ARTICLES:
                continue
            weights = seed_membership(recent, self._columns(name))
            if weights.sum() <= self._started_from[name]:
                continue
            self._started_from[name] = float(weights.sum())
            words, articles = recent.renumbered()
            counts = articles.matrix(len(words)).T @ weights / recent.n_articles
            words, counts = words[counts > 0], counts[counts > 0]
            replacement.start_topic(lda, slot, words, counts, weights.mean())

    def unmatched(self) -> dict[str, str]:
        """The seeds that have no effect, each with the reason."""
        return {
            seed: "it has not occurred" if len(keys) > 1 else "the tokenizer drops it"
            for seeds in self.seeds.values()
            for seed, keys in seeds.items()
            if (self._vocabulary.columns(keys) < 0).all()
        }

    def _topic_about(self, lda: StreamingLDA, name: str) -> int | None:
        """An unseeded topic that already has most of these seeds among its first ten words."""
        columns = self._columns(name)
        hits = np.isin(lda.top_words(10), columns).sum(axis=1)
        hits[list(self.slots.values())] = 0
        return int(hits.argmax()) if 2 * hits.max() > len(columns) else None

    def _columns(self, name: str) -> Array:
        columns = np.unique(self._vocabulary.columns(np.concatenate([*self.seeds[name].values()])))
        return columns[columns >= 0]

    def get_state(self) -> State:
        return {"slots": self.slots, "started_from": self._started_from}

    def set_state(self, state: StateReader, n_topics: int) -> None:
        """Call `configure` next."""
        self.slots = dict(state.value("slots", dict[str, Count]))
        self._started_from = dict(state.value("started_from", dict[str, Amount]))
        state.require(all(slot < n_topics for slot in self.slots.values()), "slots")
