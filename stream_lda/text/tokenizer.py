"""Documents to bags of words."""

import functools
import threading
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from stream_lda.settings.text import TextSettings
from stream_lda.text.bags import Bags, Document, offsets
from stream_lda.text.hashing import word_keys
from stream_lda.text.native import Keys
from stream_lda.text.words import WordFilter, chunks, clean

MAX_CHARACTERS = 250_000
MAX_WORDS = 25_000


class _Names(dict[int, str]):
    __hash__ = object.__hash__

    def spell(self, keys: Keys) -> list[str]:
        return [self.get(key, "") for key in keys.tolist()]


class Tokenizer:
    def __init__(self, settings: TextSettings) -> None:
        import spacy

        self._nlp = spacy.blank(settings.language)
        self._filter = WordFilter([*self._nlp.Defaults.stop_words, *settings.stop_words])
        self._lock = threading.Lock()
        self._chunk_words = functools.lru_cache(500_000)(self._ask)
        self.signature = spacy.__version__

    def _ask(self, chunk: str) -> list[str]:
        with self._lock:
            doc = self._nlp.tokenizer(" ".join(chunks(clean(chunk))))
            return [word for token in doc for word in self._filter(token.text)]

    def words(self, text: str) -> list[str]:
        found = map(self._chunk_words, text[:MAX_CHARACTERS].split())
        return [word for words in found for word in words][:MAX_WORDS]

    def bags(self, documents: Iterable[Document]) -> Bags:
        documents = list(documents)
        rows = [
            d if isinstance(d, Mapping) else Counter(self.words(d) if isinstance(d, str) else d)
            for d in documents
        ]
        words = [word for row in rows for word in row]
        keys = word_keys(words)
        return Bags(
            offsets([len(row) for row in rows]),
            keys,
            np.array([count for row in rows for count in row.values()], np.float32),
            np.array([isinstance(d, str) for d in documents], bool),
            np.array([len(d) > MAX_CHARACTERS for d in documents], bool),
            (_Names(zip(keys.tolist(), words, strict=True)),),
        )


@functools.cache
def get_tokenizer(settings: TextSettings) -> Tokenizer:
    return Tokenizer(settings)
