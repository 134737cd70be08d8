"""Reads simple substrings in compiled code, with the result that spaCy would give.

Words end at punctuation, so it does not matter how spaCy groups the punctuation around them.
spaCy matters only where it may cut between two letters, or where `words.written_words` joins
letters across punctuation. A substring with neither is *simple*: its words are its runs of letters.
"""

import unicodedata

import numpy as np
from numpy.typing import NDArray

from stream_lda.compiled import helper, kernel
from stream_lda.compiled.machine import PADDING, Bytes, Int64s, UInt64s
from stream_lda.compiled.table import locate, new_table, set_at, value_at
from stream_lda.text.hashing import key_of, word_keys
from stream_lda.text.letters import read_point
from stream_lda.text.spelling import Spelling
from stream_lda.text.word_filter import KEPT, UNITS, WordFilter
from stream_lda.text.words import MAX_SUBSTRING_LENGTH, MAX_WORD_LENGTH

IRREGULAR_LANGUAGES = frozenset({"el", "id", "ms"})
"""Their affix rules cut between letters, so no substring is simple. A test checks the others."""

# The kinds of listed runs: stop words, those that capitals may make names, words that get the mark
# `KEPT`, and runs that need spaCy.
_STOP, _NAME, _MARKED, _SPECIAL = 1, 2, 3, 4
_KEPT = ord(KEPT)
_UNKNOWN = 0
_SPACE, _NEWLINE, _PERIOD, _AT, _AND, _APOSTROPHE, _HYPHEN, _COLON, _SLASH = b" \n.@&'-:/"
_ZERO, _NINE, _CAPITAL_A, _CAPITAL_Z, _A, _E, _S, _Z = b"09AZaesz"


def _normal_forms(spelling: Spelling) -> NDArray[np.uint16]:
    """A table from each code point below U+2040 to its cleaned, lower-case form.

    Letters map to `_A` or above. Digits and the punctuation that `_is_simple` examines map to
    themselves, other punctuation to a space, and all else to `_UNKNOWN`.
    """
    table = np.full(0x2040, _UNKNOWN, np.uint16)
    for point in (*range(0x21, 0x530), *range(0x2010, len(table))):
        written = spelling.clean(chr(point))
        normal = spelling.lower(written) if written.isalpha() else written
        if len(normal) != 1 or written == "Σ":  # its lower case depends on its place in the word
            continue
        if normal == "·" or written.isalpha() != normal.isalpha():  # see `spelling`
            continue
        category = unicodedata.category(normal)
        if normal in "0123456789.@&'-:/" or (category == "Ll" and ord(normal) < 0x530):
            table[point] = ord(normal)
        elif category[0] in "PSZ":
            table[point] = _SPACE
    return table


@helper
def _decode(
    data: Bytes, start: int, end: int, normal_forms: NDArray[np.uint16], characters: Int64s
) -> int:
    """Write the normal form of each character to `characters`. Returns how many; 0 if it cannot."""
    size = 0
    while start < end:
        point, start = read_point(data, start)
        if (
            point >= len(normal_forms)
            or normal_forms[point] == _UNKNOWN
            or size == MAX_SUBSTRING_LENGTH
        ):
            return 0
        characters[size] = normal_forms[point]
        size += 1
    characters[size] = characters[size + 1] = characters[size + 2] = _SPACE
    return size


@helper
def _is_dropped(data: Bytes, start: int, end: int) -> bool:
    """Whether it is ASCII that `words.substrings` drops: a URL, or encoded data such as base64."""
    digits = is_url = False
    n_letters = domain = 0  # the lower-case letters up to here, and where a ".com" would start
    for i in range(start, end):
        byte = data[i]
        if byte >= 0x80:
            return False
        digits |= _ZERO <= byte <= _NINE
        if byte == _SLASH:
            is_url |= n_letters >= 2 and domain == i - n_letters
            is_url |= i > start and data[i - 1] == _COLON and data[i + 1] == _SLASH
        domain = i + 1 if byte == _PERIOD and n_letters >= 2 else domain
        n_letters = n_letters + 1 if _A <= byte <= _Z else 0
    return is_url or (digits and end - start > MAX_SUBSTRING_LENGTH)


@helper
def _is_simple(characters: Int64s, size: int) -> bool:
    """Whether its punctuation only separates words, unlike in U.S., AT&T or COVID-19."""
    in_word = in_number = False
    for i in range(size):
        point, following = characters[i], characters[i + 1]
        letter_follows, digit_follows = following >= _A, _ZERO <= following <= _NINE
        if point >= _A:
            in_word = True
        elif _ZERO <= point <= _NINE:
            in_number = True
        else:
            after_run = in_word | in_number
            is_possessive = (following == _S) & (characters[i + 2] < _A)
            if (
                (after_run & letter_follows & ((point == _PERIOD) | (point == _AND)))
                | (after_run & (letter_follows | digit_follows) & (point == _AT))
                | (in_word & digit_follows & (point == _HYPHEN))
                | ((i > 0) & letter_follows & (not is_possessive) & (point == _APOSTROPHE))
                | ((point == _COLON) & (following == _SLASH))
            ):
                return False
            in_word = in_number = False
    return True


