"""Joins the words of openings into phrases, by their capitals and by how often they stand together.

The two neighbours that are most strongly bound are joined first, as in byte-pair encoding. Learning
counts each join that is tried, so a longer phrase is counted once its parts have become phrases.
A word that joins no other is a phrase of one word.
"""

from typing import NamedTuple

import numpy as np

from stream_lda.compiled import helper, kernel
from stream_lda.compiled.machine import folded_product
from stream_lda.model.counts import Array
from stream_lda.model.phrases.tally import ALWAYS, ARTICLES, CAPITALS, prefetch_bucket, slot_of
from stream_lda.text.openings import (
    AFTER_GAP,
    AFTER_LINK,
    CAPITAL,
    IN_HEADLINE,
    JOINS,
    MAX_PHRASE_BYTES,
    NUMBER,
    SHORT,
    TELLS_CASE,
    OpeningWords,
)

MAX_WORDS = 4  # in a phrase, without its stop words
# A phrase's kind is the lowest of its words'. A PROPER word is hardly ever in lower case: "Mitch",
# but not "Leader".
COMMON, NAME, PROPER = range(3)

# Two parts join if this share of the articles that have the rarer part have them together.
_NAME_SHARE, _NAME_SHARE_ACROSS_GAP, _SHARE, _SHARE_ACROSS_GAP = 0.04, 0.15, 0.2, 0.4
_CHANCE = 2  # articles that do not count, unless both parts are names side by side
_PROPER = 0.9  # the share of uses with a capital
_CASE_MEMORY = 32  # uses
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Phrases(NamedTuple):
    """Each array has an entry for each word of `OpeningWords`. A phrase's is at its first word."""

    lengths: Array  # in words; 0 for a word inside a phrase
    keys: Array
    kinds: Array
    articles: Array  # the recent articles that have the phrase
    word_articles: Array  # and that have the word


@helper
def _key(words: OpeningWords, first: int, end: int) -> np.uint64:
    key: np.uint64 = words.keys[first]
    for i in range(first + 1, end):
        key = folded_product(key, _MIXER) ^ words.links[i]
    return key


@helper
def _kind(traits: int, tally: Array, slot: int, is_learning: bool) -> int:
    """Whether a word is a name where it stands. Learning also notes its case."""
    capitals = int(np.int64(tally[slot, CAPITALS]))
    if is_learning and traits & TELLS_CASE:
        memory = min(int(np.int64(tally[slot, ARTICLES])), _CASE_MEMORY) if capitals else 1
        capitals += int(((ALWAYS if traits & CAPITAL else 1) - capitals) / max(memory, 1))
        tally[slot, CAPITALS] = capitals
    if not traits & CAPITAL or (traits & IN_HEADLINE and not capitals):
        return COMMON
    if traits & SHORT:
        return NAME
    if not capitals or capitals > _PROPER * ALWAYS:
        return PROPER
    return NAME if traits & TELLS_CASE or capitals > ALWAYS // 2 else COMMON


@helper
def _bond(
    words: OpeningWords, phrases: Phrases, left: int, end: int, tally: Array, n_articles: int,
    article: int,
) -> tuple[float, int]:  # fmt: skip
    """How strongly a phrase is bound to the next, or 0, and how many articles have them joined."""
    right = left + phrases.lengths[left]
    if right == end or not words.traits[right] & JOINS or words.traits[left] & NUMBER:
        return 0.0, 0
    after, has_gap = right + phrases.lengths[right], words.traits[right] & AFTER_GAP
    if after - left > MAX_WORDS or words.ends[after - 1] - words.starts[left] > MAX_PHRASE_BYTES:
        return 0.0, 0
    kinds = phrases.kinds[left], phrases.kinds[right]
    if kinds[1] == PROPER and after - right > 1 and kinds[0] != PROPER and not has_gap:
        return 0.0, 0  # a title before a full name
    # "Strait of Hormuz" is one name, and "Susan Collins of Maine" is two.
    is_linked = words.traits[right] & AFTER_LINK and (kinds[0] == NAME or right == left + 1)
    together = int(np.int64(tally[slot_of(tally, _key(words, left, after), article), ARTICLES]))
    counts = (
        phrases.articles[left],
        phrases.articles[left if words.traits[right] & NUMBER else right],
    )
    rarer, commoner = max(min(counts), 1), max(counts)
    are_names = min(kinds) > COMMON
    if are_names and (is_linked or not has_gap):
        is_bound = together + 1 >= _NAME_SHARE * rarer
    else:
        least = _NAME_SHARE_ACROSS_GAP if are_names else _SHARE_ACROSS_GAP if has_gap else _SHARE
        is_bound = together - _CHANCE > (least + commoner / n_articles) * rarer
    if not is_bound:
        return 0.0, 0
    dice = (2 * together + 1) / (rarer + commoner + 1)
    return dice + (min(kinds) == PROPER and not has_gap), together


@kernel
def _join(
    words: OpeningWords, tally: Array, n_articles: int, number: int, phrases: Phrases,
    bonds: Array, together: Array,
) -> None:  # fmt: skip
    for row in range(len(words.bounds) - 1):
        first, end = words.bounds[row], words.bounds[row + 1]
        article, total = (
            (number + row, n_articles + row + 1) if number >= 0 else (-1, n_articles + 1)
        )
        for i in range(first, end):
            prefetch_bucket(tally, words.keys[i])
            prefetch_bucket(tally, _key(words, i, min(i + 2, end)))
        for i in range(first, end):
            slot = slot_of(tally, words.keys[i], article)
            phrases.lengths[i], phrases.keys[i] = 1, words.keys[i]
            phrases.articles[i] = phrases.word_articles[i] = tally[slot, ARTICLES]
            phrases.kinds[i] = _kind(words.traits[i], tally, slot, article >= 0)
        for i in range(first, end):
            bonds[i], together[i] = _bond(words, phrases, i, end, tally, total, article)

        # Going forward, join each pair whose bond is stronger than the next one.
        left = first
        while left < end:
            right = left + phrases.lengths[left]
            if not bonds[left] or bonds[right] > bonds[left]:
                left = right
                continue
            phrases.lengths[left] += phrases.lengths[right]
            phrases.lengths[right], phrases.articles[left] = 0, together[left]
            phrases.keys[left] = _key(words, left, left + phrases.lengths[left])
            if not words.traits[right] & NUMBER:
                phrases.kinds[left] = min(phrases.kinds[left], phrases.kinds[right])
            before = max(left - 1, first)
            while not phrases.lengths[before]:
                before -= 1
            for i in (left, before):
                bonds[i], together[i] = _bond(words, phrases, i, end, tally, total, article)
            left = before


def join(words: OpeningWords, tally: Array, n_articles: int, number: int = -1) -> Phrases:
    """Find the phrases, given a tally of `n_articles` articles.

    To count these articles in the tally as well, pass the `number` of the first.
    """
    size = words.bounds[-1]
    phrases = Phrases(
        np.empty(size, np.int8),
        np.empty(size, np.uint64),
        np.empty(size, np.int8),
        *np.empty((2, size), np.int32),
    )
    _join(words, tally, n_articles, number, phrases, np.empty(size), np.empty(size, np.int32))
    return phrases
