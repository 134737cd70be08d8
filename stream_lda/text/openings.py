"""Finds the words of articles' openings, with their places and capitals, for phrases to be made of.

An *opening* is the start of an article as it was written. News names its subject there, and the
bag says how often the rest of the article returns to each word.
"""

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_lda.compiled import helper, kernel
from stream_lda.compiled.machine import (
    BLOCK,
    Bytes,
    Int64s,
    UInt64s,
    bits_between,
    lowest_bit,
)
from stream_lda.compiled.table import SALT, locate, new_table, set_at
from stream_lda.text.bags import Bags
from stream_lda.text.hashing import key_of, word_keys
from stream_lda.text.letters import IS_UPPER, Letters, letter_table, read_letter, read_point
from stream_lda.text.lookup import join_texts
from stream_lda.text.spelling import Spelling

MAX_PHRASE_BYTES = 64
ENDINGS = "aeiouysnrxéаеиоуыяюьйіαεηιοςυ"
"""A word's *stem* is the word without these letters at its end, but with its first three. It makes
singular and plural one in most languages, and is only used to avoid saying a thing twice."""

# The traits of a word.
CAPITAL = 1  # it has a capital, or is in katakana
TELLS_CASE = 2  # it is in an ordinary sentence and does not open it, so a capital means a name
IN_HEADLINE = 4  # all words of its sentence have capitals
JOINS = 8  # no punctuation, and at most two stop words, part it from the word before
AFTER_GAP = 16  # it joins across stop words
NUMBER = 32
SHORT = 64  # a number or a single character, which is no keyword on its own

# An entry of `_characters` is one of `letter_table` with these in place of its script.
_HAN, _KATAKANA, _DIGIT, _ENDING, _LETTER = (1 << bit for bit in range(16, 21))
_SCRIPT, _POINT = _HAN | _KATAKANA, 0xFFFF
_SPACE, _NEWLINE, _RETURN, _HYPHEN, _PERIOD, _AND, _APOSTROPHE, _COMMA = b" \n\r-.&',"
_CURLY_APOSTROPHE, _MIDDLE_DOT = map(ord, "’・")
_SENTENCE_ENDS = tuple(map(ord, ".!?:|。"))
_SENTENCE_STARTS = tuple(map(ord, '"“‘«„—–-'))


class OpeningWords(NamedTuple):
    """The words and numbers of some openings, in order. Stop words are left out."""

    text: Bytes  # the openings in UTF-8
    bounds: Int64s  # article i has the words from `bounds[i]` to `bounds[i + 1]`
    starts: NDArray[np.int32]  # of each word in `text`
    ends: NDArray[np.int32]
    traits: NDArray[np.uint8]
    counts: NDArray[np.float32]  # in the whole article; 0 if its bag has the word in another form
    keys: UInt64s  # of the word in lower case
    links: UInt64s  # the same, with any stop words across which it joins
    stems: UInt64s


class _Rules(NamedTuple):
    characters: Letters
    stop_words: UInt64s  # a hash table
    bag_decides: bool  # whether a word that the bag lacks is one that the tokenizer dropped
    by_character: bool  # whether each Chinese character is a word
    salt: np.uint64


@functools.cache
def _characters() -> Letters:
    """Digits count as letters here, and hiragana, which holds Japanese grammar, does not."""
    letters = letter_table()
    table = np.where(letters > 0, letters & (_POINT | IS_UPPER) | _LETTER, 0).astype(np.uint32)
    table[np.isin(table & _POINT, list(map(ord, ENDINGS)))] |= _ENDING
    table[ord("0") : ord("9") + 1] = np.arange(ord("0"), ord("9") + 1) | _DIGIT
    table[0x3041:0x30A1] = 0
    table[0x30A1:0x30FB] = table[ord("ー")] = _LETTER | _KATAKANA | IS_UPPER
    table[0x3400:0xA000] = table[ord("々")] = _LETTER | _HAN
    return table


@kernel
def _find_unclean(text: Bytes, starts: Int64s, unclean: NDArray[np.bool_]) -> None:
    """Flag the openings with invisible characters, loose accents or compatibility forms."""
    for row in range(len(unclean)):
        at = starts[row]
        while at < starts[row + 1] and not unclean[row]:
            skipped = lowest_bit(bits_between(text, at, 0xC2, 0xEF))
            at += skipped
            if skipped < BLOCK and at < starts[row + 1]:
                point, at = read_point(text, at)
                unclean[row] = (
                    point in (0xAD, 0xB4, 0x2BC)
                    or 0x300 <= point < 0x370
                    or 0x591 <= point < 0x700
                    or 0x2000 <= point <= 0x2011
                    or 0x202A <= point < 0x2070
                    or point >= 0xFB00
                )


