"""Parses readers' actions from records on `kafka.reads_topic`, or from files."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from stream_lda.articles.json_files import json_records
from stream_lda.articles.sources import READ_ERRORS, Source, list_files, open_source
from stream_lda.articles.times import parse_time
from stream_lda.errors import BadArticle

MAX_READ_BYTES = 64 << 10

_Id = Annotated[str, msgspec.Meta(min_length=1, max_length=512)] | int


class ReadRecord(msgspec.Struct, gc=False, omit_defaults=True):
    """Once parsed, ids are strings and `at` is in epoch seconds."""

    reader: _Id
    article: str | int | None = None
    type: Literal["read", "shown", "follow", "mute", "forget"] = "read"
    at: float | str | None = None
    story: _Id | None = None
    topic: Annotated[int, msgspec.Meta(ge=0)] | None = None
    model_id: str | None = None
    model_version: int | None = None
    undo: bool = False


_decode = msgspec.json.Decoder(ReadRecord, strict=False).decode


def parse_read(value: bytes | None) -> ReadRecord:
    """Raises ValueError with the cause."""
    if not 0 < len(value or b"") <= MAX_READ_BYTES:
        raise ValueError(f"a record has 1 to {MAX_READ_BYTES:,} bytes")
    try:
        record = _decode(value or b"")
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(str(error)) from None
    record.reader = str(record.reader)
    record.article = None if record.article in (None, "") else str(record.article)
    if record.at is not None and not (isinstance(record.at, float) and 1e8 < record.at < 1e10):
        try:
            record.at = parse_time(str(record.at).removesuffix(".0"))
        except ValueError as error:
            raise ValueError(f"`at` is not a time: {error}") from None
    if record.type in ("read", "shown") and not record.article:
        raise ValueError(f"a record of type {record.type} needs an `article`")
    subjects = record.article, record.story, record.topic
    if record.type in ("follow", "mute") and subjects.count(None) != 2:
        raise ValueError(f"a {record.type} needs one of `article`, `story` and `topic`")
    if record.topic is not None and None in (record.model_id, record.model_version):
        raise ValueError("a `topic` needs the `model_id` and `model_version` that it was shown in")
    return record


def reads_in(paths: Iterable[Path], reject: Callable[[str, str], None]) -> Iterator[ReadRecord]:
    """The records in files of JSON or CSV. `reject` gets the reason and a message for a bad one."""
    for path in list_files(paths):
        try:
            with open_source(path, None, lambda _: None, lambda: None) as source:
                is_json = source.head().lstrip()[:1] in "{["
                for line, value in (
                    json_records(source, MAX_READ_BYTES) if is_json else _rows(source)
                ):
                    try:
                        if isinstance(value, BadArticle):
                            raise value
                        yield parse_read(value)
                    except (ValueError, BadArticle) as error:
                        reject("bad_read", f"{path}:{line}: {error}")
        except (*READ_ERRORS, BadArticle, csv.Error) as error:
            reject("bad_file", f"{path}: cannot read it: {error}")


def _rows(source: Source) -> Iterator[tuple[int, bytes]]:
    text = source.text()
    header = text.readline()
    rows = csv.reader(chain([header], text), delimiter=max(",;\t", key=header.count))
    names = [name.strip().lower() for name in next(rows)]
    if "reader" not in names:
        raise BadArticle("bad_file", "it is not JSON, nor CSV whose first line names `reader`")
    for cells in filter(any, rows):
        named = {
            name: cell.strip() for name, cell in zip(names, cells, strict=False) if cell.strip()
        }
        yield rows.line_num, json.dumps(named).encode()
