"""Finds the words of articles' openings, with their places and capitals, for phrases to be made of.

An *opening* is the start of an article as it was written. News names its subject there, and the
bag says how often the rest of the article returns to each word.
"""

import functools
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
from stream_lda.compiled.table import SALT, locate, new_table, set_at, value_at
from stream_lda.settings.text import TextSettings
from stream_lda.text.bags import Bags
from stream_lda.text.hashing import key_of, word_keys
from stream_lda.text.letters import IS_UPPER, Letters, letter_table, read_letter, read_point
from stream_lda.text.lists import LISTS
from stream_lda.text.lookup import join_texts
from stream_lda.text.word_filter import WordFilter

MAX_PHRASE_BYTES = 64
ENDINGS = "aeiouysnrdxéаеиоуыяюьйіαεηιοςυ"
"""A word's *stem* is the word without these letters at its end, but with its first three. It makes
singular and plural one in most languages, and is only used to avoid saying a thing twice."""

# The traits of a word.
CAPITAL = 1  # it has a capital, or is Chinese or Japanese, where any word may be a name
TELLS_CASE = 2  # it is in an ordinary sentence and does not open it, so a capital means a name
IN_HEADLINE = 4  # its sentence is in Title Case or capitals
JOINS = 8  # no punctuation, and at most two stop words, part it from the word before
AFTER_GAP = 16  # it joins across stop words
AFTER_LINK = 32  # across one that belongs in names, such as "of"
NUMBER = 64
SHORT = 128  # a number, a single character or an abbreviation, which is no keyword on its own

# The lists that may have a word. Title Case leaves a minor word in lower case.
_STOP, _LINK, _ABBREVIATION, _MINOR, _FIRST_NAME = 1, 2, 4, 8, 16

# An entry of `_characters` is one of `letter_table` with these in place of its script.
_HAN, _KATAKANA, _DIGIT, _ENDING, _LETTER = (1 << bit for bit in range(16, 21))
_A, _Z = b"az"
_SCRIPT, _POINT = _HAN | _KATAKANA, 0xFFFF
_SPACE, _NEWLINE, _HYPHEN, _PERIOD, _AND, _COMMA, _SLASH = b" \n-.&,/"
_APOSTROPHES, _MIDDLE_DOT = tuple(map(ord, "'’")), ord("・")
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
    lists: UInt64s  # a hash table from a word's key to the lists that have it
    bag_decides: bool  # whether a word that the bag lacks is one that the tokenizer dropped
    by_character: bool  # whether each Chinese character is a word
    salt: np.uint64


def stem(word: str) -> str:
    """The stem of a word in lower case."""
    return word[:3] + word[3:].rstrip(ENDINGS)


@functools.cache
def _characters() -> Letters:
    """Digits count as letters here, and hiragana, which holds Japanese grammar, does not."""
    letters = letter_table()
    table = np.where(letters > 0, letters & (_POINT | IS_UPPER) | _LETTER, 0).astype(np.uint32)
    table[np.isin(table & _POINT, list(map(ord, ENDINGS)))] |= _ENDING
    table[ord("0") : ord("9") + 1] = np.arange(ord("0"), ord("9") + 1) | _DIGIT
    table[0x3041:0x30A1] = 0
    table[0x30A1:0x30FB] = table[ord("ー")] = _LETTER | _KATAKANA
    table[0x3400:0xA000] = table[ord("々")] = _LETTER | _HAN
    return table


