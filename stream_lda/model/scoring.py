"""What a model says of articles: their vectors, terms and keywords."""

from typing import NamedTuple

import numpy as np

from stream_lda.model.counts import Array
from stream_lda.model.intake.intake import MIN_COVERAGE
from stream_lda.model.parts import ModelParts
from stream_lda.model.phrases.keywords import Keywords, decode_keywords
from stream_lda.model.terms import Terms, terms_of
from stream_lda.text import Bags


class Scores(NamedTuple):
    vectors: Array  # (n_articles, n_topics) float32; each row sums to 1
    words: Array  # the known words of each; 0 if the vector says nothing about it
    coverage: Array  # the share of each one's words that the model knows
    terms: Terms
    keywords_json: list[str]
    is_text: Array  # whether each was given as text, and not as tokens

    @property
    def keywords(self) -> list[Keywords]:
        return decode_keywords(self.keywords_json)


def score(parts: ModelParts, bags: Bags) -> Scores:
    """Score tokenized articles, without their boilerplate. The model must have topics."""
    bags = parts.boilerplate.remove(bags)
    entries = parts.intake.vocabulary.look_up(bags)
    counts = parts.intake.weighted(entries)
    known = entries.sums(entries.values * (entries.words >= 0))
    coverage = (known / np.maximum(entries.sums(), 1e-30)).astype(np.float32)
    has_words = counts.indptr[1:] > counts.indptr[:-1]
    readable = has_words & (coverage > MIN_COVERAGE * bags.is_text) & ~bags.foreign
    words = np.ceil(np.minimum(known, 2**31) * readable).astype(np.int64)
    terms = terms_of(bags, entries, parts.intake.statistics, parts.intake.duplicates.n_articles)
    keywords = parts.phrases.keywords(bags)
    return Scores(parts.lda.transform(counts), words, coverage, terms, keywords, bags.is_text)
