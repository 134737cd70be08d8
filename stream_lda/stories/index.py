"""The running stories as an inverted index, and the kernels that search and change it.

A story's centroid is the sum of its articles' terms. It is kept only as postings: each bucket has
the last few (term, story) pairs that were added to it, with their summed weights. So every step
takes constant time, and a word that many stories use soon counts only for the liveliest.
"""

from typing import Any, NamedTuple

import numpy as np

from stream_lda.compiled import helper, kernel
from stream_lda.compiled.index import KeyIndex, find, put
from stream_lda.compiled.machine import prefetch
from stream_lda.model.counts import Array
from stream_lda.model.terms import MAX_TERMS, WEIGHT_STEPS, Terms

# A figure is the effect of one other value on the scores of benchmarks/judge_stories.py.
SHORT_THRESHOLD, LONG_THRESHOLD = 0.10, 0.18
"""The similarity at which an article joins a story, with no terms and with MAX_TERMS. Both 0.10:
F1 -.07 on full articles. Both 0.18: F1 -.07 on headlines."""
FADING_SECONDS = 8 * 86400
"""Similarity falls by a factor of e with this distance from the mean time of a story's articles.
Without that: F1 -.07 on full articles."""
POSTINGS = 8
"""In a bucket. 32: F1 -.013 and +.005 on the two files of headlines."""

COPY_COSINE = 0.9  # to one of a story's latest articles. A copy joins it, and adds nothing to it
HEAT_SECONDS = 12 * 3600  # heat counts articles, each fading by a factor of e in this time
RISING_ARTICLES, RISING_HEAT, RISING_FACTOR = 3, 2.0, 0.25
"""A rising story has this many articles, this heat, and this times the root of the feed's heat."""

_BUCKETS = 1 << 17
_LATEST = 4
_FEED = 0  # the slot of a story that stands for the whole feed. Only its heat is kept
_POSTING = np.dtype([("hash", "u4"), ("story", "i4"), ("weight", "i4")], align=True)
_ARTICLE = np.dtype(
    [
        ("story_id", "u8"),
        ("time", "f8"),
        ("story", "i4"),  # the slot of the story that it is counted in, or 0
        ("rising", "?"),  # whether its story was rising when it arrived
    ],
    align=True,
)
_STORY = np.dtype(
    [
        ("size", "i8"),
        ("square", "f8"),  # the squared length of the centroid
        ("time_sum", "f8"),
        ("dot", "f8"),  # of the centroid with the article in hand, and otherwise 0
        ("heat", "f8"),
        ("heat_time", "f8"),
        ("latest", "i4", (_LATEST,)),  # slots of articles, which may have left since
    ],
    align=True,
)


class Index(NamedTuple):
    postings: Array  # (_BUCKETS, POSTINGS), the latest first. A free one has the weight 0
    articles: Array  # by slot
    hashes: Array  # (n_articles, MAX_TERMS), as in Terms
    weights: Array
    stories: Array  # by slot. A free one has the size 0
    story_ids: KeyIndex
    last_founded: Array  # (1,): where the search for a free slot starts

    @classmethod
    def of_size(cls, n_articles: int) -> Index:
        n_stories = 2 * n_articles + 1  # so that a free slot is never far away
        return cls(
            np.zeros((_BUCKETS, POSTINGS), _POSTING),
            np.zeros(n_articles, _ARTICLE),
            np.zeros((n_articles, MAX_TERMS), np.uint32),
            np.zeros((n_articles, MAX_TERMS), np.uint16),
            np.zeros(n_stories, _STORY),
            KeyIndex.of_size(n_stories),
            np.zeros(1, np.int64),
        )


@kernel
def add_all(
    index: Index, slots: Array, is_new: Array, terms: Terms, times: Array, ids: Array, search: bool
) -> tuple[Array, Array]:
    """Put articles in their slots, in order. Returns their story ids, and whether those rise.

    Each goes to the story in `ids`. With `search`, a new article does so only if no story is near,
    and one that `is_new` says the slot has already stays in its story.
    """
    found, rising = ids.copy(), np.zeros(len(slots), np.bool_)
    candidates = np.empty(MAX_TERMS * POSTINGS, np.int32)
    for row, slot in enumerate(slots):
        _remove(index, slot)
        article = index.articles[slot]
        for j in range(MAX_TERMS):  # numba takes seconds to compile the assignment of a row
            index.hashes[slot, j] = terms.hashes[row, j]
            index.weights[slot, j] = terms.weights[row, j]
        article.time = times[row]
        sharing = candidates[: _measure(index, slot, candidates)]
        if is_new[row] or not search:
            nearest = _nearest(index, slot, sharing) if search else 0
            article.story_id = index.story_ids.keys[nearest] if nearest else ids[row]
        story = _story_slot(index, article.story_id)
        is_rising = not _is_copy(index, slot, story) and _add(index, slot, story)
        if is_new[row]:
            article.rising = is_rising
        found[row], rising[row] = article.story_id, article.rising
        for other in sharing:
            index.stories[other].dot = 0
    return found, rising


@kernel
def remove_all(index: Index, slots: Array) -> None:
    """Take articles out of their stories. Each slot keeps its story's id."""
    for slot in slots:
        _remove(index, slot)


@helper
def _count_terms(index: Index, slot: int) -> int:
    """Also starts to fetch their postings."""
    n = 0
    while n < MAX_TERMS and index.weights[slot, n]:
        bucket = np.int64(index.hashes[slot, n] % _BUCKETS)
        prefetch(index.postings, bucket, 0)
        prefetch(index.postings, bucket, POSTINGS - 1)
        n += 1
    return n