@helper
def _may_be_name(out: Bytes, start: int, end: int, has_capital: bool, listed: UInt64s) -> bool:
    """Whether a run that starts with a digit may be like "5G" or "49ers". It spoils the run."""
    while start < end and out[start] <= _NINE:
        start += 1
    if start == end or not (has_capital or (out[start] == _E and out[end - 1] == _S)):
        return False
    out[start - 1] = _ZERO
    return not locate(listed, key_of(out, start - 1, end))[1]  # units are listed as "0km"


@helper
def _write_words(
    characters: Int64s, size: int, has_capital: bool, listed: UInt64s, out: Bytes, at: int
) -> int:
    """Write each word and a space from `out[at]`, and return where they end.

    Returns -1 at a special run.
    """
    first, start = 0, at
    for i in range(size + 1):
        point = characters[i]
        if point >= 0x80:
            out[at], out[at + 1] = 0xC0 | point >> 6, 0x80 | point & 0x3F
            at += 2
        elif point >= _A or _ZERO <= point <= _NINE:
            out[at] = point
            at += 1
        else:
            position, is_listed = locate(listed, key_of(out, start, at))
            kind = value_at(listed, position) if is_listed else np.uint64(0)
            out[at] = point
            starts_name = point == _SLASH and locate(listed, key_of(out, start, at + 1))[1]  # 9/11
            if kind == _SPECIAL or (kind == _NAME and has_capital) or starts_name:
                return -1
            if characters[first] < _A and _may_be_name(out, start, at, has_capital, listed):
                return -1
            if kind == _MARKED:
                for j in range(at - 1, start - 1, -1):
                    out[j + 2] = out[j]
                out[start], out[start + 1], out[at + 2] = _KEPT, _SPACE, _SPACE
                start = at + 3
            if not is_listed and characters[first] >= _A and 1 < i - first <= MAX_WORD_LENGTH:
                out[at] = _SPACE
                start = at + 1
            first, at = i + 1, start
    return at


@kernel
def _read(
    data: Bytes,
    spans: Int64s,
    normal_forms: NDArray[np.uint16],
    listed: UInt64s,
    characters: Int64s,
    out: Bytes,
    is_simple: NDArray[np.bool_],
) -> int:
    at = 0
    for i in range(len(spans)):
        start, end = spans[i, 0], spans[i, 1]
        size = _decode(data, start, end, normal_forms, characters)
        has_capital = False
        for j in range(start, end):
            has_capital |= _CAPITAL_A <= data[j] <= _CAPITAL_Z
        if size and _is_simple(characters, size):
            written = _write_words(characters, size, has_capital, listed, out, at)
        else:
            written = at if _is_dropped(data, start, end) else -1
        is_simple[i] = written >= 0
        if is_simple[i]:
            out[written] = _NEWLINE
            at = written + 1
    return at


@kernel
def _add_listed(listed: UInt64s, keys: UInt64s, kind: int) -> None:
    for i in range(len(keys)):
        set_at(listed, locate(listed, keys[i])[0], keys[i], np.uint64(kind))


class SimpleSubstrings:
    """Reads the simple substrings of one language.

    `special` holds the runs of letters that a special case of spaCy's cuts, such as "gonna".
    """

    def __init__(self, filter: WordFilter, special: set[str]) -> None:
        kinds = {
            _STOP: filter.stop_words | {f"0{unit}" for unit in UNITS},
            _NAME: frozenset(map(filter.spelling.lower, filter.names)),
            _MARKED: filter.kept,
            _SPECIAL: special | filter.special,
        }
        self._normal_forms = _normal_forms(filter.spelling)
        self._listed = new_table(4 * sum(map(len, kinds.values())))
        for kind, words in kinds.items():
            _add_listed(self._listed, word_keys(words), kind)

    def read(self, data: Bytes, spans: Int64s) -> tuple[NDArray[np.bool_], bytes]:
        """Read the substrings of `data` whose starts and ends are in `spans`, of shape (n, 2).

        Returns:
            is_simple: (n,). Which of them could be read here.
            lines: A line for each of those, with its words, each followed by a space.
        """
        is_simple = np.empty(len(spans), bool)
        characters = np.empty(MAX_SUBSTRING_LENGTH + 3, np.int64)
        out = np.empty(4 * len(data) + len(PADDING), np.uint8)
        size = _read(data, spans, self._normal_forms, self._listed, characters, out, is_simple)
        return is_simple, out[:size].tobytes()
