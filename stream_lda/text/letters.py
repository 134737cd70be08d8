"""Lets compiled code read letters in any script, and look up words whatever their case."""

import functools
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from stream_lda.compiled import helper, kernel
from stream_lda.compiled.machine import Bytes, UInt64s, folded_product
from stream_lda.compiled.table import locate, new_table, set_at, value_at
from stream_lda.text.hashing import utf8

type Letters = NDArray[np.uint32]
"""For each code point: 0 unless it is a letter; else its lower case, its script and its case."""

LATIN = 1
IS_UPPER, IS_LOWER = 1 << 24, 1 << 25
SCRIPT_SHIFT, _POINT = 16, 0xFFFF
_FIRST_IDEOGRAPH, _FIRST_HANGUL, _END_OF_HANGUL = 0x3400, 0xAC00, 0xD7A4
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@functools.cache
def letter_table() -> Letters:
    """A letter's script is the first word of its Unicode name, with both kinds of kana as one."""
    table = np.zeros(_END_OF_HANGUL, np.uint32)
    scripts = {"LATIN": LATIN, "CJK": 2, "HANGUL": 3, "HIRAGANA": 4, "KATAKANA": 4}
    for point in (*range(0x2000), *range(0x3041, 0x30FB)):
        letter = chr(point)
        if letter.isalpha() or (point >= 0x900 and unicodedata.category(letter)[0] == "M"):
            script = scripts.setdefault(unicodedata.name(letter, "?").split()[0], len(scripts))
            case = IS_UPPER * letter.isupper() | IS_LOWER * letter.islower()
            table[point] = ord(letter.lower()[0]) | script << SCRIPT_SHIFT | case
    table[_FIRST_IDEOGRAPH:0xA000] = scripts["CJK"] << SCRIPT_SHIFT
    table[_FIRST_HANGUL:] = scripts["HANGUL"] << SCRIPT_SHIFT
    return table


def letters_of(text: str) -> Letters:
    """The entry of `letter_table` for each character."""
    table, points = letter_table(), np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32)
    return table[np.where(points < len(table), points, 0)]


@helper
def script_of(letter: int) -> int:
    return letter >> SCRIPT_SHIFT & 0xFF


@helper
def read_point(data: Bytes, at: int) -> tuple[int, int]:
    """The code point that starts at `data[at]`, and where the next one starts."""
    point = int(np.int64(data[np.uint64(at)]))
    if point < 0x80:
        return point, at + 1
    width = 2 + (point >= 0xE0) + (point >= 0xF0)
    point &= 0x7F >> width
    for i in range(at + 1, at + width):
        point = point << 6 | data[i] & 0x3F
    return point, at + width


@helper
def read_letter(data: Bytes, at: int, letters: Letters) -> tuple[int, int]:
    """The entry of `letters` for the character at `data[at]`, and where the next one starts."""
    point, at = read_point(data, at)
    return (int(np.int64(letters[np.uint64(point)])) if point < len(letters) else 0), at


@helper
def extend_hash(state: np.uint64, letter: int) -> np.uint64:
    """Add a letter to the hash of a run of letters, which starts as 0."""
    return state * np.uint64(0x10001) + np.uint64(letter & _POINT)


@helper
def _key(state: np.uint64) -> np.uint64:
    key: np.uint64 = folded_product(state, _MIXER) | np.uint64(1 << 63)
    return key


@helper
def lists_with(state: np.uint64, table: UInt64s) -> np.uint64:
    """A bit for each list of `list_table` that has the run of letters with this hash."""
    position, found = locate(table, _key(state))
    return value_at(table, position) if found else np.uint64(0)


@kernel
def _add_list(data: Bytes, letters: Letters, table: UInt64s, bit: np.uint64) -> None:
    at, state = 0, np.uint64(0)
    while at < len(data):
        letter, at = read_letter(data, at, letters)
        if letter:
            state = extend_hash(state, letter)
        elif state:
            set_at(
                table, locate(table, _key(state))[0], _key(state), lists_with(state, table) | bit
            )
            state = np.uint64(0)


def list_table(lists: Sequence[Iterable[str]]) -> UInt64s:
    """A hash table of the runs of letters in up to 64 lists of words, for `lists_with`."""
    texts = [" ".join([*words, ""]) for words in lists]
    table = new_table(int((letters_of("".join(texts)) == 0).sum()))  # every run ends at one
    for i, text in enumerate(texts):
        _add_list(np.frombuffer(utf8(text), np.uint8), letter_table(), table, np.uint64(1 << i))
    return table