@helper
def _position(
    entries: NDArray[np.int32], mask: int, keys: UInt64s, key: np.uint64, salt: np.uint64
) -> int:
    """Where a word's index in `keys` is or would go in `entries`, whose free places hold -1."""
    position = int(np.int64(key * salt >> np.uint64(40))) & mask
    while (
        entries[np.uint64(position)] >= 0 and keys[np.uint64(entries[np.uint64(position)])] != key
    ):
        position = (position + 1) & mask
    return position


@helper
def _continues(text: Bytes, at: int, length: int, last: int, characters: Letters) -> int:
    """Where a word goes on after the punctuation at `at`, or 0: no-deal, U.S., 3.5, O'Brien."""
    point, after = read_point(text, at)
    following = read_letter(text, after, characters)[0]
    if not following or (following | last) & _SCRIPT:
        return 0
    if point in (_APOSTROPHE, _CURLY_APOSTROPHE):
        is_name = length == 1 and last & following & IS_UPPER
        return after if is_name or following & _POINT >= 0x400 else 0
    in_number = point == _COMMA and last & following & _DIGIT
    return after if point in (_HYPHEN, _PERIOD, _AND) or in_number else 0


@helper
def _read_word(
    text: Bytes, start: int, rules: _Rules, lowered: Bytes
) -> tuple[int, int, int, int, int]:
    """Copy the word at `start` to the same place in `lowered`, in lower case.

    Returns its end, its stem's end, its length, the union of its characters' entries, and the last
    punctuation inside it.
    """
    letter, after = read_letter(text, start, rules.characters)
    at = stem_end = start
    script, length, union, inner = letter & _SCRIPT, 0, 0, 0
    while True:
        if after == at + 1:
            lowered[np.uint64(at)] = letter
        elif after == at + 2 and letter & _POINT >= 0x80:
            lowered[at], lowered[at + 1] = 0xC0 | (letter & _POINT) >> 6, 0x80 | letter & 0x3F
        else:
            for i in range(at, after):
                lowered[i] = text[i]
        at, last, length, union = after, letter, length + 1, union | letter
        stem_end = stem_end if (length > 3) & (letter & _ENDING > 0) else at
        letter, after = read_letter(text, at, rules.characters)
        if not letter:
            resumed = text[at] != _SPACE and _continues(text, at, length, last, rules.characters)
            if not resumed:
                return at, stem_end, length, union, inner
            for i in range(at, resumed):
                lowered[i] = inner = text[i]
            at = resumed
            letter, after = read_letter(text, at, rules.characters)
        elif letter & _SCRIPT != script or (script == _HAN and rules.by_character):
            return at, stem_end, length, union, inner


@helper
def _end_sentence(traits: NDArray[np.uint8], first: int, end: int) -> None:
    for i in range(first, end):
        if not traits[i] & (CAPITAL | NUMBER):
            return
    for i in range(first, end):
        traits[i] = traits[i] & ~TELLS_CASE | IN_HEADLINE


@helper
def _read_text(
    at: int, end: int, n: int, rules: _Rules, entries: NDArray[np.int32], mask: int,
    keys: UInt64s, counts: NDArray[np.float32], lowered: Bytes, words: OpeningWords,
) -> int:  # fmt: skip
    """Write the words of one opening from index `n`, and return the next index."""
    text, sentence, opens, in_title = words.text, n, True, True
    skipped = 3  # the stop words since the last word; 3 or more keep the next from joining it
    while at < end:
        letter, after = read_letter(text, at, rules.characters)
        if not letter:
            point = read_point(text, at)[0]
            lowered[at] = _SPACE
            # A single line break after the title only wraps a line.
            is_space = point == _SPACE or (point == _NEWLINE and not in_title)
            if is_space and text[after] > _SPACE:
                pass
            elif point == _NEWLINE or point in _SENTENCE_ENDS:
                _end_sentence(words.traits, sentence, n)
                sentence, opens, skipped, in_title = n, True, 3, in_title and point != _NEWLINE
            elif point == _MIDDLE_DOT or (point in (_APOSTROPHE, _CURLY_APOSTROPHE) and skipped):
                for i in range(at, after):  # Côte d'Ivoire
                    lowered[i] = _SPACE
            else:
                opens, skipped = opens or point in _SENTENCE_STARTS, 3
            at = after
            continue

        start = at
        at, stem_end, length, union, inner = _read_word(text, start, rules, lowered)
        is_initial = length == 1 and union & IS_UPPER and text[at] == _PERIOD
        if is_initial or (inner == _PERIOD and length <= 4 and not union & _DIGIT):
            lowered[at] = _PERIOD
            at += text[at] == _PERIOD
            key = key_of(lowered, start, at + (text[at - 1] != _PERIOD))
        else:
            key = key_of(lowered, start, at)
        entry = entries[np.uint64(_position(entries, mask, keys, key, rules.salt))]
        count = counts[entry] if entry >= 0 else 0
        is_number = not union & _LETTER
        if entry >= 0 and (union & IS_UPPER or length > 4):
            is_word = count > 0
        elif entry >= 0 or not rules.bag_decides:  # the bag has "us" if the article has "US"
            is_word = not locate(rules.stop_words, key)[1] and (length > 1 or union & _HAN > 0)
            is_word &= count > 0 if entry >= 0 else bool(letter & _LETTER) and inner != _PERIOD
        else:
            is_word = inner == _HYPHEN and letter & _LETTER > 0
        if not (is_word or is_initial or (is_number and not skipped and not inner)):
            skipped += 1 if length <= 4 and not is_number else 3
        elif at - start > MAX_PHRASE_BYTES:
            skipped = 3
        else:
            traits = (CAPITAL if union & IS_UPPER else 0) | (0 if opens else TELLS_CASE)
            traits |= NUMBER | SHORT if is_number else SHORT if length == 1 else 0
            words.links[n] = key
            if skipped < 3:
                traits |= JOINS
                if skipped:
                    traits |= AFTER_GAP
                    words.links[n] = key_of(lowered, words.ends[n - 1], at)
            words.starts[n], words.ends[n], words.traits[n] = start, at, traits
            words.counts[n], words.keys[n] = count, key
            words.stems[n] = key_of(lowered, start, stem_end)
            n, skipped = n + 1, 0
        opens = False
    _end_sentence(words.traits, sentence, n)
    return n


