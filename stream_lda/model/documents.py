"""What a Python caller may pass as documents: texts, tokens, articles, or a table of them."""

import logging
import time
from collections.abc import Iterable, Iterator, Mapping
from itertools import batched
from numbers import Number
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np

from stream_lda.articles import Article, Decoder
from stream_lda.articles.survey import NO_ID
from stream_lda.articles.values import as_json_value
from stream_lda.errors import BadArticle
from stream_lda.settings import FeedSettings
from stream_lda.text import Document

log = logging.getLogger(__name__)

Documents = Iterable[Document | Article | Mapping[str, Any]]

_ROWS_AT_ONCE = 4096  # of a data frame, so that it is not copied whole


class DocumentBatch(NamedTuple):
    documents: list[Document]
    ids: list[str] | None  # None if no document has one
    times: list[float | None]


def document_batches(documents: Documents, size: int, to_learn: bool) -> Iterator[DocumentBatch]:
    """The documents in batches, in order. `to_learn` leaves out retracted and embargoed ones."""
    if isinstance(documents, str | bytes | Mapping | Article):
        raise TypeError("expected a list of documents, not a single one")
    items = _read(documents)
    if to_learn:
        items = (item for item in items if type(item) is not Article or _may_be_learned(item))
    for batch in batched(items, size):
        ids = [i.id if type(i) is Article and i.id != NO_ID else None for i in batch]
        yield DocumentBatch(
            [i.document if type(i) is Article else i for i in batch],
            [own or uuid4().hex for own in ids] if any(ids) else None,
            [i.published_at if type(i) is Article else None for i in batch],
        )


def _may_be_learned(article: Article) -> bool:
    return article.learn and not article.retracted and article.held_until(time.time()) is None


def _read(documents: Any) -> Iterator[Any]:
    """Yield an `Article` for each row or article, and any other document as it is."""
    decoder = Decoder(FeedSettings())
    is_table = hasattr(documents, "columns")
    if is_table and len(documents.columns) == 1:
        is_table = decoder.mapping.layout(map(str, documents.columns)).has_text
    for number, item in enumerate(_rows(documents) if is_table else _items(documents)):
        if not is_table and not _is_article(item):
            yield item
            continue
        try:
            yield decoder.from_record(as_json_value(item), NO_ID.encode(), None)
        except BadArticle as error:
            cause = str(error).replace("Set feed.body to", "Give the name 'body' to")
            raise BadArticle(error.reason, f"document {number}: {cause}") from None
    for problem in decoder.survey.problems():
        if problem.misreads:
            log.warning("%s In Python, rename the field in place of setting it.", problem.text)


def _is_article(item: Any) -> bool:
    """Whether it is a map of fields to their values, and not of tokens to their counts."""
    if type(item) is str or not isinstance(item, Mapping):
        return False
    return not all(issubclass(kind, Number | np.bool_) for kind in set(map(type, item.values())))


def _rows(table: Any) -> Iterator[dict[Any, Any]]:
    """The rows of a table from pandas, Polars or Arrow."""
    for start in range(0, len(table), _ROWS_AT_ONCE):
        if not hasattr(table, "iloc"):
            part = table.slice(start, _ROWS_AT_ONCE)
            yield from part.to_dicts() if hasattr(part, "to_dicts") else part.to_pylist()
            continue
        part = table.iloc[start : start + _ROWS_AT_ONCE]
        if all(name is not None and name not in part.columns for name in part.index.names):
            part = part.reset_index()  # a named index may be the id or the date
        yield from part.astype(object).where(part.notna(), None).to_dict("records")


def _items(documents: Any) -> Iterable[Any]:
    """The items of a list or of one column, where a missing text is an empty one."""
    if hasattr(documents, "columns") or getattr(documents, "shape", ())[1:] == (1,):
        documents = np.asarray(documents)[:, 0]
    if not hasattr(documents, "dtype"):
        return documents  # type: ignore[no-any-return]
    is_missing = documents.isna() if hasattr(documents, "isna") else map(_is_missing, documents)
    return ("" if missing else item for item, missing in zip(documents, is_missing, strict=True))


def _is_missing(item: Any) -> bool:
    return item is None or (isinstance(item, float) and np.isnan(item))
