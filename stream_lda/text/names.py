"""Tells the names "US", "WHO" and "May" from the stop words, by the words around them."""

import re
from collections.abc import Callable

import numpy as np

from stream_lda.compiled import helper, kernel
from stream_lda.compiled.machine import PADDING, Bytes, Int64s, UInt64s
from stream_lda.text.cache import substring_spans
from stream_lda.text.hashing import utf8
from stream_lda.text.letters import (
    IS_LOWER,
    IS_UPPER,
    Letters,
    extend_hash,
    letter_table,
    list_table,
    lists_with,
    read_letter,
    read_point,
)
from stream_lda.text.lists import LISTS
from stream_lda.text.word_filter import MARKS, NAME_MARKS, WordFilter

_KEPT, _ACRONYM, _COUNTRY, _CAPITALISED, _IN_CAPITALS = map(ord, MARKS)
# The traits of a substring. The first four say which lists have its first run of letters.
_STOP, _MINOR, _BEFORE_NAME, _AFTER_VERB = 1, 2, 4, 8
_HAS_LETTERS, _HAS_LOWER, _STARTS_LOWER, _INFLECTED, _NUMBER = 16, 32, 64, 128, 256
_COMPOUND, _OPENS, _PAUSES, _ENDS, _ASKS = 512, 1024, 2048, 4096, 8192
_REACH = 3  # the words on each side whose case shows whether this is a headline
_LONGEST_QUESTION = 40  # substrings
_LONGEST_SUBSTRING = 100  # bytes that are examined
_QUOTES = tuple(map(ord, "\"'“‘«("))
_ENDINGS = tuple(map(ord, ".!?:|"))
_NEWLINE, _QUESTION, _COMMA, _ZERO, _NINE, _D, _E, _S, _U = b"\n?,09desu"


@helper
def _traits(data: Bytes, at: int, end: int, letters: Letters, lists: UInt64s) -> int:
    traits, state, in_first_run = 0, np.uint64(0), True
    last = second_last = third_last = 0
    end = min(end, at + _LONGEST_SUBSTRING)
    while at < end:
        point = read_point(data, at)[0]
        letter, at = read_letter(data, at, letters)
        if letter:
            traits &= ~(_PAUSES | _ENDS)
            traits |= _HAS_LOWER if letter & IS_LOWER else 0
            if not state:
                traits |= _HAS_LETTERS | (0 if letter & IS_UPPER else _STARTS_LOWER)
            if in_first_run:
                state = extend_hash(state, letter)
                last, second_last, third_last = letter & 0xFFFF, last, second_last
            else:
                traits |= _COMPOUND
            continue
        in_first_run = not state
        if _ZERO <= point <= _NINE:
            traits = traits & ~(_PAUSES | _ENDS) | (0 if state else _NUMBER)
        elif point in _QUOTES and not traits:
            traits |= _OPENS
        elif point in _ENDINGS:
            traits |= _ENDS | _PAUSES | (_ASKS if point == _QUESTION else 0)
        elif point == _COMMA:
            traits |= _PAUSES
    # A verb after "may" or "will" has no ending, as in "meets" or "warned". "Pass" has none.
    if (last == _S and second_last not in (_S, _U)) or (
        last == _D and second_last == _E and third_last != _E
    ):
        traits |= _INFLECTED
    return traits | (int(np.int64(lists_with(state, lists))) if state else 0)


@helper
def _starts_line(data: Bytes, spans: Int64s, i: int) -> bool:
    found = False
    for at in range(spans[i - 1, 1], spans[i, 0]):
        found |= data[at] == _NEWLINE
    return found


@kernel
def _side(
    data: Bytes, spans: Int64s, i: int, limit: int, reach: int, letters: Letters, lists: UInt64s
) -> tuple[int, int]:
    """Look from substring i towards `limit`, at up to `reach` words of the same sentence.

    Returns the traits of the nearest word, or 0 if there is none, and those of all together. There
    `_STARTS_LOWER` counts only for a word that Title Case would capitalise.
    """
    step = 1 if limit > i else -1
    nearest = together = 0
    for j in range(i + step, limit, step):
        traits = _traits(data, spans[j, 0], spans[j, 1], letters, lists)
        if _starts_line(data, spans, max(j, j - step)):
            break
        is_title = traits & _BEFORE_NAME and not traits & _STOP  # "Mrs." ends no sentence
        is_word = traits & (_HAS_LETTERS | _NUMBER)
        if step < 0 and not is_title and traits & (_ENDS if is_word else _ENDS | _OPENS):
            break
        if is_word and not nearest:
            nearest = traits
        together |= traits & ~_STARTS_LOWER if traits & _MINOR else traits
        reach -= 1
        if not reach or (step > 0 and traits & _ENDS):
            break
    return nearest, together


@helper
def _acronym_is_name(mark: int, own: int, before: int, after: int, around: int) -> bool:
    if (own | around) & _HAS_LOWER or not around & _HAS_LETTERS or before & _BEFORE_NAME:
        return True
    # All is in capitals. "Us" opens no sentence, joins no compound and qualifies no noun.
    qualifies = before & _STOP and after and not (after & _STOP or own & _PAUSES)
    return mark == _COUNTRY and bool(not before or own & _COMPOUND or qualifies)


