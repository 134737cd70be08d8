"""Find subjects that recent articles share and no topic explains.

Words that turn up in far more articles than usual point to them. Each such word starts a
candidate topic from the articles that hold it. EM then lets every article mix the candidate with
what the model predicts for it. An article is always judged by a candidate made of the others, so
that one odd article explains nothing.
"""

from typing import NamedTuple

import numpy as np

from stream_lda.model.collapsed import CollapsedLDA
from stream_lda.model.counts import Array, Counts
from stream_lda.model.inference import predict
from stream_lda.model.knobs import K
from stream_lda.model.lanes import LANES, fill, kernel, load, maximum, store

_MAX_ARTICLES = 512  # examined closely


class Subject(NamedTuple):
    words: Array
    counts: Array  # for one average recent article
    gain: float  # in log likelihood, likewise
    articles: float  # how many articles share the gain
    presence: float  # the share of recent articles that would use it
    home: float


def find_subjects(state: CollapsedLDA, recent: Counts, usual: Array) -> list[Subject]:
    """Subjects of different articles, the best first. `usual` is the share of all articles that
    each word is in."""
    n, holders = recent.n_articles, recent.tally(len(usual))[:, 0]
    words = np.flatnonzero(holders >= np.maximum(K.mindocs, 2 * n * usual))
    seen, expected = holders[words], n * usual[words] + 0.5
    surprise = seen * np.log(seen / expected) - (seen - expected)  # Poisson's log likelihood ratio
    best = np.argsort(-surprise, kind="stable")[: min(K.nanch, (surprise > K.z).sum())]
    if not len(best):
        return []
    holds = recent.matrix(len(usual))[:, words[best]].toarray() > 0
    chosen = np.zeros(n, bool)
    chosen[np.argsort(-(holds * surprise[best]).sum(axis=1), kind="stable")[:_MAX_ARTICLES]] = True
    chosen &= holds.any(axis=1)
    return _grow(state, recent.take(chosen), _starts(holds[chosen]), n)


def _starts(holds: Array) -> Array:
    """For each candidate, the articles of one word, passing over words of the same articles."""
    starts, lane = np.zeros((len(holds), LANES), np.float32), 0
    for articles in holds.T:
        if lane < LANES and starts[articles].sum(axis=0).max() < 0.5 * articles.sum():
            starts[articles, lane] = 1
            lane += 1
    return starts


def _grow(state: CollapsedLDA, counts: Counts, starts: Array, n_recent: int) -> list[Subject]:
    view, original = state.table.view(), counts
    # A word that the model has not met is as likely as one it has met once.
    once = 1 / (min(state.seen, K.mem) * state.pace.sum() + 1)
    predicted = predict(view, state.alpha, counts, counts) + np.float32(once)
    words, columns = np.unique(counts.words, return_inverse=True)
    counts = counts._replace(words=columns.astype(np.int32))
    weights = starts * np.float32(0.3)
    # Long articles count for no more than ordinary ones, or a few of them would make a subject.
    shrink = np.minimum(1, K.lcap * state.pace.sum() / counts.sums()).astype(np.float32)
    counts = counts._replace(values=counts.values * np.repeat(shrink, np.diff(counts.indptr)))
    candidates, ratios = _mix_in(counts, predicted, len(words), weights, K.rounds, K.beta * state.pace.sum(), K.sparse)
    gains = counts._replace(words=np.arange(len(ratios))).matrix(len(ratios)) @ np.log(ratios)
    gains = np.maximum(gains - 1, 0)  # an article's own weight for the candidate is worth a nat

    mixes = state.mixes(original); mixes /= mixes.sum(1, keepdims=True)
    subjects, taken = [], np.zeros(counts.n_articles, bool)
    for lane in np.argsort(-gains.sum(axis=0), kind="stable"):
        gain = gains[:, lane].astype(float)
        if gain[~taken].sum() > 0.7 * gain.sum():
            members, used = weights[:, lane] > 0.1, candidates[:, lane] > 0.01
            taken |= members
            subjects.append(
                Subject(
                    words[used],
                    candidates[used, lane] / n_recent,
                    gain.sum() / n_recent,
                    np.sqrt(gain).sum() ** 2 / gain.sum(),
                    members.sum() / n_recent,
 float((gain @ mixes).max() / gain.sum()),
                )
            )
    return subjects


@kernel
def _mix_in(
    counts: Counts, predicted: Array, n_words: int, weights: Array, rounds: int, smoothing: float, least: float
) -> tuple[Array, Array]:
    """EM for one candidate in each lane, updating each article's `weights` for them.

    Returns the candidates' word counts, and by what factor each raises each entry's probability.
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
            weight = maximum(load(weights, article, 0), fill(2 * least))
            for _ in range(3):
                rest, explained = maximum(one - weight, fill(1e-4)), zero
                for j in range(first, stop):
                    own = weight * load(ratios, j, 0)
                    store(claimed, j, 0, fill(values[j]) * own / (rest + own))
                    explained = explained + load(claimed, j, 0)
                weight = explained / fill(length + 1)
            # An article in which the candidate is a mere trace adds nothing to it.
            member = one - maximum(one - maximum(weight * fill(1 / least) - one, zero), zero)
            weight = weight * member
            store(weights, article, 0, weight)
            size = size + explained * member
            for j in range(first, stop):
                store(claimed, j, 0, load(claimed, j, 0) * member)
                store(candidates, words[j], 0, load(candidates, words[j], 0) + load(claimed, j, 0))
                store(ratios, j, 0, maximum(one - weight, fill(1e-4)) + weight * load(ratios, j, 0))
    return candidates, ratios
