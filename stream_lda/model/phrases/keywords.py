"""An article's keywords: the phrases of its opening that are rare, and that it keeps using."""

import functools
from collections.abc import Sequence

import msgspec
import numpy as np

from stream_lda.compiled import helper, kernel
from stream_lda.compiled.table import SALT
from stream_lda.model.counts import Array
from stream_lda.model.phrases.book import Book, find, written
from stream_lda.model.phrases.joining import COMMON, Phrases
from stream_lda.text.openings import MAX_PHRASE_BYTES, SHORT, TELLS_CASE, OpeningWords

type Keywords = list[tuple[str, float]]
"""Phrases with their weights, which fall from 1."""

MAX_KEYWORDS = 8
_MIN_WEIGHT = 0.15
_BY_COUNT = np.log1p(np.arange(64) ** 1.5)  # a single mention counts for little
_PRIOR_ARTICLES = 5  # are taken to have every phrase, so that a misspelling does not lead
_LEAD_WORDS = 12  # the first word counts double, and the bonus falls by e in this many
_NAME, _SEVERAL_WORDS, _TITLED = 1.7, 1.4, 0.7  # factors; the last is for "Mr Blair"
_EVERYDAY_SHARE = 0.05  # of the articles have a word such as "president", which adds nothing
_STEPS, _PLACES = 1 << 20, 1 << 16  # a *rank* is a weight in steps, and then a place from the end
_OPEN, _CLOSE, _QUOTE, _COMMA, _PERIOD, _BACKSLASH, _U, _ZERO, _SPACE, _NEWLINE = b'[]",.\\u0 \n'
_HEX = np.frombuffer(b"0123456789abcdef", np.uint8)
_MAX_JSON_BYTES = MAX_KEYWORDS * (len(r"\u0000") * MAX_PHRASE_BYTES + len('["",1.00],')) + 3


@helper
def _find_repeats(
    words: OpeningWords, first: int, end: int, salt: np.uint64, table: Array, firsts: Array,
    counts: Array,
) -> None:  # fmt: skip
    """Give each word the first one with its stem, and that one the stem's count in the opening."""
    mask = len(table) - 1
    for i in range(first, end):
        position = int(np.int64(words.stems[i] * salt >> np.uint64(40))) & mask
        while table[position] >= first and words.stems[table[position]] != words.stems[i]:
            position = (position + 1) & mask
        if table[position] < first:
            table[position], counts[i] = i, 0
        j = firsts[i] = table[position]
        counts[j] += 1


@helper
def _rank(
    words: OpeningWords, phrases: Phrases, first: int, end: int, rarity: Array, lead: Array,
    firsts: Array, counts: Array, owners: Array, ranks: Array,
) -> int:  # fmt: skip
    """Write a rank for each phrase that may be a keyword, and return how many there are."""
    n = 0
    for i in range(first, end):
        length, traits = phrases.lengths[i], words.traits[i]
        if not length or (length == 1 and traits & SHORT):
            continue
        last, is_name = firsts[i + length - 1], phrases.kinds[i] > COMMON
        count = words.counts[i + length - 1] or counts[last]
        weight = rarity[min(phrases.articles[i], len(rarity) - 1)]
        weight = weight * lead[last - first] * (_NAME if is_name else 1)
        if length > 1:
            weight *= _SEVERAL_WORDS * (_TITLED if is_name and traits & SHORT else 1)
            # The later uses of "Mueller" count for the first full name that ends with it.
            if is_name and not owners[last] and not traits & SHORT:
                owners[last] = phrases.keys[i]
            for j in range(i, i if owners[last] == phrases.keys[i] else i + length - 1):
                count = min(count, words.counts[j] or counts[firsts[j]])
        weight *= _BY_COUNT[int(min(np.ceil(count), len(_BY_COUNT) - 1))]
        steps = int(weight * _STEPS) + (traits & TELLS_CASE)  # the better spelling wins a tie
        ranks[n], n = steps * _PLACES + end - 1 - i, n + 1
    return n


@helper
def _put(out: Array, at: int, codes: tuple[int, ...]) -> int:
    for i in range(len(codes)):
        out[np.uint64(at + i)] = codes[i]
    return at + len(codes)


@helper
def _put_in_string(out: Array, at: int, byte: int) -> int:
    if byte < _SPACE or byte in (_QUOTE, _BACKSLASH):
        high, low = int(np.int64(_HEX[byte >> 4])), int(np.int64(_HEX[byte & 15]))
        return _put(out, at, (_BACKSLASH, _U, _ZERO, _ZERO, high, low))
    out[np.uint64(at)] = byte
    return at + 1