@kernel
def _read(
    starts: Int64s, is_text: NDArray[np.bool_], indptr: Int64s, keys: UInt64s,
    counts: NDArray[np.float32], rules: _Rules, entries: NDArray[np.int32], lowered: Bytes,
    words: OpeningWords,
) -> None:  # fmt: skip
    n = 0
    for row in range(len(is_text)):
        mask, start, end = 1, starts[row], starts[row + 1] - 1
        while mask < 3 * (indptr[row + 1] - indptr[row]):
            mask = 2 * mask + 1
        for i in range(mask + 1):
            entries[i] = -1
        for entry in range(indptr[row], indptr[row + 1]):
            entries[np.uint64(_position(entries, mask, keys, keys[entry], rules.salt))] = entry
        if is_text[row]:
            n = _read_text(start, end, n, rules, entries, mask, keys, counts, lowered, words)
        for at in range(end if is_text[row] else start, end):
            if not words.text[at]:  # the end of a token
                key = key_of(words.text, start, at)
                entry = entries[_position(entries, mask, keys, key, rules.salt)]
                if entry >= 0 and counts[entry] > 0 and at - start <= MAX_PHRASE_BYTES:
                    words.starts[n], words.ends[n], words.traits[n] = start, at, 0
                    words.keys[n] = words.links[n] = words.stems[n] = key
                    words.counts[n], n = counts[entry], n + 1
                start = at + 1
        words.bounds[row + 1] = n


@kernel
def _add_keys(table: UInt64s, keys: UInt64s) -> None:
    for key in keys:
        set_at(table, locate(table, key)[0], key, key)


class OpeningReader:
    """Reads the openings in bags.

    If `bag_decides`, the bags have each word as written but in lower case, so a word that an
    article's bag lacks is a stop word or part of an address. Otherwise `stop_words` decide.
    """

    def __init__(
        self, spelling: Spelling, stop_words: Iterable[str], bag_decides: bool, by_character: bool
    ) -> None:
        keys = word_keys(stop_words)
        _add_keys(table := new_table(len(keys)), keys)
        self._clean = spelling.clean
        self._rules = _Rules(_characters(), table, bag_decides, by_character, SALT)

    def __call__(self, bags: Bags) -> OpeningWords:
        is_text = np.ascontiguousarray(bags.is_text)
        openings = bags.openings.copy()
        openings[bags.foreign] = ""
        openings[is_text] = [
            opening.replace("\xa0", " ").replace("\r", "") for opening in openings[is_text]
        ]
        text, starts = join_texts(openings.tolist())
        _find_unclean(text, starts, unclean := np.zeros(len(bags), bool))
        if len(rows := np.flatnonzero(unclean & is_text)):
            openings[rows] = list(map(self._clean, openings[rows]))
            text, starts = join_texts(openings.tolist())
        size = len(text) // 2 + 1  # a character of another script can follow a letter at once
        kinds = np.int32, np.int32, np.uint8, np.float32, np.uint64, np.uint64, np.uint64
        columns: list[NDArray[Any]] = [np.empty(size, kind) for kind in kinds]
        words = OpeningWords(text, np.zeros(len(starts), np.int64), *columns)
        entries = np.empty(6 * np.diff(bags.indptr).max(initial=0) + 2, np.int32)
        bag_arrays = is_text, bags.indptr, bags.keys, bags.counts
        _read(starts, *bag_arrays, self._rules, entries, np.empty_like(text), words)
        return words
