"""Finds subjects that recent articles share and no topic explains.

Bursty words, which are in far more articles than usual, point to them. Each such word starts a
candidate topic from the articles that hold it. EM then lets every article mix the candidate with
what the model predicts for it. An article is always judged by a candidate made of the other
articles, so that one odd article explains nothing.
"""

from typing import NamedTuple

import numpy as np

from stream_lda.compiled import kernel
from stream_lda.compiled.lanes import LANES, fill, load, maximum, store
from stream_lda.model import constants
from stream_lda.model.counts import Array, Counts
from stream_lda.model.lda.streaming import StreamingLDA

_N_CANDIDATES = 16  # each of the most bursty words starts one; a multiple of LANES


class Subject(NamedTuple):
    """A candidate for a new topic."""

    words: Array  # its columns
    counts: Array  # its count of each, in one average recent article
    gain: float  # the log likelihood that it adds to one average recent article
    n_articles: float  # the effective number of articles that share the gain
    article_share: float  # the share of recent articles that would use it
    mean_vector: Array  # (n_topics,): of its articles, under the topics as they are


def find_subjects(
    lda: StreamingLDA, recent: Counts, document_frequency: Array, usual: Array, established: Array
) -> list[Subject]:
    """Subjects that belong to different articles, the best first.

    Parameters
    ----------
    document_frequency : ndarray of shape (n_words,)
        How many of the `recent` articles hold each word.
    usual : ndarray of shape (n_words,)
        The share of all articles that do.
    established : ndarray of shape (n_words,)
        The share of the word's count in the topics that predates the recent articles.
    """
    n = recent.n_articles
    expected = n * usual * established + 0.5
    words = np.flatnonzero(document_frequency > expected)
    seen, expected = document_frequency[words], expected[words]
    surprise = seen * np.log(seen / expected) - (seen - expected)  # Poisson's log likelihood ratio
    if surprise.max(initial=0) <= constants.BURST_SURPRISE:
        return []
    best = np.argsort(-surprise, kind="stable")[: constants.BURSTY_WORDS]
    holds = recent.matrix(len(usual))[:, words[best]].toarray() > 0
    novelty = (holds * (seen / expected)[best]).sum(axis=1)
    chosen = np.zeros(n, bool)
    chosen[np.argsort(-novelty, kind="stable")[: constants.CANDIDATE_ARTICLES]] = True
    chosen &= novelty > 0
    members = np.zeros((chosen.sum(), _N_CANDIDATES), np.float32)
    members[:, : len(best)] = holds[chosen, :_N_CANDIDATES]
    return _fit_candidates(lda, recent.take(chosen), members, established, n)


