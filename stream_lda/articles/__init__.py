"""From bytes to `Article`: `Decoder` for a Kafka record, `read_articles` for files."""

from stream_lda.articles.article import Article
from stream_lda.articles.decoder import Decoder
from stream_lda.articles.limits import MAX_DEPTH, MAX_ID_BYTES, REASONS
from stream_lda.articles.reader import Reader, Reject, read_articles
from stream_lda.articles.times import format_time, parse_time

__all__ = [
    "MAX_DEPTH",
    "MAX_ID_BYTES",
    "REASONS",
    "Article",
    "Decoder",
    "Reader",
    "Reject",
    "format_time",
    "parse_time",
    "read_articles",
]
