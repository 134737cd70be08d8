"""A bounded cache of the words in each substring, which compiled code searches.

A *substring* is, as in spaCy's tokenizer, the text between two stretches of white space. Here any
space, no-break space or ASCII control character ends one. The cache maps the `quick_key` of a
substring to a *word code*:

- 0, if it has no words;
- the key of its word, if it has one;
- else an index into the array `word_lists`, where the number of words is followed by their keys.
  Such an index is below `LOWEST_KEY`, so it cannot be mistaken for a key. A word's mark (see
  `word_filter`) is listed like a word of its own, as a small number before the word's key.

Nothing is ever removed. A full cache is replaced by an empty one.
"""

import threading

import numpy as np

from stream_lda.compiled import helper, kernel
from stream_lda.compiled.machine import (
    BLOCK,
    PADDING,
    Bytes,
    Int64s,
    UInt64s,
    bits_between,
    lowest_bit,
)
from stream_lda.compiled.table import locate, new_table, prefetch_key, set_at, value_at
from stream_lda.text.hashing import LOWEST_KEY, key_of, quick_key

CAPACITY = 2**20 - 1
"""The number of substrings in a full cache. It must exceed what the longest article can have."""

_PREFETCH_DISTANCE = 48  # lookups that pass while one entry comes from memory
_NO_WORDS, _ONE = np.uint64(0), np.uint64(1)
# The indices of the array `used`, which says how full each part of the cache is.
_SUBSTRINGS, _WORD_LISTS, _WORDS, _LETTERS = range(4)
_SPACE, _NEWLINE = b" \n"


@kernel
def _split(data: Bytes, edges: Int64s) -> int:
    """Write the start and the end of each substring to `edges`. Returns how many there are."""
    n_edges = before = no_break_before = np.uint64(0)
    last = np.uint64(BLOCK - 1)
    for offset in range(0, len(data) - BLOCK, BLOCK):
        no_break = bits_between(data, offset, 0xC2, 0xC2)
        no_break &= bits_between(data, offset + 1, 0xA0, 0xA0)
        visible = bits_between(data, offset, 0x21, 0xFF)
        visible &= ~(no_break | no_break << _ONE | no_break_before)
        changes = visible ^ (visible << _ONE | before)
        before, no_break_before = visible >> last, no_break >> last
        while changes:
            for _ in range(12):  # in groups, whose number the processor can predict
                edges[n_edges] = offset + lowest_bit(changes)
                n_edges += np.uint64(changes != 0)
                changes &= changes - _ONE
    return int(np.int64(n_edges >> _ONE))


def substring_spans(data: Bytes) -> Int64s:
    """The start and end of each substring of UTF-8 text that ends with `PADDING`: (n, 2)."""
    edges = np.empty(len(data), np.int64)
    return edges[: 2 * _split(data, edges)].reshape(-1, 2)


@kernel
def _find(data: Bytes, table: UInt64s, spans: Int64s, word_codes: UInt64s, missed: Int64s) -> int:
    """Fill the last two arrays for `SubstringCache.find`. Returns the number that were missed.

    Two short passes are faster than one, because the processor can overlap their iterations.
    """
    n_substrings, n_missed = len(spans), 0
    edges = spans.ravel()  # with a fixed stride
    for i in range(n_substrings):
        word_codes[i] = quick_key(data, edges[np.uint64(2 * i)], edges[np.uint64(2 * i + 1)])
    for i in range(n_substrings):
        if i + _PREFETCH_DISTANCE < n_substrings:
            prefetch_key(table, word_codes[np.uint64(i + _PREFETCH_DISTANCE)])
        position, found = locate(table, word_codes[i])
        if found:
            word_codes[i] = value_at(table, position)
        else:
            missed[n_missed] = i
            n_missed += 1
    return n_missed


@helper
def _add_word(
    lines: Bytes, start: int, end: int, words: UInt64s, letters: Bytes, used: Int64s
) -> np.uint64:
    """Add `lines[start:end]` to the lexicon's two arrays, unless it is there. Returns its key."""
    key = key_of(lines, start, end)
    position, found = locate(words, key)
    if not found:
        first = used[_LETTERS]
        for i in range(end + 1 - start):
            letters[first + i] = lines[start + i]
        set_at(words, position, key, np.uint64(first))
        used[_LETTERS] += end + 1 - start
        used[_WORDS] += 1
    return key


@kernel
def _store(
    lines: Bytes,
    missed: Int64s,
    word_codes: UInt64s,
    table: UInt64s,
    word_lists: UInt64s,
    words: UInt64s,
    letters: Bytes,
    used: Int64s,
) -> None:
    at = 0
    for i in range(len(missed)):
        prefetch_key(table, word_codes[missed[min(i + 4, len(missed) - 1)]])
        head, n_words, start = used[_WORD_LISTS], 0, at
        while lines[at] != _NEWLINE:
            if lines[at] == _SPACE:
                n_words += 1
                word_lists[head + n_words] = (
                    np.uint64(lines[start])
                    if lines[start] < _SPACE
                    else _add_word(lines, start, at, words, letters, used)
                )
                start = at + 1
            at += 1
        at += 1
        key = word_codes[missed[i]]
        position, found = locate(table, key)
        if not found:
            code = word_lists[head + 1] if n_words else _NO_WORDS
            if n_words > 1:
                code, word_lists[head] = np.uint64(head), n_words
                used[_WORD_LISTS] += n_words + 1
            set_at(table, position, key, code)
            used[_SUBSTRINGS] += 1
        word_codes[missed[i]] = value_at(table, position)


