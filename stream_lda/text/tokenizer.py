"""Documents to bags of words."""

import functools
import threading
import time
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import replace
from itertools import accumulate
from typing import cast

import numpy as np
from xxhash import xxh3_64_hexdigest

from stream_lda.compiled.machine import UInt64s
from stream_lda.settings.text import TextSettings
from stream_lda.text.bags import Bags, Document, objects
from stream_lda.text.counting import MAX_WORDS, OPENING_CHARACTERS, count_keys, count_tokens
from stream_lda.text.hashing import word_keys
from stream_lda.text.language import LanguageCheck
from stream_lda.text.lookup import CachedLookup, WordSequence, join_texts
from stream_lda.text.names import Names
from stream_lda.text.number_hashes import hash_numbers
from stream_lda.text.openings import OpeningReader
from stream_lda.text.passages import pack_segmented
from stream_lda.text.phrases import StopPhrases
from stream_lda.text.simple import IRREGULAR_LANGUAGES, SimpleSubstrings
from stream_lda.text.word_filter import MARKS

MAX_CHARACTERS = 250_000
"""The rest of a longer text is not read."""

# Each is about a millisecond of work, after which other threads get a turn.
_BATCH_CHARACTERS = 200_000
_BATCH_TOKENS = 2000
_SAMPLE = "Don't say the U.S.-led G7's (so-called) Covid-19 e-mail cost $5m/day... 東京都に行った。"


