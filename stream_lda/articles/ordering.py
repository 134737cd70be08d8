"""Puts an archive's articles in time order, however large it is."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing

import msgspec
from xxhash import xxh3_64_digest

from stream_lda.articles.article import Article
from stream_lda.errors import StreamLDAError


def in_time_order(articles: Iterable[Article]) -> Iterator[Article]:
    """Yield the articles oldest first, after reading them all into a temporary database.

    Undated ones come first. Those of the same time are ordered by a hash of their text, so the
    order that they came in has no effect, and an archive that is sorted by subject gets mixed.
    """
    encode, decode = msgspec.msgpack.encode, msgspec.msgpack.Decoder(Article).decode
    rows = ((a.published_at, xxh3_64_digest(encode(a.document)), encode(a)) for a in articles)
    try:
        with closing(sqlite3.connect("")) as db:  # a file in TMPDIR, which SQLite removes
            db.executescript("PRAGMA page_size = 65536; CREATE TABLE articles (time, hash, data)")
            db.executemany("INSERT INTO articles VALUES (?, ?, ?)", rows)
            db.execute("CREATE INDEX by_time ON articles (time, hash)")
            for (data,) in db.execute("SELECT data FROM articles ORDER BY time, hash"):
                yield decode(data)
    except sqlite3.OperationalError as error:
        raise StreamLDAError(
            f"cannot sort the articles in a temporary file: {error}. Set TMPDIR to a folder with "
            "room for their text."
        ) from None
