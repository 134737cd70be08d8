"""Turns texts into word keys, reading each distinct substring only once."""

import re
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from stream_lda.compiled.machine import PADDING, Bytes, Int64s, UInt64s
from stream_lda.text.bags import offsets
from stream_lda.text.cache import CacheFull, Lexicon, SubstringCache, substring_spans
from stream_lda.text.hashing import utf8
from stream_lda.text.names import Names
from stream_lda.text.passages import Passages, cut_passages
from stream_lda.text.simple import SimpleSubstrings
from stream_lda.text.word_filter import MARKS

_MARK = re.compile(f"[{MARKS}]")


def _apart(mark: re.Match[str]) -> str:
    return mark[0] + " "


def join_texts(texts: Sequence[str]) -> tuple[Bytes, Int64s]:
    """Put texts into one buffer for the kernels.

    Returns:
        data: The texts in UTF-8, each followed by a space, and then `PADDING`.
        starts: (n_texts + 1,). Where each text starts, and where the padding does.
    """
    try:
        encoded = list(map(str.encode, texts))
    except UnicodeEncodeError:
        encoded = list(map(utf8, texts))
    starts = offsets(np.fromiter(map(len, encoded), np.int64, len(encoded)) + 1)
    return np.frombuffer(b" ".join([*encoded, PADDING]), np.uint8), starts


class WordSequence(NamedTuple):
    """The words of some texts, in order and with repeats."""

    keys: UInt64s
    bounds: Int64s  # text i has the keys from `bounds[i]` to `bounds[i + 1]`
    firsts: Int64s  # and likewise the substrings
    marked_keys: UInt64s  # those of `keys` that have a mark
    lexicon: Lexicon
    passages: Passages


class CachedLookup:
    """Takes a substring's words from the cache, else from `simple`, else from `read`.

    `read` asks spaCy for the words of each of some substrings. The lookup is thread-safe if it is.
    """

    def __init__(
        self,
        read: Callable[[Iterable[str]], list[list[str]]],
        simple: SimpleSubstrings | None,
        names: Names,
    ) -> None:
        self._read, self._simple, self._names = read, simple, names
        self._cache = SubstringCache()
        self._replacing_cache = threading.Lock()

    def __call__(self, data: Bytes, starts: Int64s) -> WordSequence:
        """Take what `join_texts` returns."""
        spans = substring_spans(data)
        while True:
            cache = self._cache
            try:
                word_codes = self._word_codes(data, spans, cache)
            except CacheFull:
                with self._replacing_cache:
                    if self._cache is cache:
                        self._cache = SubstringCache()
            else:
                # Each substring before a text has both its start and its end before that text.
                firsts = spans.ravel().searchsorted(starts) // 2
                heads, cuts, hashes = cut_passages(data, spans, firsts)
                keys, bounds, marked = cache.expand(word_codes, cuts)
                keys, kept = self._names.resolve(data, spans, firsts, marked, keys, bounds)
                passages = Passages(heads, bounds, hashes)
                return WordSequence(keys, bounds[heads], firsts, kept, cache.lexicon, passages)

    def _word_codes(self, data: Bytes, spans: Int64s, cache: SubstringCache) -> UInt64s:
        word_codes, missed = cache.find(data, spans)
        if len(missed):
            for_spacy, lines = missed, b""
            if self._simple:
                is_simple, lines = self._simple.read(data, spans[missed])
                for_spacy = missed[~is_simple]
                missed = np.concatenate([missed[is_simple], for_spacy])
            if len(for_spacy):
                joined = data.tobytes()
                lines += self._ask_spacy([joined[a:b] for a, b in spans[for_spacy].tolist()])
            cache.store(missed, lines, word_codes)
        return word_codes

    def _ask_spacy(self, substrings: list[bytes]) -> bytes:
        """A line of words for each substring, as `SubstringCache.store` takes them."""
        distinct = dict.fromkeys(substrings)
        answers = self._read(substring.decode() for substring in distinct)
        lines = {
            substring: _MARK.sub(_apart, " ".join([*words, "\n"])).encode()
            for substring, words in zip(distinct, answers, strict=True)
        }
        return b"".join([lines[substring] for substring in substrings])