@helper
def _write(
    words: OpeningWords, phrases: Phrases, i: int, book: Book, percent: int, out: Array, at: int
) -> int:
    """Write `["phrase",0.25],` at `out[at]`, and return where it ends."""
    at = _put(out, at, (_OPEN, _QUOTE))
    slot = -1 if words.traits[i] & TELLS_CASE else find(book, phrases.keys[i])
    if slot >= 0 and book.votes[slot]:
        for j in range(MAX_PHRASE_BYTES):
            if not book.spellings[slot, j]:
                break
            at = _put_in_string(out, at, int(np.int64(book.spellings[slot, j])))
    else:
        for j in range(words.starts[i], words.ends[i + phrases.lengths[i] - 1]):
            at = _put_in_string(out, at, written(words.text, j))
    units, tenths, rest = _ZERO + percent // 100, _ZERO + percent // 10 % 10, _ZERO + percent % 10
    return _put(out, at, (_QUOTE, _COMMA, units, _PERIOD, tenths, rest, _CLOSE, _COMMA))


@kernel
def _choose(
    words: OpeningWords, phrases: Phrases, book: Book, n_articles: int, rarity: Array, lead: Array,
    salt: np.uint64, table: Array, out: Array,
) -> int:  # fmt: skip
    """Write a line of JSON for each article to `out`. Returns the bytes written."""
    size = len(phrases.keys)
    firsts, counts, ranks = np.empty(size, np.int64), np.empty(size), np.empty(size, np.int64)
    owners, is_said = np.zeros(size, np.uint64), np.zeros(size, np.bool_)
    at = 0
    for row in range(len(words.bounds) - 1):
        first, end, top = words.bounds[row], words.bounds[row + 1], 0
        _find_repeats(words, first, end, salt, table, firsts, counts)
        n_ranks = _rank(words, phrases, first, end, rarity, lead, firsts, counts, owners, ranks)
        out[at], at, n, rank = _OPEN, at + 1, 0, 1 << 62
        while n < MAX_KEYWORDS:
            last, rank = rank, 0
            for i in range(n_ranks):
                rank = max(rank, ranks[i] if ranks[i] < last else 0)
            best, top = end - 1 - rank % _PLACES, max(top, rank)
            if rank <= _MIN_WEIGHT * top:
                break
            inside = range(best, best + phrases.lengths[best])
            repeats = adds = False
            for i in inside:
                repeats |= is_said[firsts[i]]
                is_rare = phrases.word_articles[i] <= _EVERYDAY_SHARE * n_articles + 1
                adds |= is_rare and not words.traits[i] & SHORT and not is_said[firsts[i]]
            if adds or not repeats:
                for i in inside:
                    is_said[firsts[i]] = True
                percent = int(rank / top * 100 + 0.5)
                at, n = _write(words, phrases, best, book, percent, out, at), n + 1
        at = _put(out, at - (n > 0), (_CLOSE, _NEWLINE))
    return at


def choose_keywords(
    words: OpeningWords, phrases: Phrases, book: Book, n_articles: int
) -> list[str]:
    """Each article's `Keywords`, as the JSON that Redis stores, since objects would cost as much
    as choosing them. `n_articles` is how many the phrases were counted in."""
    n_rows, longest = len(words.bounds) - 1, int(np.diff(words.bounds).max(initial=0))
    lead = 1 + np.exp(np.arange(longest) / -_LEAD_WORDS)
    table = np.full(4 << longest.bit_length(), -1)
    out = np.empty(n_rows * _MAX_JSON_BYTES, np.uint8)
    size = _choose(words, phrases, book, n_articles, _rarity(n_articles), lead, SALT, table, out)
    return str(out[:size].data, "utf-8", "replace").split("\n")[:-1]


def decode_keywords(texts: Sequence[str]) -> list[Keywords]:
    return msgspec.json.Decoder(Keywords).decode_lines("\n".join(texts))


@functools.lru_cache(maxsize=2)
def _rarity(n_articles: int) -> Array:
    """The IDF of a phrase, by how many of the articles have it."""
    return 1 + np.log(
        (n_articles + _PRIOR_ARTICLES) / (np.arange(n_articles + 1) + _PRIOR_ARTICLES)
    )
