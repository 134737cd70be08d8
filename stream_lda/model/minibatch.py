"""What happens to one minibatch, before and after its call of `OnlineLDA.partial_fit`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream_lda.model import constants
from stream_lda.model.counts import Array, Counts
from stream_lda.model.lda.collapsed import articles_for_start
from stream_lda.model.lda.inference import normalised
from stream_lda.model.parts import ModelParts
from stream_lda.model.quality import Heldout
from stream_lda.text import Bags

_HELDOUT_ARTICLES = 256  # of each minibatch


class Update(NamedTuple):
    """What became of some articles, and the topics that were replaced for them."""

    learned: int
    repeats: int  # edits and near-duplicates
    empty: int  # without words, or with too few known ones
    replaced: list[int]


def learn_minibatch(
    parts: ModelParts, bags: Bags, ids: Sequence[str] | None, times: Array
) -> Update:
    """Learn those of the articles that are new and readable. `times` has NaN for undated ones."""
    lda, intake, history = parts.lda, parts.intake, parts.history
    had_topics = lda.n_samples_seen_ > 0

    # Choose the articles, and judge the topics on them before they are learned.
    entries = intake.vocabulary.look_up(bags)
    chosen, duplicates = intake.select(bags, entries, ids, accept_unknown=_is_young(parts))
    n = int(chosen.sum())
    update = Update(n, int(duplicates.sum()), int((~chosen & ~duplicates).sum()), [])
    if not n:
        return update
    if n < len(bags):
        bags, entries, times = bags.take(chosen), entries.take(chosen), times[chosen]
    parts.boilerplate.learn(bags)
    if (trimmed := parts.boilerplate.remove(bags)) is not bags:
        bags, entries = trimmed, intake.vocabulary.look_up(trimmed)
    fit = heldout(parts, bags.take(slice(None, None, -(-n // _HELDOUT_ARTICLES))))
    unknown = float(entries.values[entries.words < 0].sum() / entries.values.sum())

    # Learn them.
    counts = _counts_to_learn(parts, bags, entries)
    intake.recent.add(counts, times)
    watched = history.topic_change.watch(lda)
    learn = _learn_collapsed if lda.inference == "collapsed" else _learn_variational
    vectors, replaced = learn(parts, counts)
    intake.tally(entries)
    parts.phrases.learn(bags)

    # Record what happened.
    history.forget(replaced)
    if (has_words := counts.sums() > 0).any():
        history.add_articles(vectors[has_words], times[has_words])
    if had_topics:
        change = history.topic_change.measure(lda, watched, n)
        history.add_update(n, intake.recent.n_added, fit, unknown, change, lda.forgetting_rate_)
    return update._replace(replaced=replaced)


def relearn_reservoir(parts: ModelParts) -> list[int]:
    """Learn articles of the reservoir again. Returns the topics that have become something else."""
    lda, slots = parts.lda, parts.slots
    replaced = slots.changed_meanings(lda, parts.relearning.run(lda, slots))
    parts.history.forget(replaced)
    return replaced


def heldout(parts: ModelParts, bags: Bags) -> Heldout:
    """How well half of each article's known words predict the other half."""
    lda, split = parts.lda, parts.intake.heldout_split(bags)
    # The unigram model gives every article the topics' overall shares of the words.
    overall = np.tile(normalised(lda.topic_statistics().masses), (len(bags), 1))
    unigram = split.hidden_log_likelihood(lda.predict_words(split.hidden, overall))
    by_topics = lda.completion_log_likelihood(split)
    return Heldout(split.per_word(by_topics), split.per_word(unigram), split.n_hidden_words)


def _is_young(parts: ModelParts) -> bool:
    return 2 * parts.lda.n_samples_seen_ < articles_for_start(parts.settings.n_topics)


def _counts_to_learn(parts: ModelParts, bags: Bags, entries: Counts) -> Counts:
    """Give columns to the new words, which corrects `entries` in place, and weigh the counts."""
    lda, intake, slots = parts.lda, parts.intake, parts.slots
    evicted = intake.admit_words(
        bags, entries, lda, slots.lasting_keys, parts.settings.random_state
    )
    slots.replacement.free_words(evicted)
    slots.anchor(lda)
    counts = intake.weighted(entries)
    usual = lda.topic_statistics().article_length if lda.n_samples_seen_ else counts.sums().mean()
    return counts.capped(constants.LONGEST_ARTICLE * usual)


def _learn_variational(parts: ModelParts, counts: Counts) -> tuple[Array, list[int]]:
    """Returns the articles' topic vectors, and the topics that have become something else."""
    # In float32, scikit-learn's update would round the counts of rare words to nothing.
    parts.lda.partial_fit(counts.matrix(parts.settings.max_words).astype(np.float64))
    return parts.lda.transform(counts), parts.slots.changed_meanings(parts.lda, [])


def _learn_collapsed(parts: ModelParts, counts: Counts) -> tuple[Array, list[int]]:
    """Returns the articles' topic vectors, and the topics that were replaced."""
    lda, intake, slots = parts.lda, parts.intake, parts.slots
    n_clustered, replaced = lda.n_clustered_, []
    if not _is_young(parts) and slots.review_is_due(counts.n_articles):
        replaced = _review(parts)
    lda.memory, lda.min_memory = intake.statistics.horizon, intake.recent.min_horizon
    lda.partial_fit(counts.matrix(parts.settings.max_words))
    restarted = lda.n_clustered_ != n_clustered
    slots.after_update(lda, counts.n_articles, restarted)
    parts.relearning.earn(lda.n_clustered_ if restarted else counts.n_articles)
    if restarted and n_clustered:
        replaced = list(range(parts.settings.n_topics))
    return lda.batch_doc_topic_, slots.changed_meanings(lda, replaced)


def _review(parts: ModelParts) -> list[int]:
    """Adapt alpha, the forgetting horizon and the slots to the recent articles.

    Those include the minibatch, so a new subject gets its topic before the old topics learn its
    words. Returns the topics that were replaced.
    """
    lda, intake, slots = parts.lda, parts.intake, parts.slots
    recent = intake.recent.counts()
    moments = recent.word_moments(len(intake.vocabulary))
    slots.define(lda, parts.labels.phrases)  # those of a snapshot that had only names
    slots.seeding.start_topics(lda, slots.replacement, recent)
    lda.fit_doc_topic_prior(recent)
    intake.statistics.adapt_horizon(moments[:, 0], recent.n_articles)
    return slots.start_new_subjects(lda, recent, moments)