@kernel
def _expand(
    word_codes: UInt64s,
    firsts: Int64s,
    word_lists: UInt64s,
    sequence: UInt64s,
    bounds: Int64s,
    marked: Int64s,
) -> int:
    """Fill the last three arrays for `SubstringCache.expand`.

    Returns the number of marked words, or -1 if `sequence` is too short.
    """
    size, spare, n_marked = np.uint64(0), len(sequence) - len(word_codes), 0
    for row in range(len(firsts) - 1):
        for i in range(firsts[row], firsts[row + 1]):
            code = word_codes[np.uint64(i)]
            # A stop word is written too, and then overwritten, which avoids a mispredicted branch.
            sequence[size] = code
            if code - _ONE < LOWEST_KEY - _ONE:  # an index into `word_lists`
                n_words = int(np.int64(word_lists[code]))
                spare -= n_words
                if spare < 0:
                    return -1
                for j in range(n_words):
                    key = sequence[size] = word_lists[code + np.uint64(j + 1)]
                    if key < LOWEST_KEY:
                        marked[n_marked, 0], marked[n_marked, 1], marked[n_marked, 2] = size, i, key
                        n_marked += 1
                    else:
                        size += _ONE
            else:
                size += np.uint64(code != _NO_WORDS)
        bounds[row + 1] = size
    return n_marked


@kernel
def _spell(keys: UInt64s, words: UInt64s, letters: Bytes, out: Bytes) -> int:
    """Write each key's word and a space, as far as `out` goes. Returns the bytes that all need."""
    size = 0
    for i in range(len(keys)):
        position, found = locate(words, keys[i])
        at = np.int64(value_at(words, position)) if found else 0  # letters[0] is a space
        while True:
            if size < len(out):
                out[size] = letters[at]
            size += 1
            if letters[at] == _SPACE:
                break
            at += 1
    return size


class Lexicon:
    """The spelling of each word in a cache. Bags refer to it, so it may outlive the cache.

    Attributes:
        letters: The words in UTF-8, each followed by a space.
        words: A hash table from a word's key to where the word starts in `letters`.
    """

    def __init__(self, capacity: int) -> None:
        self.words = new_table(capacity)
        self.letters = np.zeros(16 * capacity, np.uint8)
        self.letters[0] = _SPACE

    def spell(self, keys: UInt64s) -> list[str]:
        """The word of each key, or "" for an unknown key."""
        out = np.empty(16 * len(keys), np.uint8)
        while (size := _spell(keys, self.words, self.letters, out)) > len(out):
            out = np.empty(size, np.uint8)
        return out[:size].tobytes().decode().split(" ")[:-1]


class CacheFull(Exception):
    """The cache has no room for new substrings. The caller should start again with a new one."""


class SubstringCache:
    """Call `find`, `store` for what it missed, then `expand`. Only `store` takes a lock."""

    def __init__(self) -> None:
        self.lexicon = Lexicon(CAPACITY // 2)
        self._table = new_table(CAPACITY)
        self._word_lists = np.zeros(2 * CAPACITY, np.uint64)
        self._used = np.array([0, 1, 0, 1])  # index 0 of `word_lists` and `letters` is reserved
        self._room = np.array([CAPACITY, 2 * CAPACITY, CAPACITY // 2, len(self.lexicon.letters)])
        self._lock = threading.Lock()

    def find(self, data: Bytes, spans: Int64s) -> tuple[UInt64s, Int64s]:
        """Look up the substrings that `substring_spans` gave.

        Returns:
            word_codes: (n_substrings,). A missed substring has its own key here, until `store`.
            missed: (n_missed,). The indices of the substrings that are not in the cache.
        """
        word_codes, missed = np.empty(len(spans), np.uint64), np.empty(len(spans), np.int64)
        return word_codes, missed[: _find(data, self._table, spans, word_codes, missed)]

    def store(self, missed: Int64s, lines: bytes, word_codes: UInt64s) -> None:
        """Add the missed substrings, and fill in their `word_codes`. Raises CacheFull.

        `lines` has a line for each index in `missed`: its marks and words, each with a space after.
        """
        n_words = lines.count(b" ")
        needed = (len(missed), len(missed) + n_words, n_words, len(lines))
        data = np.frombuffer(lines + PADDING, np.uint8)
        arrays = self._table, self._word_lists, self.lexicon.words, self.lexicon.letters
        with self._lock:
            if (self._used + needed > self._room).any():
                is_empty = not self._used[_SUBSTRINGS]
                raise MemoryError("the cache is too small") if is_empty else CacheFull
            _store(data, missed, word_codes, *arrays, self._used)

    def expand(self, word_codes: UInt64s, firsts: Int64s) -> tuple[UInt64s, Int64s, Int64s]:
        """Turn word codes into word keys. Text i has the codes `firsts[i]` to `firsts[i + 1]`.

        Returns:
            sequence: (n_words,). The key of every word, in order and with repeats.
            bounds: (n_texts + 1,). Text i has the keys `sequence[bounds[i] : bounds[i + 1]]`.
            marked: (n_marked, 3). Each marked word's place in `sequence`, substring and mark.
        """
        bounds = np.zeros(len(firsts), np.int64)
        size = 2 * len(word_codes)
        while True:
            sequence, marked = np.empty(size, np.uint64), np.empty((size // 2, 3), np.int64)
            n_marked = _expand(word_codes, firsts, self._word_lists, sequence, bounds, marked)
            if n_marked >= 0:
                return sequence[: bounds[-1]], bounds, marked[:n_marked]
            size *= 4
