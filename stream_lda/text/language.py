"""Tells text in another language by its script, or by that language's stop words.

Only evidence for another language counts, so a table or a list of keywords is never foreign.
"""

from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import NDArray

from stream_lda.compiled import helper, kernel
from stream_lda.compiled.machine import Bytes, Int64s, UInt64s, lowest_bit
from stream_lda.text.letters import (
    IS_LOWER,
    IS_UPPER,
    LATIN,
    SCRIPT_SHIFT,
    Letters,
    extend_hash,
    letter_table,
    letters_of,
    list_table,
    lists_with,
    read_letter,
    script_of,
)
from stream_lda.text.lists import LISTS

_MIN_BYTES = 80  # of a text, and of the letters that show another script
_MAX_RUNS = 1000  # runs of letters that are read
_MIN_SHARE = 0.1  # of the runs must be the other language's stop words, and not the own one's
_MIN_DISTINCT = 4  # such stop words
_MARGIN = 2  # times as many as the stop words that only the own language has
_CLEAR_LEAD = 8  # stop words by which the own language leads all others when reading stops early
_NATIVE_WORD_SHARE = 0.65  # of the substrings; a text with fewer words left is not read again
_SPACED_SUBSTRING = 16  # bytes; a text with longer ones on average may have no spaces
_ONLY_OTHER, _SHARED, _SEEN = range(3)  # the columns of the tally; the last has a bit a word
_ONE = np.uint64(1)


@helper
def _n_bits(bits: int) -> int:
    n = 0
    while bits:
        bits &= bits - 1
        n += 1
    return n


@helper
def _is_foreign(
    data: Bytes,
    at: int,
    end: int,
    letters: Letters,
    lists: UInt64s,
    scripts: Int64s,
    tally: Int64s,
) -> bool:
    """List 0 is the own language's, and `scripts` has each list's script."""
    tally[:] = 0
    n_runs = n_own = most_other = latin_bytes = other_bytes = own_bytes = 0
    while at < end and n_runs < _MAX_RUNS:
        start, state, length = at, np.uint64(0), 0
        first, at = read_letter(data, at, letters)
        letter, script = first, script_of(first)
        while letter and script_of(letter) == script:
            state, length, last, stop = extend_hash(state, letter), length + 1, letter, at
            letter, at = read_letter(data, at, letters)
        if not length:
            continue
        at = stop if letter else at
        if script == LATIN:
            latin_bytes += stop - start
        else:
            other_bytes += stop - start
            own_bytes += (stop - start) * (script == scripts[0])
        if length == 1:  # initials and the cells of a table would pass for stop words
            continue
        n_runs += 1
        bits = lists_with(state, lists)
        is_own = bool(bits & _ONE)
        n_own += is_own
        may_be_name = first & IS_UPPER and last & IS_LOWER and not is_own  # "De la Cruz"
        bits = np.uint64(0) if may_be_name else bits & ~_ONE
        while bits:
            other = lowest_bit(bits)
            bits &= bits - _ONE
            if is_own:
                tally[other, _SHARED] += 1
            else:
                tally[other, _ONLY_OTHER] += 1
                tally[other, _SEEN] |= 1 << int(np.int64(state % np.uint64(61)))
            most_other = max(most_other, tally[other, _SHARED] + tally[other, _ONLY_OTHER])
        if n_own >= most_other + _CLEAR_LEAD and other_bytes == own_bytes:
            return False
    if other_bytes > max(latin_bytes, _MIN_BYTES, 20 * own_bytes):
        return True
    # Text in another script often quotes Latin names and titles.
    is_latin = latin_bytes > 3 * other_bytes
    for other in range(1, len(scripts)):
        hits = tally[other, _ONLY_OTHER]
        if (
            hits >= _MIN_SHARE * n_runs
            and hits > _MARGIN * (n_own - tally[other, _SHARED])
            and (is_latin or scripts[other] != LATIN)
            and _n_bits(tally[other, _SEEN]) >= _MIN_DISTINCT
        ):
            return True
    return False


@kernel
def _flag(
    data: Bytes,
    starts: Int64s,
    firsts: Int64s,
    bounds: Int64s,
    letters: Letters,
    lists: UInt64s,
    scripts: Int64s,
    tally: Int64s,
    foreign: NDArray[np.bool_],
) -> None:
    for row in range(len(foreign)):
        start, end = starts[row], starts[row + 1]
        n_substrings, n_words = firsts[row + 1] - firsts[row], bounds[row + 1] - bounds[row]
        is_doubtful = (
            n_words >= _NATIVE_WORD_SHARE * n_substrings
            or end - start > _SPACED_SUBSTRING * n_substrings
        )
        if is_doubtful and end - start > _MIN_BYTES:
            foreign[row] = _is_foreign(data, start, end, letters, lists, scripts, tally)


def _main_script(words: Collection[str]) -> int:
    """The script of most of the letters in some words, or 0 if there are none."""
    letters = letters_of("".join(words))
    return int(np.bincount(letters[letters > 0] >> SCRIPT_SHIFT & 0xFF, minlength=1).argmax())


class LanguageCheck:
    """`stop_lists` has the stop words of every language. Without any, no text is foreign."""

    def __init__(self, language: str, stop_lists: Mapping[str, Collection[str]]) -> None:
        groups = [group.split() for group in LISTS["close_languages"]]
        close = {language, *(code for group in groups if language in group for code in group)}
        scripts = {code: _main_script(words) for code, words in stop_lists.items()}
        own_script = scripts.get(language, 0)
        others = [c for c in stop_lists if c not in close and scripts[c] in (LATIN, own_script)]
        own = [word for code in close for word in stop_lists.get(code, ())]
        self._can_tell = bool(own_script)
        self._letters = letter_table()
        self._lists = list_table([own, *(stop_lists[code] for code in others[:63])])
        self._scripts = np.array([own_script, *(scripts[code] for code in others[:63])])

    def flag(
        self,
        data: Bytes,
        starts: Int64s,
        firsts: Int64s,
        bounds: Int64s,
        foreign: NDArray[np.bool_],
    ) -> None:
        """Set `foreign` for the texts that `join_texts` joined.

        `firsts` and `bounds` count their substrings and words, as in `SubstringCache.expand`. A
        text of which the own stop words took much is not read again; zeros have every text read.
        """
        if self._can_tell:
            tally = np.empty((len(self._scripts), 3), np.int64)
            tables = self._letters, self._lists, self._scripts, tally
            _flag(data, starts, firsts, bounds, *tables, foreign)
