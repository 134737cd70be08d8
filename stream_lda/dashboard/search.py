"""Finds the topics and articles of a word or a name."""

import re
import unicodedata
from typing import TYPE_CHECKING

import numpy as np

from stream_lda.dashboard.trends import Floats

if TYPE_CHECKING:
    from stream_lda.client.records import StoredArticle
    from stream_lda.model import TopicModel

N_TOPICS = 3
MIN_PART = 0.1  # of a word's uses, for any but its first topic
# A word, or one character of a script that is written without spaces. As in assets/search.js.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]|[^\W_\u0e00-\u0e7f\u3040-\u9fff]+")


def topics_of_words(model: TopicModel, probabilities: Floats) -> list[list[int]]:
    """Return the topics that use each word most, from its row of p(word | topic)."""
    uses = probabilities * model.mean_vector
    first = np.argsort(-uses, axis=1)[:, :N_TOPICS]
    heaviest = np.take_along_axis(uses, first, axis=1)
    kept = heaviest > np.minimum(MIN_PART * uses.sum(axis=1), 0.99 * heaviest[:, 0])[:, None]
    return [row[keep].tolist() for row, keep in zip(first, kept, strict=True)]


class Query:
    """What a reader typed. Case, accents and punctuation do not matter, and words match whole."""

    def __init__(self, text: str, model: TopicModel) -> None:
        self._parts = [_folded(part) for part in text.split() if _WORD.search(part)]
        keys = model.tokenizer.bags([text], keywords=False).keys
        self._hashes = set(keys.astype(np.uint32).tolist())
        each = topics_of_words(model, model.word_probabilities(keys))
        self.topics = [k for k in each[0] if all(k in topics for topics in each)] if each else []
        """The topics that use all of its words."""

    def matches(self, article: StoredArticle) -> bool:
        """Whether its words are all in the title and keywords, or all among the terms."""
        text = _folded(" ".join([article.title, *(phrase for phrase, _ in article.keywords)]))
        if self._parts and all(part in text for part in self._parts):
            return True
        is_whole = len(self._hashes) >= len(self._parts) > 0  # no word was dropped as a stop word
        return is_whole and self._hashes <= set(article.terms.hashes.tolist())


def _folded(text: str) -> str:
    plain = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return f" {' '.join(_WORD.findall(plain.lower()))} "
