"""Cuts texts into *passages*, their sentences and lines, so that a model can leave out boilerplate.

Bags keep an article's passages as bytes. These are little-endian 16-bit numbers: for each passage
two halves of its hash, the number of its words, and each word's place in the article's bag.
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_lda.compiled import helper, kernel
from stream_lda.compiled.machine import Bytes, Int64s, UInt64s
from stream_lda.text.hashing import key_of, word_keys

HEADER = 3  # numbers before a passage's words
_MIN_WORDS = 3  # unless it is a line of its own, such as "ADVERTISEMENT"
_REACH = 2000  # characters in which a segmenter's next word is sought
_ABBREVIATION = 4  # bytes, with the period
_NEWLINE, _PERIOD, _COMMA, _A, _Z = b"\n.,az"
_UNSPACED_PASSAGE = re.compile(r"[^\n。!?]*[。!?]|[^\n]+")
_MAY_END = np.isin(np.arange(256), list(b'.!?"\x9d'))  # the last byte of ” is 9D


class Passages(NamedTuple):
    """All the passages of some texts."""

    heads: Int64s  # text i has the passages from `heads[i]` to `heads[i + 1]`
    bounds: Int64s  # and passage i the substrings, or the words, between its two bounds
    hashes: UInt64s  # of its bytes; the lowest bit says whether it is a line of its own


@helper
def _ends_passage(data: Bytes, start: int, end: int, following: int) -> tuple[bool, bool]:
    """Whether a substring ends a passage, and whether it ends a line."""
    ends_line = False
    for at in range(end, following):
        ends_line |= data[at] == _NEWLINE
    last = data[end - 1]
    is_abbreviation = last == _PERIOD and end - start <= _ABBREVIATION and data[start] < _A
    is_quoted_clause = data[end - 4 if last >= 0x80 else end - 2] == _COMMA
    ends = ends_line or (_MAY_END[last] and not (is_abbreviation or is_quoted_clause))
    return ends and not _A <= data[following] <= _Z, ends_line


@kernel
def _cut(data: Bytes, edges: Int64s, firsts: Int64s, passages: Passages) -> None:
    n = 0
    for row in range(len(firsts) - 1):
        first, last, starts_line = firsts[row], firsts[row + 1] - 1, True
        for i in range(first, last + 1):
            end = edges[np.uint64(2 * i + 1)]
            ends = ends_line = True
            if i < last:
                following = edges[np.uint64(2 * i + 2)]
                before, after = data[np.uint64(end - 1)], data[np.uint64(end)]
                if (following == end + 1) & (after != _NEWLINE) & (not _MAY_END[before]):
                    continue
                ends, ends_line = _ends_passage(data, edges[2 * i], end, following)
            if ends:
                is_line = starts_line and ends_line and data[end - 1] != _PERIOD
                key = key_of(data, edges[2 * first], end)
                passages.hashes[n] = key << np.uint64(1) | np.uint64(is_line)
                passages.bounds[n + 1] = first = i + 1
                n, starts_line = n + 1, ends_line
        passages.heads[row + 1] = n


def cut_passages(data: Bytes, spans: Int64s, firsts: Int64s) -> Passages:
    """Find the passages of texts, of which text i has the substrings from `firsts[i]` on."""
    heads, bounds = np.zeros(len(firsts), np.int64), np.empty(len(spans) + 1, np.int64)
    bounds[0], hashes = 0, np.empty(len(spans), np.uint64)
    _cut(data, spans.ravel(), firsts, Passages(heads, bounds, hashes))
    return Passages(heads, bounds[: heads[-1] + 1], hashes)


def pack_segmented(text: str, words: Sequence[str]) -> bytes:
    """The packed passages of a text whose words a segmenter found. Both are in lower case."""
    found = list(_UNSPACED_PASSAGE.finditer(text))
    at, positions, place_of = 0, [], dict[str, int]()
    for word in words:
        at = max(text.find(word, at, at + _REACH), at)
        positions.append(at)
        at += len(word) * text.startswith(word, at)
    places = np.array([place_of.setdefault(word, len(place_of)) for word in words], np.uint16)
    is_line = [
        match[0][-1] not in "。!?" and text[match.start() - 1 : match.start()] in "\n"
        for match in found
    ]
    hashes = word_keys(match[0].strip() for match in found) << np.uint64(1) | np.array(
        is_line, np.uint64
    )
    bounds = np.searchsorted(positions, [0, *(match.end() for match in found)])
    passages = Passages(np.array([0, len(found)]), bounds, hashes)
    return b"".join(pack_passages(passages, places, len(words)))


@kernel
def _pack(
    passages: Passages,
    places: NDArray[np.uint16],
    limit: int,
    out: NDArray[np.uint16],
    ends: Int64s,
) -> None:
    at = 0
    for row in range(len(ends) - 1):
        first, last = passages.heads[row], passages.heads[row + 1]
        # A first line is the title, which says what the article is about however often it recurs.
        has_title = last > first + 1 and passages.hashes[first] & np.uint64(1) > 0
        for i in range(first + has_title, last if last > first + 1 else first):
            start, end, key = passages.bounds[i], passages.bounds[i + 1], passages.hashes[i]
            fewest = 1 if key & np.uint64(1) else _MIN_WORDS
            if end - start >= fewest and end - passages.bounds[first] <= limit:
                out[at], out[at + 1] = key >> np.uint64(16), key >> np.uint64(32)
                out[at + 2] = end - start
                for j in range(end - start):
                    out[np.uint64(at + HEADER + j)] = places[np.uint64(start + j)]
                at += HEADER + end - start
        ends[row + 1] = 2 * at


def pack_passages(passages: Passages, places: NDArray[np.uint16], limit: int) -> list[bytes]:
    """Each text's passages as bags keep them. A text of one passage has none.

    `places` has each word's place in its bag, for the first `limit` words of a text.
    """
    out = np.empty(HEADER * len(passages.bounds) + len(places), "<u2")
    _pack(passages, places, limit, out, ends := np.zeros(len(passages.heads), np.int64))
    packed = out[: ends[-1] // 2].tobytes()
    return [packed[start:end] for start, end in pairwise(ends.tolist())] if packed else []
