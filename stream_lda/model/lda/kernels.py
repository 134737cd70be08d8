"""The compiled loops of the collapsed update (CVB0: Asuncion et al. 2009; Foulds et al. 2013).

The responsibility of topic k for word w in article j, gamma in those papers, is proportional to

    p(w | k) * (N_jk + alpha_k),

where N_jk is the article's expected number of words in the topic, leaving out this occurrence.

Every table has a column for each topic, padded with zeros to a multiple of `LANES`. A kernel
takes `part` of `n_parts` of the work and writes to rows of its own, so that results do not depend
on the number of threads. Nothing is bounds-checked.
"""

from typing import Any, NamedTuple

import numpy as np

from stream_lda.compiled import helper, kernel
from stream_lda.compiled.lanes import LANES, fill, load, maximum, prefetch, store, total
from stream_lda.model.counts import Array, Counts

GROUP = 4  # words that are worked on side by side
# A step's groups are dealt into this many shards, each summed by itself, whatever the threads.
SHARDS = 16
_ONE = np.float32(1)
_AHEAD = 8  # rows requested from memory before they are needed


class Topics(NamedTuple):
    """p(word | topic), phi in the papers, kept as parts so that a step need not rewrite it all.

    For one word it is `weights[word] * factors[0] + shared_prior[word] * factors[1]
    + own_prior[own_prior_row[word]] * factors[2] + factors[3]`.
    """

    weights: Array  # (n_words, n_topics): what was learned
    shared_prior: Array  # (n_words,): the prior that all topics have in common
    own_prior_row: Array  # (n_words,): each word's row in `own_prior`, or 0 if it has none
    own_prior: Array  # (n_rows, n_topics): the prior of particular topics
    factors: Array  # (4, n_topics)


@helper
def _group(words: Array, at: int, end: int) -> tuple[int, int, int, int]:
    """Four words from `at` on. The last before `end` stands in for any beyond it."""
    last = end - 1
    return (
        words[min(at, last)],
        words[min(at + 1, last)],
        words[min(at + 2, last)],
        words[min(at + 3, last)],
    )


@helper
def _probabilities(topics: Topics, group: Any, coming: Any, out: Array, row: int) -> None:
    """Write p(word | topic) for a `group` to `out`, from `row` on, and prefetch the `coming` one.

    One word at a time makes inference a quarter slower.
    """
    weights, shared_prior, own_prior_row, own_prior, factors = topics
    a, b, c, d = group
    shared_a, shared_b = fill(shared_prior[a]), fill(shared_prior[b])
    shared_c, shared_d = fill(shared_prior[c]), fill(shared_prior[d])
    for k in range(0, out.shape[1], LANES):
        prefetch(weights, coming[0], k)
        prefetch(weights, coming[1], k)
        prefetch(weights, coming[2], k)
        prefetch(weights, coming[3], k)
        learned, shared, least = load(factors, 0, k), load(factors, 1, k), load(factors, 3, k)
        store(out, row, k, load(weights, a, k) * learned + (shared_a * shared + least))
        store(out, row + 1, k, load(weights, b, k) * learned + (shared_b * shared + least))
        store(out, row + 2, k, load(weights, c, k) * learned + (shared_c * shared + least))
        store(out, row + 3, k, load(weights, d, k) * learned + (shared_d * shared + least))
    for i in range(GROUP if len(own_prior) > 1 else 0):
        own = own_prior_row[group[i]]
        for k in range(0, out.shape[1] if own else 0, LANES):
            added = load(own_prior, own, k) * load(factors, 2, k)
            store(out, row + i, k, added + load(out, row + i, k))


