"""Evaluation of a stored or a newly trained model, optionally beside baselines."""

import time
from collections.abc import Callable, Iterator

import msgspec
import numpy as np

from stream_lda.analysis.baselines import BASELINES
from stream_lda.analysis.corpus import Corpus, describe_split
from stream_lda.analysis.heldout import HeldoutEvaluator
from stream_lda.analysis.measures import (
    FittedTopics,
    ModelMeasures,
    TopicMeasures,
    measure_model,
    measure_topics,
)
from stream_lda.analysis.windows import WordSequences
from stream_lda.errors import StreamLDAError
from stream_lda.model import Heldout, TopicModel

OURS = "stream-lda"


class Evaluation(ModelMeasures):
    """The result of `evaluate`. Its fields are the keys of the command's JSON output."""

    stored: bool
    held_out: bool | None  # whether every evaluated article was new to the model; None if unknown
    notes: list[str]  # sentences that tell the user what was trained and evaluated
    articles_learned: int
    articles_judged: int
    words_judged: float
    unigram_perplexity: float
    topics: list[TopicMeasures]
    baselines: list[ModelMeasures]


class ModelEvaluator:
    """Evaluates a model on a corpus.

    `texts` holds the words in which coherence is counted. `on_stage` is called with the name of
    each stage as it begins, for showing progress.
    """

    def __init__(
        self,
        corpus: Corpus,
        texts: WordSequences,
        on_stage: Callable[[str], object] = lambda _: None,
    ) -> None:
        self._corpus, self._texts, self._on_stage = corpus, texts, on_stage

    def evaluate_new(self, model: TopicModel, baselines: bool = False) -> Evaluation:
        """Train a new model on the earlier articles, and evaluate it on the later ones."""
        training, evaluated = self._corpus.split()
        heldout_evaluator = HeldoutEvaluator(training.bags, evaluated.bags)
        seconds = self._train(model, training)
        heldout = heldout_evaluator.evaluate(model)
        notes = [f"A new model {describe_split(training, evaluated)}."]
        if len(training) < model.first_batch:
            notes.append(f"{model.n_topics} topics want at least {model.first_batch:,} articles.")
        result = self._report(model, evaluated, heldout, notes, seconds)
        if baselines:
            result.baselines += self._baselines(model, training, evaluated, heldout_evaluator)
        return result

    def evaluate_stored(self, model: TopicModel, baselines: bool = False) -> Evaluation:
        """Evaluate a model on the articles it has not learned, or on all if those are too few."""
        training, later = self._corpus.split() if baselines else (self._corpus, self._corpus)
        evaluated, held_out, note = _unseen_articles(model, later)
        notes = [f"The stored model, which has learned {model.articles_learned:,} articles, {note}"]
        others = []
        if baselines:
            # The stored model's own training articles are not available to the baselines. For a
            # fair comparison, a new model with its settings is trained on the same ones as they.
            heldout_evaluator = HeldoutEvaluator(training.bags, evaluated.bags)
            heldout = heldout_evaluator.evaluate(model)
            retrained = TopicModel.from_settings(model.settings, model.text)
            seconds = self._train(retrained, training)
            fitted = _fitted_topics(
                retrained, evaluated, heldout_evaluator.evaluate(retrained), seconds
            )
            others.append(measure_model(fitted, self._texts, evaluated.labels))
            others += self._baselines(model, training, evaluated, heldout_evaluator)
            notes.append(
                f"The others {describe_split(training, evaluated)}. Compare them with {OURS}, "
                "a new model with the stored one's settings."
            )
        elif not len(evaluated) or not (heldout := model.heldout(evaluated.bags)).words:
            raise StreamLDAError("the files hold no article with words that the stored model knows")
        result = self._report(model, evaluated, heldout, notes, seconds=None)
        return msgspec.structs.replace(result, held_out=held_out, baselines=others)

    def _train(self, model: TopicModel, training: Corpus) -> float:
        """Train the model, and return the processor seconds that it took."""
        self._on_stage("Learning")
        began = time.process_time()
        training.train(model)
        model.relearn()  # as `train` does
        return time.process_time() - began

    def _report(
        self,
        model: TopicModel,
        evaluated: Corpus,
        heldout: Heldout,
        notes: list[str],
        seconds: float | None,
    ) -> Evaluation:
        self._on_stage("Measuring")
        fitted = _fitted_topics(model, evaluated, heldout, seconds)
        return Evaluation(
            **msgspec.structs.asdict(measure_model(fitted, self._texts, evaluated.labels)),
            stored=seconds is None,
            held_out=True,
            notes=notes,
            articles_learned=model.articles_learned,
            articles_judged=len(evaluated),
            words_judged=heldout.words,
            unigram_perplexity=heldout.unigram_perplexity,
            topics=measure_topics(fitted, self._texts, model.topic_names),
            baselines=[],
        )

    def _baselines(
        self,
        model: TopicModel,
        training: Corpus,
        evaluated: Corpus,
        heldout_evaluator: HeldoutEvaluator,
    ) -> Iterator[ModelMeasures]:
        vocabulary = training.bags.spell(heldout_evaluator.keys)
        counts = heldout_evaluator.training_counts.matrix(len(vocabulary))
        unseen = heldout_evaluator.counts(evaluated.bags).matrix(len(vocabulary))
        for name, learn in BASELINES.items():
            self._on_stage(f"Learning {name}")
            began = time.process_time()
            topic_word, transform, alpha = learn(
                counts, model.n_topics, model.settings.random_state
            )
            seconds, perplexity = time.process_time() - began, None
            if alpha is not None:
                prior = np.full(len(topic_word), alpha)
                perplexity = heldout_evaluator.perplexity(topic_word.T, prior)
            fitted = FittedTopics(
                name, vocabulary, topic_word, transform(unseen), perplexity, seconds
            )
            yield measure_model(fitted, self._texts, evaluated.labels)


def _fitted_topics(
    model: TopicModel, evaluated: Corpus, heldout: Heldout, seconds: float | None
) -> FittedTopics:
    name, vectors = "stored" if seconds is None else OURS, model.score(evaluated.bags).vectors
    return FittedTopics(
        name, model.vocabulary, model.topic_word, vectors, heldout.perplexity, seconds
    )


def _unseen_articles(model: TopicModel, articles: Corpus) -> tuple[Corpus, bool | None, str]:
    """Choose the articles on which to evaluate a stored model.

    Returns the articles, whether they are held out (None if the model cannot tell), and a clause
    that explains the choice to the user.
    """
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
