"""Text to word counts. spaCy is imported when the first tokenizer is made."""

from stream_lda.text.bags import Bags, Document
from stream_lda.text.counting import MAX_WORDS
from stream_lda.text.hashing import word_keys
from stream_lda.text.minhash import MIN_AGREEMENT, fingerprints, report_fingerprints
from stream_lda.text.tokenizer import MAX_CHARACTERS, Tokenizer, get_tokenizer

__all__ = [
    "MAX_CHARACTERS",
    "MAX_WORDS",
    "MIN_AGREEMENT",
    "Bags",
    "Document",
    "Tokenizer",
    "fingerprints",
    "get_tokenizer",
    "report_fingerprints",
    "word_keys",
]