@kernel
def _aligned(rows: int, width: int) -> Array:
    """Scratch rows that are aligned: a load across two cache lines costs double."""
    memory = np.zeros(rows * width + LANES, np.float32)
    skip = (LANES - memory.ctypes.data // 4 % LANES) % LANES
    return memory[int(skip) : int(skip) + rows * width].reshape(rows, width)


@kernel
def probabilities(topics: Topics, words: Array) -> Array:
    """p(word | topic) for the given words."""
    n = len(words)
    out = np.empty((n + GROUP, topics.weights.shape[1]), np.float32)
    for row in range(0, n, GROUP):
        _probabilities(topics, _group(words, row, n), _group(words, row + _AHEAD, n), out, row)
    return out[:n]


@kernel
def top_words(topics: Topics, words: Array, n: int) -> Array:
    """Each topic's `n` most probable of the `words`, by insertion into sorted lists."""
    width = topics.weights.shape[1]
    top, best = np.zeros((width, n), np.int32), np.full((n, width), -1, np.float32)
    work, end = _aligned(GROUP, width), len(words)
    for i in range(end if n else 0):
        row = i % GROUP
        if row == 0:
            _probabilities(topics, _group(words, i, end), _group(words, i + _AHEAD, end), work, 0)
        for k in range(0, width, LANES):
            if total(maximum(load(work, row, k) - load(best, n - 1, k), fill(0))) == 0:
                continue
            for topic in range(k, k + LANES):
                place = n
                while place > 0 and work[row, topic] > best[place - 1, topic]:
                    place -= 1
                    if place + 1 < n:
                        best[place + 1, topic] = best[place, topic]
                        top[topic, place + 1] = top[topic, place]
                if place < n:
                    best[place, topic], top[topic, place] = work[row, topic], words[i]
    return top


@helper
def _update_gamma(
    word_topic: Array, gamma: Array, j: int, k: int, mix: Any, alpha: Any, own: Any, again: bool
) -> tuple[Any, Any]:
    """Update entry `j`'s unnormalised gamma for `LANES` topics. Returns the old and the new."""
    old = load(gamma, j, k)
    new = load(word_topic, j, k) * (maximum(mix - own * old, alpha) if again else mix)
    store(gamma, j, k, new)
    return old, new


@helper
def _update_group(
    word_topic: Array, gamma: Array, mix: Array, entries: Array, a: int, again: bool
) -> None:
    """Update four words from entry `a` on, side by side: one alone would wait on its results.

    `word_topic` and `gamma` have a row for each entry of the article. The two rows of `mix` are
    N_j + alpha, and alpha. The three rows of `entries` are each entry's count, the part of that
    count which is one occurrence, and the factor that normalises its `gamma`. Unless they are
    updated `again`, the words have no old gamma to take out of `mix`, which halves the work.
    """
    counts, single, scale = entries[0], entries[1], entries[2]
    b, c, d = a + 1, a + 2, a + 3
    own_a, held_a = fill(single[a] * scale[a]), fill(counts[a] * scale[a])
    own_b, held_b = fill(single[b] * scale[b]), fill(counts[b] * scale[b])
    own_c, held_c = fill(single[c] * scale[c]), fill(counts[c] * scale[c])
    own_d, held_d = fill(single[d] * scale[d]), fill(counts[d] * scale[d])
    sum_a = sum_b = sum_c = sum_d = fill(0)
    for k in range(0, mix.shape[1], LANES):
        now, alpha = load(mix, 0, k), load(mix, 1, k)
        old_a, new_a = _update_gamma(word_topic, gamma, a, k, now, alpha, own_a, again)
        old_b, new_b = _update_gamma(word_topic, gamma, b, k, now, alpha, own_b, again)
        old_c, new_c = _update_gamma(word_topic, gamma, c, k, now, alpha, own_c, again)
        old_d, new_d = _update_gamma(word_topic, gamma, d, k, now, alpha, own_d, again)
        sum_a, sum_b, sum_c, sum_d = sum_a + new_a, sum_b + new_b, sum_c + new_c, sum_d + new_d
        if again:
            now = now - held_a * old_a - held_b * old_b - held_c * old_c - held_d * old_d
            store(mix, 0, k, now)
    scale[a], scale[b] = _ONE / total(sum_a), _ONE / total(sum_b)
    scale[c], scale[d] = _ONE / total(sum_c), _ONE / total(sum_d)
    held_a, held_b = fill(counts[a] * scale[a]), fill(counts[b] * scale[b])
    held_c, held_d = fill(counts[c] * scale[c]), fill(counts[d] * scale[d])
    for k in range(0, mix.shape[1], LANES):
        left = load(mix, 0, k) + held_a * load(gamma, a, k) + held_b * load(gamma, b, k)
        store(mix, 0, k, left + held_c * load(gamma, c, k) + held_d * load(gamma, d, k))


@kernel
def infer(
    topics: Topics, counts: Counts, alpha: Array, sweeps: int,
    doc_topic: Array, norms: Array, part: int, n_parts: int,
) -> None:  # fmt: skip
    """The E-step: infer each article's topics, with the topics' words held fixed.

    Fills `doc_topic`, of shape (n_articles, n_topics), with N_jk, and `norms`, of shape
    (n_entries,), with the sum that last normalised each entry's gamma. `alpha` has one row, or one
    for each article. A topic whose alpha is 0 gets none of the article.
    """
    indptr, words, values = counts
    width, longest = doc_topic.shape[1], 0
    for article in range(part, len(doc_topic), n_parts):
        longest = max(longest, indptr[article + 1] - indptr[article] + GROUP)
    word_topic, gamma, mix = _aligned(longest, width), _aligned(longest, width), _aligned(2, width)
    entries = np.empty((3, longest), np.float32)

    for article in range(part, len(doc_topic), n_parts):
        first, length = indptr[article], indptr[article + 1] - indptr[article]
        for k in range(0, width, LANES):
            store(mix, 0, k, load(alpha, min(article, len(alpha) - 1), k))
            store(mix, 1, k, load(mix, 0, k))
        # The first sweep goes on while later words come from memory. The last group is filled up
        # with copies of the last word that count for nothing.
        for j in range(length + GROUP - 1):
            count = values[first + j] if j < length else np.float32(0)
            entries[0, j], entries[1, j] = count, min(count, _ONE)
        for group in range(0, length, GROUP):
            at = first + group
            own, coming = _group(words, at, first + length), _group(words, at + _AHEAD, len(words))
            _probabilities(topics, own, coming, word_topic, group)
            _update_group(word_topic, gamma, mix, entries, group, False)
        for _ in range(sweeps - 1):
            for group in range(0, length, GROUP):
                _update_group(word_topic, gamma, mix, entries, group, True)
        for j in range(length):
            norms[first + j] = _ONE / entries[2, j]
        for k in range(0, width, LANES):
            store(doc_topic, article, k, maximum(load(mix, 0, k) - load(mix, 1, k), fill(0)))


class ByWord(NamedTuple):
    """The entries of some `Counts` as one linked list for each word."""

    words: Array  # the distinct words
    last: Array  # (words in the vocabulary,): the word's last entry
    links: Array  # (entries, 2): the word's entry before this one or -1, and the article


@kernel
def by_word(counts: Counts, n_words: int) -> ByWord:
    """Index the entries by word, so that the M-step visits each row of the table once."""
    indptr, words, _ = counts
    last, links = np.full(n_words, -1, np.int32), np.empty((len(words), 2), np.int32)
    distinct, n_distinct = np.empty(len(words) + 1, np.int32), 0
    for article in range(len(indptr) - 1):
        for j in range(indptr[article], indptr[article + 1]):
            links[j, 0], links[j, 1] = last[words[j]], article
            distinct[n_distinct] = words[j]
            n_distinct += last[words[j]] < 0
            last[words[j]] = j
    return ByWord(distinct[:n_distinct], last, links)


@helper
def _prefetch_entry(links: Array, values: Array, norms: Array, j: int) -> None:
    prefetch(links, j, 0)
    prefetch(values, j)
    prefetch(norms, j)


@kernel
def accumulate(
    topics: Topics, lists: ByWord, values: Array, norms: Array, mixes: Array, gain: Array,
    learned_before: Array, added: Array, occurrences: Array, part: int, n_parts: int,
) -> None:  # fmt: skip
    """The M-step: add `gain` times each word's expected count per topic to its weights.

    `mixes` is N_jk + alpha. `infer` does not keep gamma, which would not fit in the cache, but at
    its fixed point gamma is `p * mix / (norm + p)`. The expected counts are also summed, by topic
    into a row of `added` for each shard, and by word into `occurrences`.

    For articles that the topics have learned before, `learned_before` is what one expected count of
    theirs has added to each topic's probabilities. That is taken out again, or a rare word would
    stay in the topic that it first went to. For new articles it is zero.
    """
    words, last, links = lists
    weights, width = topics.weights, mixes.shape[1]
    word_topic = _aligned(GROUP, width)
    work = _aligned(2, width)  # one entry's gamma, and the word's counts
    zero, again, n = fill(0), learned_before[0, 0] > 0, len(words)
    for shard in range(part, SHARDS, n_parts):
        i = shard * GROUP
        while i < n:
            word, row = words[i], i % GROUP
            if row == 0:
                coming = _group(words, i + SHARDS * GROUP, n)
                _probabilities(topics, _group(words, i, n), coming, word_topic, 0)
            _prefetch_entry(links, values, norms, last[words[min(i + SHARDS * GROUP, n - 1)]])
            # An entry's gamma is added during the next one's loop, which saves a loop.
            j, count, scale = last[word], np.float32(0), zero
            while j >= 0:
                own, norm, whole = fill(min(values[j], np.float32(1))), fill(norms[j]), zero
                before, article = links[j, 0], links[j, 1]
                _prefetch_entry(links, values, norms, before)
                for k in range(0, width, LANES):
                    p = load(word_topic, row, k)
                    share = p * load(mixes, article, k) / (norm + own * p)
                    store(work, 1, k, load(work, 1, k) + scale * load(work, 0, k))
                    store(work, 0, k, share)
                    whole = whole + share
                scale = fill(values[j] / total(whole))
                if again:
                    whole = zero
                    for k in range(0, width, LANES):
                        learned = load(weights, word, k) * load(topics.factors, 0, k)
                        prior = maximum(
                            load(word_topic, row, k) - learned, load(topics.factors, 3, k)
                        )
                        its_own = scale * load(work, 0, k) * load(learned_before, 0, k)
                        p = prior + maximum(learned - its_own, zero)
                        share = p * load(mixes, article, k)
                        store(work, 0, k, share)
                        whole = whole + share
                    scale = fill(values[j] / total(whole))
                count += values[j]
                j = before
            occurrences[i] = count
            for k in range(0, width, LANES):
                expected = load(work, 1, k) + scale * load(work, 0, k)
                store(work, 1, k, zero)
                store(weights, word, k, load(weights, word, k) + expected * load(gain, 0, k))
                store(added, shard, k, load(added, shard, k) + expected)
            i += 1 if row < GROUP - 1 else 1 + (SHARDS - 1) * GROUP


@kernel
def predict(topics: Topics, counts: Counts, mixes: Array) -> Array:
    """The probability of each entry's word under its article's mix of topics."""
    indptr, words, _ = counts
    out, work = np.empty(len(words), np.float32), _aligned(GROUP, mixes.shape[1])
    for article in range(len(mixes)):
        for j in range(indptr[article], indptr[article + 1]):
            row = j % GROUP
            if row == 0:
                coming = _group(words, j + _AHEAD, len(words))
                _probabilities(topics, _group(words, j, len(words)), coming, work, 0)
            probability = fill(0)
            for k in range(0, mixes.shape[1], LANES):
                probability = probability + load(work, row, k) * load(mixes, article, k)
            out[j] = total(probability)
    return out


@kernel
def product(counts: Counts, rows: Array) -> Array:
    """A sparse matrix times a dense one with a row for each word. SciPy's is 1.8 times as slow."""
    indptr, words, values = counts
    out = _aligned(len(indptr) - 1, rows.shape[1])
    for article in range(len(out)):
        for j in range(indptr[article], indptr[article + 1]):
            word, coming, value = words[j], words[min(j + _AHEAD, len(words) - 1)], fill(values[j])
            for k in range(0, rows.shape[1], LANES):
                prefetch(rows, coming, k)
                store(out, article, k, load(out, article, k) + value * load(rows, word, k))
    return out