@kernel
def _find_unclean(text: Bytes, starts: Int64s, unclean: NDArray[np.bool_]) -> None:
    """Flag the openings with invisible characters, loose accents or compatibility forms."""
    for row in range(len(unclean)):
        at = starts[row]
        while at < starts[row + 1] and not unclean[row]:
            suspects = bits_between(text, at, 0xC2, 0xEF) | bits_between(text, at, 0x0D, 0x0D)
            skipped = lowest_bit(suspects)
            at += skipped
            if skipped < BLOCK and at < starts[row + 1]:
                point, at = read_point(text, at)
                unclean[row] = (
                    point in (0x0D, 0xA0, 0xAD, 0xB4, 0x2BC)
                    or 0x300 <= point < 0x370
                    or 0x591 <= point < 0x700
                    or 0x2000 <= point <= 0x2011
                    or 0x202A <= point < 0x2070
                    or point >= 0xFB00
                    or (point == 0x2019 and 0x41 <= text[at] <= 0x5A)  # O’Brien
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
    if point in _APOSTROPHES:
        is_name = length == 1 and last & following & IS_UPPER
        return after if is_name or following & _POINT >= 0x400 else 0
    in_number = point == _COMMA and last & following & _DIGIT
    return after if point in (_HYPHEN, _PERIOD, _AND) or in_number else 0


@helper
def _read_word(text: Bytes, at: int, rules: _Rules, lowered: Bytes) -> tuple[int, int, int, int]:
    """Read a word, and put it in lower case in `lowered`, whose ASCII is so already.

    Returns its end, its length, the union of its characters' entries, and its last punctuation.
    """
    letter, after = read_letter(text, at, rules.characters)
    script, length, union, inner = letter & _SCRIPT, 0, 0, 0
    while True:
        if after == at + 2 and letter & _POINT >= 0x80:
            lowered[at], lowered[at + 1] = 0xC0 | (letter & _POINT) >> 6, 0x80 | letter & 0x3F
        at, last, length, union = after, letter, length + 1, union | letter
        while not script and _A <= text[np.uint64(at)] <= _Z:
            at, last, length, union = at + 1, _LETTER, length + 1, union | _LETTER
        if text[np.uint64(at)] == _SPACE:
            return at, length, union, inner
        letter, after = read_letter(text, at, rules.characters)
        if not letter:
            resumed = _continues(text, at, length, last, rules.characters)
            if not resumed:
                return at, length, union, inner
            inner, at = text[at], resumed
            letter, after = read_letter(text, at, rules.characters)
        elif letter & _SCRIPT != script or (script == _HAN and rules.by_character):
            return at, length, union, inner


@helper
def _stem_end(text: Bytes, end: int, length: int, characters: Letters) -> int:
    for _ in range(length - 3):
        before = end - 1 - (text[np.uint64(end - 1)] >= 0x80)  # no ending has three bytes
        if (
            text[np.uint64(before)] & 0xC0 == 0x80
            or not read_letter(text, before, characters)[0] & _ENDING
        ):
            break
        end = before
    return end


@helper
def _lists_with(rules: _Rules, key: np.uint64) -> int:
    return int(np.int64(value_at(rules.lists, locate(rules.lists, key)[0])))


@helper
def _end_sentence(traits: NDArray[np.uint8], first: int, end: int, is_ordinary: bool) -> None:
    for i in range(first, first if is_ordinary else end):
        traits[i] = traits[i] & ~TELLS_CASE | IN_HEADLINE


@helper
def _read_text(
    at: int, end: int, n: int, rules: _Rules, entries: NDArray[np.int32], mask: int,
    keys: UInt64s, counts: NDArray[np.float32], lowered: Bytes, words: OpeningWords,
) -> int:  # fmt: skip
    """Write the words of one opening from index `n`, and return the next index."""
    text, sentence, opens, in_title, is_ordinary = words.text, n, True, True, False
    skipped = 3  # the stop words since the last word; 3 or more keep the next from joining it
    after_link = False
    while at < end:
        letter, after = read_letter(text, at, rules.characters)
        if not letter:
            point = read_point(text, at)[0]
            # A single line break after the title only wraps a line.
            if (point == _SPACE or (point == _NEWLINE and not in_title)) and text[after] > _SPACE:
                lowered[at] = _SPACE
            elif point == _NEWLINE or point in _SENTENCE_ENDS:
                _end_sentence(words.traits, sentence, n, is_ordinary)
                sentence, opens, is_ordinary, skipped = n, True, False, 3
                in_title &= point != _NEWLINE
            elif not (point == _MIDDLE_DOT or (point in _APOSTROPHES and skipped)):  # d'Ivoire
                opens, skipped = opens or point in _SENTENCE_STARTS, 3
            at = after
            continue

        start = at
        at, length, union, inner = _read_word(text, start, rules, lowered)
        has_capital, is_number, stem_end = union & IS_UPPER > 0, not union & _LETTER, at
        if inner == _PERIOD and length <= 4 and not union & _DIGIT:  # "U.S" is "u.s." in a bag
            lowered[at] = _PERIOD
            key, at = key_of(lowered, start, at + 1), at + (text[at] == _PERIOD)
        else:
            key = key_of(lowered, start, at)
        entry = entries[np.uint64(_position(entries, mask, keys, key, rules.salt))]
        count = counts[np.uint64(entry)] if entry >= 0 else 0
        lists = _lists_with(rules, key) if length <= 5 or not rules.bag_decides else 0
        is_short = length == 1 or is_number or (has_capital and lists & _ABBREVIATION > 0)
        if entry >= 0:  # the bag has "us" if the article has "US"
            is_word = count > 0 and (has_capital or not lists & _STOP)
        elif rules.bag_decides:
            is_word = inner == _HYPHEN and letter & _LETTER > 0 and text[start - 1] != _SLASH
        else:
            is_word = letter & _LETTER > 0 and inner != _PERIOD and not lists & _STOP
            is_word &= length > 1 or union & _HAN > 0
        if lists & _FIRST_NAME and has_capital and text[at] == _SPACE:
            is_word |= read_letter(text, at + 1, rules.characters)[0] & IS_UPPER > 0
        if is_short and has_capital and text[at] == _PERIOD and (is_word or length == 1):
            at, is_word = at + 1, True  # George W. Bush, St. Louis
        if not (is_word or (is_number and not skipped and not inner)):
            is_ordinary |= (
                not (has_capital or is_number or lists & _MINOR) and text[start - 1] == _SPACE
            )
            after_link = not skipped and lists & _LINK > 0
            skipped += 1 if length <= 4 and not is_number else 3
        elif at - start > MAX_PHRASE_BYTES:
            skipped = 3
        else:
            traits = CAPITAL * (has_capital or (union & _SCRIPT > 0 and not is_short))
            traits |= TELLS_CASE * (not opens) | NUMBER * is_number | SHORT * is_short
            is_ordinary |= not (has_capital or is_number)
            i, link = np.uint64(n), key
            if skipped < 3:
                traits |= JOINS
                if skipped:
                    traits |= AFTER_GAP | AFTER_LINK * after_link
                    link = key_of(lowered, words.ends[n - 1], at)
            words.starts[i], words.ends[i], words.traits[i] = start, at, traits
            words.counts[i], words.keys[i], words.links[i] = count, key, link
            stem_end = _stem_end(lowered, stem_end, length, rules.characters)
            words.stems[i] = key_of(lowered, start, stem_end)
            n, skipped = n + 1, 0
        opens = False
        at += (text[np.uint64(at)] == _SPACE) & (text[np.uint64(at + 1)] > _SPACE)
    _end_sentence(words.traits, sentence, n, is_ordinary)
    return n


@kernel
def _read(
    starts: Int64s, is_text: NDArray[np.bool_], indptr: Int64s, keys: UInt64s,
    counts: NDArray[np.float32], rules: _Rules, entries: NDArray[np.int32], lowered: Bytes,
    words: OpeningWords,
) -> None:  # fmt: skip
    for at in range(len(lowered)):
        lowered[at] = words.text[at] | 0x20 * (np.uint8(words.text[at] - 0x41) < 26)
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
def _add_list(table: UInt64s, keys: UInt64s, bit: int) -> None:
    for key in keys:
        position = locate(table, key)[0]
        set_at(table, position, key, value_at(table, position) | np.uint64(bit))


class OpeningReader:
    """Reads the openings in bags. `is_spaced` says whether the bags' words end at spaces."""

    def __init__(
        self, settings: TextSettings, filter: WordFilter, abbreviations: list[str], is_spaced: bool
    ) -> None:
        self._spelling = spelling = filter.spelling
        lists = {
            _STOP: filter.stop_words,
            _LINK: LISTS["name_links"].get(settings.language, "").split(),
            _MINOR: LISTS["english"]["minor_words"].split() * (settings.language == "en"),
            _FIRST_NAME: LISTS["english"]["first_names"].split() * (settings.language == "en"),
            _ABBREVIATION: [spelling.lower(word) for word in abbreviations],
        }
        table = new_table(sum(map(len, lists.values())))
        for bit, words in lists.items():
            _add_list(table, word_keys(words), bit)
        # With lemmas, a segmenter or a language's own lower case, a bag has words in other forms.
        bag_decides = is_spaced and settings.lemmas == "none" and spelling.is_plain
        self._rules = _Rules(_characters(), table, bag_decides, settings.language == "zh", SALT)

    def __call__(self, bags: Bags) -> OpeningWords:
        is_text = np.ascontiguousarray(bags.is_text)
        openings = np.where(bags.foreign, "", bags.openings).tolist()
        text, starts = join_texts(openings)
        _find_unclean(text, starts, unclean := np.zeros(len(bags), bool))
        if rows := np.flatnonzero(unclean & is_text).tolist():
            for row in rows:
                openings[row] = self._spelling.clean(openings[row].replace("\r", ""))
            text, starts = join_texts(openings)
        size = len(text) // 2 + len(bags)  # any two words of an opening take four bytes
        kinds = np.int32, np.int32, np.uint8, np.float32, np.uint64, np.uint64, np.uint64
        columns: list[NDArray[Any]] = [np.empty(size, kind) for kind in kinds]
        words = OpeningWords(text, np.zeros(len(starts), np.int64), *columns)
        entries = np.empty(6 * np.diff(bags.indptr).max(initial=0) + 2, np.int32)
        bag_arrays = is_text, bags.indptr, bags.keys, bags.counts
        _read(starts, *bag_arrays, self._rules, entries, np.empty_like(text), words)
        return words
