"""Estimates of the memory that tokenized articles take, by which queues of them are bounded."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from stream_lda.stream.records import RecordRange
from stream_lda.text import Bags
from stream_lda.text.cache import Lexicon

SPELLING_BYTES = 128  # a key and a short string in a dict


class Footprint:
    """The memory of a changing set of bags.

    Bags keep alive the lexicons that spell their words, and many share one. Ordinary text fills a
    lexicon with half a million distinct words rarely, but junk does in twenty articles.
    """

    def __init__(self) -> None:
        self.lexicons: Counter[Lexicon] = Counter()  # how many of the bags refer to each
        self._own_bytes = 0

    @property
    def bytes(self) -> int:
        """All but one lexicon, which the tokenizer would hold in any case."""
        if len(self.lexicons) < 2:
            return self._own_bytes
        return self._own_bytes + sum(sorted(map(_lexicon_bytes, self.lexicons))[1:])

    def add(self, lexicons: Iterable[Lexicon], size: int) -> None:
        """Count bags that have these lexicons, and take `size` bytes without them."""
        self._own_bytes += size
        for lexicon in lexicons:
            self.lexicons[lexicon] += 1

    def remove(self, lexicons: Iterable[Lexicon], size: int) -> None:
        self._own_bytes -= size
        for lexicon in lexicons:
            if (remaining := self.lexicons.pop(lexicon) - 1) > 0:
                self.lexicons[lexicon] = remaining


def bags_bytes(bags: Bags) -> int:
    """Without their lexicons."""
    spellings = SPELLING_BYTES * len(bags.tokens) + sum(map(len, bags.tokens.values()))
    return 1500 + bags.nbytes + spellings


def range_bytes(records: RecordRange) -> int:
    """Without its lexicons."""
    size = bags_bytes(records.bags)
    for article in records.articles:
        size += 600 + len(article.title)
        if article.fields:
            size += 200 + sum(map(len, article.fields.values()))
    for record, _, _ in records.rejects:
        size += 500 + len(record.key or b"") + len(record.value or b"")
        size += sum(100 + len(name) + len(value or b"") for name, value in record.headers)
    return size


def is_lighter_alone(bags: Bags) -> bool:
    """Whether the spellings of the bags' own words take less memory than their lexicons."""
    return SPELLING_BYTES * len(bags.keys) < sum(map(_lexicon_bytes, bags.lexicons))


def alone(bags: Bags) -> Bags:
    """The same bags, holding the spellings of their own words and of no others."""
    keys = np.unique(bags.keys)
    tokens = dict(zip(keys.tolist(), bags.spell(keys), strict=True))
    return replace(bags, tokens=tokens, lexicons=())


def _lexicon_bytes(lexicon: Lexicon) -> int:
    return int(lexicon.words.nbytes + lexicon.letters.nbytes)
