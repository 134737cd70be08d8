"""Judge a stored model, or one learned on the spot, beside baselines if they are wanted."""

import time
from collections.abc import Callable, Iterator

import msgspec
import numpy as np

from stream_lda.analysis.baselines import BASELINES
from stream_lda.analysis.corpus import Corpus, describe_split
from stream_lda.analysis.measures import (
    Candidate,
    ModelFigures,
    TopicFigures,
    model_figures,
    topic_figures,
)
from stream_lda.analysis.windows import Texts
from stream_lda.analysis.yardstick import Yardstick
from stream_lda.errors import StreamLDAError
from stream_lda.model import Heldout, TopicModel

OURS = "stream-lda"


class Evaluation(ModelFigures):
    """The judged model's figures, and what they were taken on."""

    stored: bool
    held_out: bool | None  # whether all judged articles were new to it; None if it cannot tell
    notes: list[str]  # what was done, in words
    articles_learned: int
    articles_judged: int
    words_judged: float
    unigram_perplexity: float
    topics: list[TopicFigures]
    baselines: list[ModelFigures]


class Evaluator:
    """`texts` are the words that coherence is counted in. `on_stage` hears what is being done."""

    def __init__(
        self, corpus: Corpus, texts: Texts, on_stage: Callable[[str], object] = lambda _: None
    ) -> None:
        self._corpus, self._texts, self._on_stage = corpus, texts, on_stage

    def new(self, model: TopicModel, baselines: bool = False) -> Evaluation:
        """Teach an untaught model the earlier articles, and judge it on the later ones."""
        learned, judged = self._corpus.split()
        yardstick = Yardstick(learned.bags, judged.bags)
        seconds = self._teach(model, learned)
        heldout = yardstick.judge(model)
        notes = [f"A new model {describe_split(learned, judged)}."]
        if len(learned) < model.first_batch:
            notes.append(f"{model.n_topics} topics want at least {model.first_batch:,} articles.")
        result = self._report(model, judged, heldout, notes, seconds)
        if baselines:
            result.baselines += self._baselines(model, learned, judged, yardstick)
        return result

    def stored(self, model: TopicModel, baselines: bool = False) -> Evaluation:
        """Judge a model on the articles that are new to it, or on all if too few are."""
        learned, later = self._corpus.split() if baselines else (self._corpus, self._corpus)
        judged, held_out, note = _new_to(model, later)
        notes = [f"The stored model, which has learned {model.articles_learned:,} articles, {note}"]
        others = []
        if baselines:
            # The baselines cannot learn what the stored model did, so a twin learns what they do.
            yardstick = Yardstick(learned.bags, judged.bags)
            heldout = yardstick.judge(model)
            twin = TopicModel.from_settings(model.settings, model.text)
            seconds = self._teach(twin, learned)
            candidate = _candidate(twin, judged, yardstick.judge(twin), seconds)
            others.append(model_figures(candidate, self._texts, judged.labels))
            others += self._baselines(model, learned, judged, yardstick)
            notes.append(
                f"The others {describe_split(learned, judged)}. Compare them with {OURS}, "
                "a new model with the stored one's settings."
            )
        elif not len(judged) or not (heldout := model.heldout(judged.bags)).words:
            raise StreamLDAError("the files hold no article with words that the stored model knows")
        result = self._report(model, judged, heldout, notes, seconds=None)
        return msgspec.structs.replace(result, held_out=held_out, baselines=others)

    def _teach(self, model: TopicModel, learned: Corpus) -> float:
        self._on_stage("Learning")
        began = time.process_time()
        learned.teach(model)
        return time.process_time() - began

    def _report(
        self,
        model: TopicModel,
        judged: Corpus,
        heldout: Heldout,
        notes: list[str],
        seconds: float | None,
    ) -> Evaluation:
        self._on_stage("Measuring")
        candidate = _candidate(model, judged, heldout, seconds)
        return Evaluation(
            **msgspec.structs.asdict(model_figures(candidate, self._texts, judged.labels)),
            stored=seconds is None,
            held_out=True,
            notes=notes,
            articles_learned=model.articles_learned,
            articles_judged=len(judged),
            words_judged=heldout.words,
            unigram_perplexity=heldout.unigram_perplexity,
            topics=topic_figures(candidate, self._texts, model.topic_names),
            baselines=[],
        )

    def _baselines(
        self, model: TopicModel, learned: Corpus, judged: Corpus, yardstick: Yardstick
    ) -> Iterator[ModelFigures]:
        vocabulary = learned.bags.spell(yardstick.keys)
        counts = yardstick.learned.matrix(len(vocabulary))
        unseen = yardstick.counts(judged.bags).matrix(len(vocabulary))
        for name, learn in BASELINES.items():
            self._on_stage(f"Learning {name}")
            began = time.process_time()
            topic_word, transform, alpha = learn(
                counts, model.n_topics, model.settings.random_state
            )
            seconds, perplexity = time.process_time() - began, None
            if alpha is not None:
                prior = np.full(len(topic_word), alpha)
                perplexity = yardstick.heldout(topic_word.T, prior).perplexity
            candidate = Candidate(
                name, vocabulary, topic_word, transform(unseen), perplexity, seconds
            )
            yield model_figures(candidate, self._texts, judged.labels)


def _candidate(
    model: TopicModel, judged: Corpus, heldout: Heldout, seconds: float | None
) -> Candidate:
    name, vectors = "stored" if seconds is None else OURS, model.score(judged.bags).vectors
    return Candidate(name, model.vocabulary, model.topic_word, vectors, heldout.perplexity, seconds)


def _new_to(model: TopicModel, articles: Corpus) -> tuple[Corpus, bool | None, str]:
    """The articles to judge a stored model on, whether they are held out, and that in words."""
    seen = model.seen(articles.bags, articles.ids.tolist())
    n_seen, n_new = int(seen.sum()), int((~seen).sum())
    if n_seen > 0 and n_new < max(20, n_seen / 20):
        return articles, False, (
            f"was judged on {len(articles):,} that are NOT held out: it has learned {n_seen:,} of "
            "them, which flatters it. Give newer articles, or --new to learn a model from these."
        )  # fmt: skip
    note = f"was judged on {n_new:,} that are new to it"
    if not model.remembers_all:
        note += " as far as it can tell: it recognises only the latest articles that it learned"
    if n_seen:
        note += f". Another {n_seen:,} were left out, as it has learned them"
    return articles.take(~seen), model.remembers_all or None, f"{note}."