@helper
def _capitalised_is_name(mark: int, own: int, before: int, after: int, around: int) -> bool:
    if after & _NUMBER or before & _BEFORE_NAME or (own & _COMPOUND and mark == _CAPITALISED):
        return True  # May 5, in May, May's
    if mark == _IN_CAPITALS and around & _HAS_LOWER:
        return False  # we WILL win
    if not before:
        return not (after & _AFTER_VERB or around & _ASKS)
    if around & _STARTS_LOWER:
        return True  # Only a name is capitalised in the middle of an ordinary sentence.
    if not after or own & _PAUSES:
        return bool(before & _MINOR or not before & _STOP)  # but not "Yes, We Will"
    return bool(after & _INFLECTED and not after & _STOP)


@helper
def _move_back(sequence: UInt64s, start: int, end: int, distance: int) -> None:
    for i in range(start, end if distance else start):
        sequence[np.uint64(i - distance)] = sequence[np.uint64(i)]


@kernel
def _drop_stop_words(
    data: Bytes,
    spans: Int64s,
    firsts: Int64s,
    letters: Letters,
    lists: UInt64s,
    marked: Int64s,
    sequence: UInt64s,
    bounds: Int64s,
    kept: UInt64s,
) -> int:
    """Do the work of `Names.resolve`. Returns how many keys it put in `kept`."""
    n_kept = n_dropped = m = bound = 0
    read = 0  # the words before this are in their final places
    for row in range(len(firsts) - 1):
        while m < len(marked) and marked[m, 1] < firsts[row + 1]:
            position, i, mark = marked[m, 0], marked[m, 1], marked[m, 2]
            m += 1
            is_name = True
            if mark != _KEPT:
                own = _traits(data, spans[i, 0], spans[i, 1], letters, lists)
                before = after = left = right = 0
                if not own & _OPENS:
                    before, left = _side(data, spans, i, firsts[row] - 1, _REACH, letters, lists)
                if not own & _ENDS:
                    reach = _REACH if before or mark < _CAPITALISED else _LONGEST_QUESTION
                    after, right = _side(data, spans, i, firsts[row + 1], reach, letters, lists)
                if mark < _CAPITALISED:
                    is_name = _acronym_is_name(mark, own, before, after, left | right)
                else:
                    is_name = _capitalised_is_name(mark, own, before, after, left | right)
            if is_name:
                kept[n_kept] = sequence[position]
                n_kept += 1
            else:
                _move_back(sequence, read, position, n_dropped)
                while bounds[bound] <= position:
                    bounds[bound] -= n_dropped
                    bound += 1
                read, n_dropped = position + 1, n_dropped + 1
    for i in range(bound, len(bounds)):
        bounds[i] -= n_dropped
    _move_back(sequence, read, len(sequence), n_dropped)
    return n_kept


class Names:
    """Decides for each marked stop word whether it is a name where it stands."""

    def __init__(self, language: str, filter: WordFilter) -> None:
        cues = ("minor_words", "before_name", "after_verb") if language == "en" else ()
        self._letters = letter_table()
        cue_lists = [LISTS["english"][cue].split() for cue in cues]
        self._lists = list_table([filter.stop_words, *cue_lists])
        self._clean = filter.spelling.clean
        self._pattern = re.compile("|".join(filter.names) or "(?!)")

    def read(self, text: str, read: Callable[[str], list[str]]) -> list[str]:
        """`resolve` the words that a reader finds in a whole text, without the cache.

        A reader does not say where its words stand, so it is shown each doubtful substring again.
        """
        words = read(text)
        doubtful = [i for i, word in enumerate(words) if word[0] in NAME_MARKS]
        if not doubtful:
            return words
        encoded = utf8(text) + PADDING
        spans = substring_spans(data := np.frombuffer(encoded, np.uint8))
        substrings = (self._clean(encoded[start:end].decode()) for start, end in spans.tolist())
        places = [
            (i, ord(word[0]))
            for i, substring in enumerate(substrings)
            if self._pattern.search(substring)
            for word in read(substring)
            if word[0] in NAME_MARKS
        ]
        rows = [(position, *place) for position, place in zip(doubtful, places, strict=False)]
        marked, firsts = np.array(rows, np.int64).reshape(-1, 3), np.array([0, len(spans)])
        positions, bounds = np.arange(len(words), dtype=np.uint64), np.array([0, len(words)])
        positions, _ = self.resolve(data, spans, firsts, marked, positions, bounds)
        return [words[position] for position in positions.tolist()]

    def resolve(
        self,
        data: Bytes,
        spans: Int64s,
        firsts: Int64s,
        marked: Int64s,
        sequence: UInt64s,
        bounds: Int64s,
    ) -> tuple[UInt64s, UInt64s]:
        """Drop the marked words that are no names from `sequence`, and correct `bounds` in place.

        Text i has the substrings from `firsts[i]` on, and the last three arguments are what
        `SubstringCache.expand` gives. Returns the shortened sequence, and the keys of the marked
        words that are left.
        """
        kept = np.empty(len(marked), np.uint64)
        if not len(marked):
            return sequence, kept
        tables = self._letters, self._lists
        n = _drop_stop_words(data, spans, firsts, *tables, marked, sequence, bounds, kept)
        return sequence[: bounds[-1]], kept[:n].copy()
