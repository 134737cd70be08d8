"""Text in, topic vectors out: the model that the daemon, the commands and Python users share."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self
from uuid import uuid4

import msgspec
import numpy as np
from joblib import cpu_count
from msgspec.structs import replace
from pydantic import ValidationError

from stream_lda.errors import SettingsError, SnapshotError, StreamLDAError
from stream_lda.files import write_atomically
from stream_lda.model import constants, quality
from stream_lda.model.counts import Array
from stream_lda.model.documents import Documents, document_batches
from stream_lda.model.editors import Editors
from stream_lda.model.intake.duplicates import REMEMBERED_TEXTS
from stream_lda.model.lda.collapsed import articles_for_start
from stream_lda.model.lda.inference import normalised
from stream_lda.model.minibatch import Update, heldout, learn_minibatch, relearn_reservoir
from stream_lda.model.parts import ModelParts
from stream_lda.model.position import StreamPosition
from stream_lda.model.quality import Heldout
from stream_lda.model.reporting.describe import Topic, describe
from stream_lda.model.reporting.history import Convergence, History
from stream_lda.model.scoring import Scores, score
from stream_lda.model.slots.slots import TopicSlots
from stream_lda.model.storage import snapshot
from stream_lda.model.storage.state import Count, State, StateReader, check_finite
from stream_lda.model.stored_settings import updated_settings
from stream_lda.settings import ModelSettings, TextSettings
from stream_lda.settings.section import validated
from stream_lda.text import Bags, Tokenizer

log = logging.getLogger(__name__)

MAX_NAME = 100
_TRANSFORM_BATCH = 4096  # articles tokenized at once
_ModelId = Annotated[str, msgspec.Meta(pattern="^[0-9A-Za-z_-]{1,64}$")]


class TopicModel:
    """Learns topics from a stream of articles. `options` are any `[model]` or `[text]` settings.

    It tokenizes articles, keeps the vocabulary, and hands each minibatch to one call of
    `OnlineLDA.partial_fit`.

    Methods that only read may run in several threads at once; one that changes the model must
    run alone. Results do not depend on `n_jobs`, the number of threads, and they repeat: a
    `random_state` of None is 0.

    Attributes
    ----------
    model_id : str
        Drawn when the model is made. Vectors compare only within one `model_id`.
    version : int
        Rises with every change.
    position : StreamPosition
        How far into its Kafka topic the daemon has brought it.
    """

    def __init__(
        self, n_topics: int = 100, random_state: int | None = None, **options: Any
    ) -> None:
        text = {name: options.pop(name) for name in TextSettings.model_fields if name in options}
        options |= {"n_topics": n_topics, "random_state": random_state or 0}
        self.model_id = uuid4().hex[:16]
        self.version = 0
        self.position = StreamPosition()
        self._parts = ModelParts(
            validated(ModelSettings, options), validated(TextSettings, text), Editors()
        )
        self._descriptions: dict[int, list[Topic]] = {}  # by their number of words
        self._coherence: float | None = None
        self.n_jobs = -1

    @classmethod
    def from_settings(cls, model: ModelSettings, text: TextSettings) -> Self:
        return cls(**model.model_dump(), **text.model_dump())

    # Learning

    def partial_fit(self, documents: Documents) -> Self:
        """Learn from more texts, lists or counts of tokens, articles as dicts, or a DataFrame."""
        for batch in document_batches(documents, self.settings.batch_size, to_learn=True):
            self.learn(self.tokenizer.bags(batch.documents), batch.ids, batch.times)
        return self

    def learn(
        self,
        bags: Bags,
        ids: Sequence[str] | None = None,
        times: Sequence[float | None] | None = None,
        *,
        relearn: bool = True,
    ) -> Update:
        """Learn tokenized articles, in minibatches of `settings.batch_size`.

        Edits, which are known by their `ids`, and near-duplicates are left out. The articles'
        `times`, in epoch seconds, keep a fast feed from forgetting its topics within hours.

        A young model then learns some earlier articles again. A caller with no time to spare passes
        `relearn=False`, and may call `relearn` later.
        """
        seconds = np.full(len(bags), np.nan) if times is None else np.array(times, float)
        if len(seconds) != len(bags) or (ids is not None and len(ids) != len(bags)):
            raise ValueError("there must be one id and one time for each article")
        total, size = Update(0, 0, 0, []), self.settings.batch_size
        for start in range(0, len(bags), size):
            part = slice(start, start + size)
            batch = bags if len(bags) <= size else bags.take(part)
            own_ids = None if ids is None else ids[part]
            update = learn_minibatch(self._parts, batch, own_ids, seconds[part])
            if update.learned:
                self._changed(update.replaced)
            if relearn:
                update = update._replace(replaced=sorted({*update.replaced, *self.relearn()}))
            total = Update(*(a + b for a, b in zip(total, update, strict=True)))  # type: ignore[operator]
        return total

    def relearn(self) -> list[int]:
        """While the model is young, learn some articles again if enough new ones have come.

        Returns the topics that were replaced.
        """
        if not self._parts.relearning.is_due(self._parts.lda):
            return []
        self._changed(replaced := relearn_reservoir(self._parts))
        return replaced

    # Settings, and editors' choices

    def reconfigure(self, model: ModelSettings, text: TextSettings) -> None:
        """Take on the settings that the user gave; the rest stay as they were stored."""
        self._reconfigure(
            updated_settings("model", self.settings, model),
            updated_settings("text", self.text, text),
            self.editors,
        )

    def rename(self, topic: int, name: str) -> None:
        """Name a topic, which holds it to its present subject. An empty name undoes that."""
        slots = self._slots_with(topic)
        if len(name) > MAX_NAME:
            raise SettingsError(f"a topic's name may have at most {MAX_NAME} characters")
        if slots.names.get(topic, "") != name:
            slots.rename(topic, name)
            slots.define(self._parts.lda, self._parts.labels.phrases)
            self._changed([])

    def hide(self, topic: int, hidden: bool = True) -> None:
        """Keep a topic out of pages and recommendations. It stays in the vectors."""
        if (topic in (slots := self._slots_with(topic)).hidden) != hidden:
            slots.hidden ^= {topic}
            self._changed([])

    def seed(self, name: str, words: Sequence[str]) -> None:
        """Ask for a topic by a name and a few words. With no words, withdraw that request."""
        seeds = self.editors.seeds | {name: tuple(words)}
        if not words and name in self.settings.seeds:
            raise SettingsError(f"the seed {name!r} is in model.seeds: remove it there")
        editors = replace(self.editors, seeds={key: own for key, own in seeds.items() if own})
        self._reconfigure(self.settings, self.text, editors)

    def set_stop_word(self, word: str, stopped: bool = True) -> None:
        """Drop a word or a phrase from now on, and forget it. Or keep one that has been dropped."""
        if not (word := " ".join(word.lower().split())):
            raise SettingsError("a stop word cannot be empty")
        editors = replace(self.editors, stop_words=self.editors.stop_words | {word: stopped})
        self._reconfigure(self.settings, self.text, editors)

    def _reconfigure(self, settings: ModelSettings, text: TextSettings, editors: Editors) -> None:
        if (settings, text, editors) != (self.settings, self.text, self.editors):
            self._parts, replaced = self._parts.reconfigured(settings, text, editors)
            self._changed(replaced)

    def _slots_with(self, topic: int) -> TopicSlots:
        if not 0 <= topic < self.n_topics:
            raise SettingsError(
                f"there is no topic {topic}: they run from 0 to {self.n_topics - 1}"
            )
        return self._parts.slots

    def _changed(self, replaced: list[int]) -> None:
        self.version += 1
        self._parts.slots.mark_replaced(replaced, self.version)
        self._parts.labels.update(self._parts.lda, replaced, self.articles_learned)
        self._descriptions, self._coherence = {}, None

    # Scoring

    def transform(self, documents: Documents) -> Array:
        """Each document's topic vector: (n_documents, n_topics) float32; each row sums to 1."""
        batches = document_batches(documents, _TRANSFORM_BATCH, to_learn=False)
        bags = (self.tokenizer.bags(batch.documents, keywords=False) for batch in batches)
        parts = (self.score(part).vectors for part in bags)
        return np.concatenate([np.empty((0, self.n_topics), np.float32), *parts])

    def score(self, bags: Bags) -> Scores:
        """The vectors, terms and keywords of tokenized articles, and their known words."""
        self._require_topics()
        return score(self._parts, bags)

    def heldout(self, bags: Bags) -> Heldout:
        """How well half of each article's known words predict the other half."""
        self._require_topics()
        return heldout(self._parts, self._parts.boilerplate.remove(bags))

    def seen(self, bags: Bags, ids: Sequence[str] | None = None) -> Array:
        """Whether each article is one that was learned, or an edit or near-duplicate of one."""
        return self._parts.intake.duplicates.check(bags, ids, remember=np.zeros(len(bags), bool))

    def _require_topics(self) -> None:
        if not self._parts.lda.n_samples_seen_:
            raise StreamLDAError("the model has not learned from any article yet")

    # Describing

    @property
    def settings(self) -> ModelSettings:
        return self._parts.settings

    @property
    def text(self) -> TextSettings:
        return self._parts.text

    @property
    def editors(self) -> Editors:
        return self._parts.editors

    @property
    def tokenizer(self) -> Tokenizer:
        """Another one takes its place when the stop words change."""
        return self._parts.tokenizer

    @property
    def history(self) -> History:
        return self._parts.history

    @property
    def n_topics(self) -> int:
        return self.settings.n_topics

    @property
    def n_jobs(self) -> int:
        return self._n_jobs

    @n_jobs.setter
    def n_jobs(self, n_jobs: int) -> None:
        self._n_jobs = n_jobs if n_jobs > 0 else cpu_count()
        # scikit-learn's update would start processes, and not repeat.
        if self.settings.inference == "collapsed":
            self._parts.lda.n_jobs = self._n_jobs

    @property
    def articles_learned(self) -> int:
        return self._parts.intake.duplicates.n_articles

    @property
    def has_dates(self) -> bool:
        """Whether it has learned articles that came with a publication time."""
        return self._parts.intake.recent.time > 0

    @property
    def remembers_all(self) -> bool:
        """Whether `seen` still knows every article that was learned."""
        return self.articles_learned <= REMEMBERED_TEXTS

    @property
    def first_batch(self) -> int:
        """The number of articles that make good first topics."""
        return articles_for_start(self.n_topics)

    @property
    def articles_to_start(self) -> int:
        """The number that the daemon waits for before it publishes vectors."""
        return min(self.first_batch, constants.FIRST_ARTICLES)

    @property
    def vocabulary(self) -> list[str]:
        return list(self._parts.intake.vocabulary.words)

    @property
    def vocabulary_size(self) -> int:
        return len(self._parts.intake.vocabulary)

    @property
    def topic_word(self) -> Array:
        """p(word | topic), of shape (n_topics, vocabulary_size)."""
        return normalised(self._parts.lda.word_probabilities().T.astype(float, order="C"))

    def word_probabilities(self, keys: Array) -> Array:
        """p(word | topic) by word key: (len(keys), n_topics), with zeros for an unknown word."""
        columns = self._parts.intake.vocabulary.columns(keys)
        probabilities = self._parts.lda.word_probabilities(np.maximum(columns, 0))
        probabilities[columns < 0] = 0
        return probabilities

    @property
    def doc_topic_prior(self) -> Array:
        """Alpha, of shape (n_topics,)."""
        return np.full(self.n_topics, self._parts.lda.doc_topic_prior_)

    @property
    def mean_vector(self) -> Array:
        """The mean topic vector of the articles that the model remembers."""
        return self._parts.lda.topic_statistics().mean_vector.astype(np.float32)

    @property
    def since_versions(self) -> Array:
        """For each topic, the version at which its slot last changed its subject."""
        return self._parts.slots.since_versions

    @property
    def convergence(self) -> Convergence:
        return self.history.latest

    @property
    def topic_names(self) -> list[str]:
        """As editors gave them, or else a topic's first three phrases."""
        return [topic.name for topic in self.topics()]

    def topics(self, n_words: int = 10) -> list[Topic]:
        """Each topic's name, share, and `n_words` most relevant words."""
        if n_words not in self._descriptions:
            parts = self._parts
            described = describe(parts.lda, parts.slots, parts.labels, parts.intake, n_words)
            self._descriptions[n_words] = described
        return list(self._descriptions[n_words])

    def coherence(self) -> float:
        """The mean NPMI of each topic's first ten words in the latest articles; -1 to 1."""
        if self._coherence is None:
            recent, top = self._parts.intake.recent.counts(), self._parts.lda.top_words(10)
            self._coherence = quality.coherence(recent, self.vocabulary_size, top)
        return self._coherence

    def unmatched_seeds(self) -> dict[str, str]:
        """The seed words that have no effect so far, each with the reason."""
        return self._parts.slots.seeding.unmatched()

    # Storing

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(Path(path), self.to_bytes())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            return cls.from_bytes(snapshot.read(Path(path)))
        except SnapshotError as error:
            raise SnapshotError(f"cannot load {path}: {error}") from None

    def to_bytes(self) -> bytes:
        state = self._get_state()
        check_finite(state)
        return snapshot.pack(state)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        state = StateReader(snapshot.unpack(data))
        try:
            model = cls._from_state(state)
        except (ValidationError, SettingsError, UnicodeError, RecursionError) as error:
            raise SnapshotError(f"its contents are invalid: {error}") from None
        if state.value("tokenizer", str) != model.tokenizer.signature:
            log.warning(
                "spaCy now splits text otherwise than when this model was saved. Changed words "
                "count as new until they are learned; watch stream_lda_unknown_word_ratio."
            )
        return model

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_bytes, (self.to_bytes(),)

    def copy(self) -> Self:
        twin = self._from_state(StateReader(self._get_state()))
        twin.n_jobs = self.n_jobs
        return twin

    def _get_state(self) -> State:
        state = {
            "model_id": self.model_id,
            "version": self.version,
            "position": msgspec.to_builtins(self.position),
            "settings": self.settings.model_dump(),
            "text": self.text.model_dump(),
            "editors": msgspec.to_builtins(self.editors),
            "tokenizer": self.tokenizer.signature,
        }
        return state | self._parts.get_state()

    @classmethod
    def _from_state(cls, state: StateReader) -> Self:
        settings, text = (state.value(name, dict[str, Any]) for name in ("settings", "text"))
        model = cls.from_settings(ModelSettings(**settings), TextSettings(**text))
        model.model_id, model.version = (
            state.value("model_id", _ModelId),
            state.value("version", Count),
        )
        model.position = state.value("position", StreamPosition)
        if (editors := state.value("editors", Editors)) != model.editors:
            model._parts = ModelParts(model.settings, model.text, editors)
        model._parts.set_state(state)
        return model