class Tokenizer:
    """Counts the words of documents. It is thread-safe, and no result depends on earlier calls."""

    def __init__(self, settings: TextSettings) -> None:
        # Imported here because spaCy is slow to import.
        from stream_lda.text.readers import RuleWordReader, load_word_reader, stop_lists

        self.settings = settings
        self._reader = reader = load_word_reader(settings)
        filter = reader.filter
        self._names = Names(settings.language, filter)
        self._language = LanguageCheck(settings.language, stop_lists())
        self._lookup = None
        if isinstance(reader, RuleWordReader):
            simple = None
            if settings.language not in IRREGULAR_LANGUAGES and settings.lemmas == "none":
                simple = SimpleSubstrings(filter, reader.special_runs())
            self._lookup = CachedLookup(reader.words_of_each, simple, self._names)
        self._phrases = StopPhrases(
            settings.stop_words, filter, lambda entry: _unmarked(reader.words(entry))
        )
        is_cached = self._lookup is not None
        self.opening_words = OpeningReader(settings, filter, reader.abbreviations(), is_cached)

    def __reduce__(self) -> tuple[object, ...]:
        return get_tokenizer, (self.settings,)

    @functools.cached_property
    def signature(self) -> str:
        """A digest of spaCy's rules, stop words, dictionary and lemmas, which upgrades change."""
        words = [word for word in self._reader.words(_SAMPLE) if word[0] not in MARKS]
        return xxh3_64_hexdigest(ascii([self._reader.rules, words]).encode())

    def words(self, text: str) -> list[str]:
        """The words of a text, in order and with repeats."""
        if self._lookup is None:
            return self.uncached_words(text)
        heads = [text[:MAX_CHARACTERS]]
        _, words = self._without_phrases(self._lookup, heads, self._lookup(*join_texts(heads)))
        return words.lexicon.spell(words.keys[:MAX_WORDS])

    def keys_in_order(self, texts: Sequence[str]) -> list[UInt64s]:
        """The keys of each text's `words`, which takes much less time than spelling them."""
        if self._lookup is None:
            return [word_keys(self.uncached_words(text)) for text in texts]
        rows = []
        for part in _batched_by_length(texts, _BATCH_CHARACTERS):
            heads = [text[:MAX_CHARACTERS] for text in part]
            _, words = self._without_phrases(self._lookup, heads, self._lookup(*join_texts(heads)))
            rows += [row[:MAX_WORDS] for row in np.split(words.keys, words.bounds[1:-1])]
        return rows

    def uncached_words(self, text: str) -> list[str]:
        """The same as `words`, but read by spaCy alone. Tests hold the two equal."""
        return _unmarked(self._read(text[:MAX_CHARACTERS])[1][:MAX_WORDS])

    def bags(self, documents: Iterable[Document], keywords: bool = True) -> Bags:
        """Count each document's words. One that passes a limit is cut, and flagged `truncated`.

        Without `keywords` the bags have no openings, so a model spends no time on their phrases.
        """
        if isinstance(documents, str | bytes | Mapping):
            raise TypeError("expected a list of documents, not a single one")
        documents = list(documents)
        texts = cast(list[str], documents)
        others = []
        if set(map(type, documents)) != {str}:
            texts = [document for document in documents if isinstance(document, str)]
            others = [document for document in documents if not isinstance(document, str)]
        for other in others:
            if not isinstance(other, Sized) or isinstance(other, bytes):
                raise TypeError(
                    "a document must be a string, a list of tokens or a map of tokens to counts, "
                    f"not {type(other).__name__}"
                )
        parts = [
            self._text_bags(part, keywords) for part in _batched_by_length(texts, _BATCH_CHARACTERS)
        ]
        for part in _batched_by_length(others, _BATCH_TOKENS):
            if parts:
                time.sleep(1e-6)  # lets a waiting thread take the GIL
            parts.append(count_tokens(part, keywords=keywords))
        bags = Bags.concatenate(parts)
        if texts and others:
            is_other = [not isinstance(document, str) for document in documents]
            return bags.take(np.argsort(is_other, kind="stable").argsort())
        return bags

    def _text_bags(self, texts: Sequence[str], keywords: bool) -> Bags:
        heads = [*texts[:-1], texts[-1][:MAX_CHARACTERS]]  # a longer text ends its batch
        data, starts = join_texts(heads)
        number_hashes = hash_numbers(data, starts)
        if self._lookup is None:
            kept, rows = zip(*map(self._read, heads), strict=True)
            openings = objects(_openings(kept, keywords))
            marked = {word[1:] for row in rows for word in row if word[0] in MARKS}
            bags = count_tokens(list(map(_unmarked, rows)), number_hashes)
            bags = replace(bags, marked_keys=word_keys(marked), openings=openings)
            if self.settings.lemmas == "none":  # a lemma cannot be found in the text
                folded = (self._reader.filter.spelling.clean(text).lower() for text in kept)
                counted = (_unmarked(row[:MAX_WORDS]) for row in rows)
                passages = objects(list(map(pack_segmented, folded, counted, strict=True)))
                bags = replace(bags, passages=passages)
            firsts = bounds = np.zeros_like(starts)
        else:
            words = self._lookup(data, starts)
            firsts, bounds = words.firsts, words.bounds
            heads, words = self._without_phrases(self._lookup, heads, words)
            bags = count_keys(words, number_hashes, _openings(heads, keywords))
        self._language.flag(data, starts, firsts, bounds, bags.foreign)
        bags.truncated[-1] |= len(texts[-1]) > MAX_CHARACTERS
        return bags

    def _without_phrases(
        self, lookup: CachedLookup, texts: list[str], words: WordSequence
    ) -> tuple[list[str], WordSequence]:
        """The texts without their stop phrases, and their words, looked up again if need be."""
        if not len(self._phrases.anchors):
            return texts, words
        rows = np.split(words.keys, words.bounds[1:-1])
        shorter = list(map(self._phrases.remove, texts, rows, strict=True))
        return shorter, words if shorter == texts else lookup(*join_texts(shorter))

    def _read(self, text: str) -> tuple[str, list[str]]:
        """A text without its stop phrases, and its marked words, read without the cache."""
        words = self._names.read(text, self._reader.words)
        if len(self._phrases.anchors):
            shorter = self._phrases.remove(text, word_keys(_unmarked(words)))
            if shorter != text:
                return shorter, self._names.read(shorter, self._reader.words)
        return text, words


def _openings(texts: Sequence[str], wanted: bool) -> list[str]:
    return [text[:OPENING_CHARACTERS] for text in texts] if wanted else []


def _unmarked(words: Iterable[str]) -> list[str]:
    return [word.lstrip(MARKS) for word in words]


def _batched_by_length[Item: Sized](items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    """Consecutive batches, each ending as soon as its items' lengths add up to `size`."""
    start, totals = 0, list(accumulate(map(len, items), initial=0))
    while start < len(items):
        end = bisect_left(totals, totals[start] + size, start + 1, min(start + size, len(items)))
        yield items[start:end]
        start = end


_shared = functools.lru_cache(maxsize=8)(Tokenizer)
_sharing = threading.Lock()


def get_tokenizer(settings: TextSettings) -> Tokenizer:
    """The one tokenizer for these settings, so that all its users share a warm cache."""
    with _sharing:
        return _shared(settings)