@helper
def _measure(index: Index, slot: int, candidates: Array) -> int:
    """Set `dot` of the stories that share a term with the article. List them, and say how many."""
    n = 0
    for j in range(_count_terms(index, slot)):
        term, weight = index.hashes[slot, j], index.weights[slot, j] / WEIGHT_STEPS**2
        for place in range(POSTINGS):
            posting = index.postings[term % _BUCKETS, place]
            if posting.hash == term and posting.weight:
                story, candidates[n] = index.stories[posting.story], posting.story
                n += story.dot == 0
                story.dot += weight * posting.weight
    return n


@helper
def _nearest(index: Index, slot: int, candidates: Array) -> int:
    """The most similar story, or 0 if none is similar enough."""
    length = _count_terms(index, slot) / MAX_TERMS
    nearest, best = 0, SHORT_THRESHOLD + (LONG_THRESHOLD - SHORT_THRESHOLD) * length
    for candidate in candidates:
        story = index.stories[candidate]
        if story.size and story.dot**2 > best**2 * story.square:
            distance = abs(index.articles[slot].time - story.time_sum / story.size)
            similarity = story.dot / np.sqrt(story.square) * np.exp(-distance / FADING_SECONDS)
            if similarity > best:
                nearest, best = candidate, similarity
    return nearest


@helper
def _story_slot(index: Index, story_id: np.uint64) -> int:
    """The slot of a story, which is given a free one if it has none."""
    slot = find(index.story_ids, story_id)
    if slot < 0:
        slot = index.last_founded[0] % (len(index.stories) - 1) + 1
        while index.stories[slot].size:
            slot = slot % (len(index.stories) - 1) + 1
        index.last_founded[0] = slot
        put(index.story_ids, slot, story_id)
    return slot


@helper
def _is_copy(index: Index, slot: int, story: int) -> bool:
    if index.stories[story].dot < COPY_COSINE:
        return False
    for other in index.stories[story].latest:
        if index.articles[other].story == story:
            dot = 0
            for j in range(MAX_TERMS):
                term, shared = index.hashes[slot, j], np.uint32(0)
                for k in range(MAX_TERMS):
                    shared |= np.uint32(index.weights[other, k] * (index.hashes[other, k] == term))
                dot += np.int64(shared) * index.weights[slot, j]
            if dot >= COPY_COSINE * WEIGHT_STEPS**2:
                return True
    return False


@helper
def _add(index: Index, slot: int, story_slot: int) -> bool:
    """Count an article in a story whose `dot` is set. Returns whether the story is rising."""
    article, story, feed = index.articles[slot], index.stories[story_slot], index.stories[_FEED]
    for j in range(_count_terms(index, slot)):
        term, weight = index.hashes[slot, j], np.int32(index.weights[slot, j])
        bucket, place = index.postings[term % _BUCKETS], 0
        while place < POSTINGS and bucket[place].weight:
            if bucket[place].hash == term and bucket[place].story == story_slot:
                weight += bucket[place].weight
                break
            place += 1
        for later in range(min(place, POSTINGS - 1), 0, -1):
            bucket[later] = bucket[later - 1]
        bucket[0].hash, bucket[0].story, bucket[0].weight = term, story_slot, weight
    if not story.size:
        story.square = story.time_sum = story.heat = 0
    article.story, story.latest[story.size % _LATEST] = story_slot, slot
    story.size += 1
    story.square += 2 * story.dot + 1
    story.time_sum += article.time
    _warm(story, article.time, 1)
    _warm(feed, article.time, 1)
    least_heat = max(RISING_HEAT, RISING_FACTOR * np.sqrt(feed.heat))
    return story.size >= RISING_ARTICLES and story.heat >= least_heat  # type: ignore[no-any-return]


@helper
def _remove(index: Index, slot: int) -> None:
    article = index.articles[slot]
    if not article.story:
        return
    story, dot = index.stories[article.story], 0.0
    for j in range(_count_terms(index, slot)):
        term, weight = index.hashes[slot, j], index.weights[slot, j]
        bucket = index.postings[term % _BUCKETS]
        for place in range(POSTINGS):
            posting = bucket[place]
            if posting.hash == term and posting.story == article.story and posting.weight:
                dot += weight / WEIGHT_STEPS**2 * posting.weight
                posting.weight = max(posting.weight - weight, 0)
                if not posting.weight:
                    for later in range(place, POSTINGS - 1):
                        bucket[later] = bucket[later + 1]
                    bucket[POSTINGS - 1].weight = 0
                break
    article.story = 0
    story.size -= 1
    # Postings that were displaced make `dot` inexact, so keep to what the size allows.
    story.square = min(max(story.square - 2 * dot + 1, story.size), story.size**2)
    story.time_sum -= article.time
    _warm(story, article.time, -1)
    _warm(index.stories[_FEED], article.time, -1)


@helper
def _warm(story: Any, time: float, n_articles: int) -> None:
    """Add articles to the heat, which is kept as of the latest of their times."""
    latest = max(story.heat_time, time) if story.heat else time
    kept = story.heat * np.exp(-abs(latest - story.heat_time) / HEAT_SECONDS)
    story.heat = max(kept + n_articles * np.exp((time - latest) / HEAT_SECONDS), 0)
    story.heat_time = latest