def _fit_candidates(
    lda: StreamingLDA, counts: Counts, members: Array, established: Array, n_recent: int
) -> list[Subject]:
    length, min_weight = lda.topic_statistics().article_length, constants.MEMBER_WEIGHT
    old = established[counts.words]
    vectors = lda.transform(counts.with_values(counts.values * old))
    seen_once = 1 / (min(lda.n_samples_seen_, constants.HORIZON) * length + 1)
    predicted = lda.predict_words(counts, vectors) * old + seen_once

    words, counts = counts.capped(constants.CANDIDATE_LENGTH * length).renumbered()
    by_entry = counts._replace(words=np.arange(len(predicted))).matrix(len(predicted))
    fitted = []
    for some in np.hsplit(members, _N_CANDIDATES // LANES):
        weights = some * np.float32(3 * min_weight)
        candidates, ratios = mixture_em(
            counts, predicted, len(words), weights,
            constants.CANDIDATE_SMOOTHING * length, min_weight, constants.CANDIDATE_ROUNDS,
        )  # fmt: skip
        fitted.append((weights, candidates, np.maximum(by_entry @ np.log(ratios, out=ratios), 0)))
    weights, candidates, gains = map(np.hstack, zip(*fitted, strict=True))

    subjects, taken = [], np.zeros(counts.n_articles, bool)
    for lane in np.argsort(-gains.sum(axis=0), kind="stable"):
        gain = gains[:, lane].astype(float)
        if gain[~taken].sum() > constants.DISTINCT_GAIN * gain.sum():
            articles, used = weights[:, lane] > min_weight, candidates[:, lane] > 0.01
            taken |= articles
            subject = Subject(
                words=words[used],
                counts=candidates[used, lane] / n_recent,
                gain=gain.sum() / n_recent,
                n_articles=np.sqrt(gain).sum() ** 2 / gain.sum(),
                article_share=articles.sum() / n_recent,
                mean_vector=np.average(vectors, axis=0, weights=gain),
            )
            subjects.append(subject)
    return subjects


@kernel
def mixture_em(
    counts: Counts, predicted: Array, n_words: int, weights: Array,
    smoothing: float, min_weight: float, rounds: int,
) -> tuple[Array, Array]:  # fmt: skip
    """Fit `LANES` candidates side by side, each by leave-one-out EM for a two-part mixture.

    Parameters
    ----------
    predicted : ndarray of shape (n_entries,)
        The probability of each entry's word under the present topics.
    weights : ndarray of shape (n_articles, LANES)
        Each article's mixture weight for each candidate. It is updated in place.
    smoothing : float
        How many words' worth of `predicted` is added to every candidate.
    min_weight : float
        An article whose weight falls below this adds nothing to the candidate.

    Returns
    -------
    candidates : ndarray of shape (n_words, LANES)
        Each candidate's word counts.
    ratios : ndarray of shape (n_entries, LANES)
        The factor by which each candidate raises the probability of each entry.
    """
    indptr, words, values = counts
    candidates = np.zeros((n_words, LANES), np.float32)
    claimed = np.empty((len(words), LANES), np.float32)  # the part of an entry that each explains
    ratios = np.empty((len(words), LANES), np.float32)
    zero, one, size = fill(0), fill(1), fill(0)
    for article in range(len(weights)):
        for j in range(indptr[article], indptr[article + 1]):
            store(claimed, j, 0, fill(values[j]) * load(weights, article, 0))
            store(candidates, words[j], 0, load(candidates, words[j], 0) + load(claimed, j, 0))
            size = size + load(claimed, j, 0)

    for _ in range(rounds):
        for article in range(len(weights)):
            first, stop, length = indptr[article], indptr[article + 1], np.float32(0)
            for j in range(first, stop):
                size = size - load(claimed, j, 0)
                length += values[j]
            scale = one / (maximum(size, zero) + fill(smoothing))
            for j in range(first, stop):
                others = maximum(load(candidates, words[j], 0) - load(claimed, j, 0), zero)
                store(candidates, words[j], 0, others)
                probability = (others + fill(smoothing * predicted[j])) * scale
                store(ratios, j, 0, probability * fill(1 / predicted[j]))
            weight = maximum(load(weights, article, 0), fill(2 * min_weight))
            for _ in range(3):
                rest, explained = maximum(one - weight, fill(1e-4)), zero
                for j in range(first, stop):
                    own = weight * load(ratios, j, 0)
                    store(claimed, j, 0, fill(values[j]) * own / (rest + own))
                    explained = explained + load(claimed, j, 0)
                weight = explained / fill(length + 1)
            # Membership rises from 0 at `min_weight` to 1 at twice that.
            member = one - maximum(one - maximum(weight * fill(1 / min_weight) - one, zero), zero)
            weight = weight * member
            store(weights, article, 0, weight)
            size = size + explained * member
            for j in range(first, stop):
                store(claimed, j, 0, load(claimed, j, 0) * member)
                store(candidates, words[j], 0, load(candidates, words[j], 0) + load(claimed, j, 0))
                store(ratios, j, 0, maximum(one - weight, fill(1e-4)) + weight * load(ratios, j, 0))
    return candidates, ratios
