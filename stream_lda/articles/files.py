"""Reads articles from files of every format, in constant memory, by the daemon's mapping."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import xxhash

from stream_lda.articles import pages, values
from stream_lda.articles.article import Article
from stream_lda.articles.decoder import (
    Decoder,
    encode_mapped,
    split_title,
    too_large,
)
from stream_lda.articles.formats import detect, is_other_file
from stream_lda.articles.json_files import (
    RawRecord,
    articles_in_reply,
    is_data_frame,
    json_records,
    line_records,
)
from stream_lda.articles.mapping import PARTS
from stream_lda.articles.markdown import read_markdown
from stream_lda.articles.sources import READ_ERRORS, STDIN, Source, list_files, open_source, to_utf8
from stream_lda.articles.survey import NO_ID
from stream_lda.articles.syndication import read_feed
from stream_lda.articles.tables import parquet_records, table_records, workbook_records
from stream_lda.errors import BadArticle
from stream_lda.settings import FeedSettings

_EARLY_SURVEY = 2000  # articles, so that a long job with a wrong mapping can be stopped

# The outcome for one record: an error, or its article and, if the feed's mapping read it, its JSON.
_Result = tuple[Article, bytes | None] | BadArticle


@dataclass(frozen=True)
class FileReject:
    """Something in a file that could not be read."""

    path: Path
    line: int | None  # in Parquet the row, in RSS the entry; None for the file as a whole
    reason: str
    detail: str

    def __str__(self) -> str:
        name = "standard input" if self.path == STDIN else self.path
        return f"{name}{f', line {self.line}' if self.line else ''}: {self.detail}"


def _raise(reject: FileReject) -> None:
    raise BadArticle(reject.reason, str(reject))


def _ignore(*_: object) -> None:
    pass


@dataclass
class Reader:
    """Reads files, folders and "-". Retractions are among the articles, marked as such."""

    settings: FeedSettings
    on_reject: Callable[[FileReject], None] = _raise  # if it returns, reading goes on
    on_bad_date: Callable[[FileReject], None] = _ignore  # the article is kept, without a time
    on_progress: Callable[[int], None] = _ignore  # bytes read from disk since the last call
    on_wait: Callable[[], None] = _ignore  # a pipe has no more input for now, so flush
    on_note: Callable[[str], None] = _ignore  # how a file was read, where that is not obvious
    on_surveyed: Callable[[], None] = _ignore  # time to report `survey`: early, and at the end
    on_end: Callable[[], None] = _ignore  # everything has been read

    def __post_init__(self) -> None:
        self._mapped = Decoder(self.settings.model_copy(update={"format": "json"}))
        # RSS, pages and the like become standard records. The settings' paths may be meant for
        # another feed, so for these records the standard names remain as a fallback.
        paths = {part: (*own, part) for part in PARTS if (own := getattr(self.settings, part))}
        settings = self._mapped.settings.model_copy(update=paths | {"mapping": "auto"})
        self.survey = self._mapped.survey  # of all that has been read
        self._standard = Decoder(settings, self.survey)
        self.survey.key_name = "each file's address or path"
        self._limit = self.settings.max_record_bytes
        self._is_sending = False
        self.passed_over: Counter[str] = Counter()  # what was no article, by kind

    def articles(self, paths: Iterable[str | Path]) -> Iterator[Article]:
        self._is_sending = False
        return (article for article, _ in self._read(paths))

    def records(self, paths: Iterable[str | Path]) -> Iterator[tuple[Article, bytes | None]]:
        """Yield each article, and a Kafka value from which a daemon would decode it again."""
        daemon_reads_json = self.settings.format == "json" and not self.settings.decoder
        self._is_sending = True
        for article, original in self._read(paths):
            yield article, original if original and daemon_reads_json else encode_mapped(article)

    def _read(self, paths: Iterable[str | Path]) -> Iterator[tuple[Article, bytes | None]]:
        survey = self.survey
        named = list(map(Path, paths))
        named_set, until_surveyed = set(named), _EARLY_SURVEY
        for path in list_files(named):
            dates_seen = survey.unreadable_dates
            for number, (line, result) in enumerate(self._file(path, path in named_set), 1):
                if isinstance(result, BadArticle):
                    self.on_reject(self._reject(path, line, result))
                    continue
                if dates_seen != (dates_seen := survey.unreadable_dates):
                    decoder = self._mapped if result[1] else self._standard
                    detail = f"unreadable date {decoder.last_bad_date}"
                    self.on_bad_date(FileReject(path, line, "bad_date", detail))
                if result[0].id == NO_ID:
                    result[0].id = _made_up_id(number, result[0])
                if not (until_surveyed := until_surveyed - 1):
                    self.on_surveyed()
                yield result
        self.on_surveyed()
        self.on_end()

    def _reject(self, path: Path, line: int | None, error: BadArticle) -> FileReject:
        detail = str(error)
        if error.reason == "not_utf8":
            detail += ". Save it as UTF-8, or name its encoding: STREAM_LDA_FEED__ENCODING=cp1252"
        if line:
            line += getattr(error.__cause__, "lineno", 1) - 1  # within an object of many lines
        return FileReject(path, line, error.reason, detail)

    def _file(self, path: Path, was_named: bool) -> Iterator[tuple[int | None, _Result]]:
        line = None
        try:
            with open_source(
                path, self.settings.encoding, self.on_progress, self.on_wait
            ) as source:
                if not was_named and is_other_file(source, self.settings):
                    self._pass_over(f"{source.suffix or path.name} file")
                    return
                for line, result in self._by_format(source):
                    yield line, result
        except BadArticle as error:
            yield None, error
        except READ_ERRORS as error:
            cause = getattr(error, "strerror", None) or error
            yield (
                line,
                BadArticle("bad_file", f"cannot read {'further' if line else 'it'}: {cause}"),
            )

    def _pass_over(self, kind: str) -> None:
        self.passed_over[kind] += 1

    def _by_format(self, source: Source) -> Iterator[tuple[int | None, _Result]]:
        mapping, name = self._mapped.mapping, source.path.as_posix()

        def note(text: str) -> None:
            self.on_note(f"{name}: {text}.")

        match detect(source, self.settings, mapping):
            case "json":
                yield from self._json(json_records(source, self._limit))
            case "table":
                yield from self._json(table_records(source, mapping, self._limit, note))
            case "workbook":
                yield from self._json(workbook_records(source, mapping, note))
            case "parquet":
                yield from self._json(parquet_records(source))
            case "feed":
                for number, entry in read_feed(source.whole(), self._pass_over):
                    yield number, self._from_standard_record(entry, NO_ID)
            case "page":
                page = pages.read_page(self._within_limit(source.stream.read(self._limit + 1)))
                yield None, self._from_standard_record(page, page["url"] or name)
            case "markdown":
                if (post := read_markdown(self._all_text(source))) is None:
                    self._pass_over("Markdown draft")
                else:
                    yield None, self._from_standard_record(post, name)
            case "text":
                yield None, self._from_standard_record(split_title(self._all_text(source)), name)
            case "text lines":
                for line, raw in line_records(source.lines(self._limit + 2), self._limit):
                    yield line, self._text_line(raw)
            case "hook":
                value = source.stream.read(self._limit + 1)
                yield None, (self._mapped.decode(value, values.as_json_value(name).encode()), None)

    def _json(self, records: Iterator[RawRecord]) -> Iterator[tuple[int, _Result]]:
        for line, raw in records:
            try:
                if isinstance(raw, BadArticle):
                    raise raw
                if len(raw) > self._limit and not is_data_frame(raw):
                    raise too_large(self._limit)
                record = values.parse_json(raw)
                items = articles_in_reply(record, self._mapped.mapping)
            except BadArticle as error:
                yield line, error
                continue
            if items is None and (result := self._by_mapping(record, raw)):
                yield line, result
            for number, item in enumerate(items or (), 1):
                result = self._by_mapping(item, msgspec.json.encode(item))
                if isinstance(result, BadArticle):
                    result = BadArticle(result.reason, f"item {number} of the reply: {result}")
                if result:
                    yield line, result

    def _by_mapping(self, record: Any, value: bytes) -> _Result | None:
        if record is None:
            return BadArticle("not_object", "it is null, not an object")
        try:
            self._within_limit(value)
            article = self._decode(self._mapped, record, NO_ID.encode())
        except BadArticle as error:
            return error
        if article.retracted and article.id == NO_ID:
            self._pass_over("retraction that names no article")
            return None
        return article, value

    def _decode(self, decoder: Decoder, record: Any, key: bytes) -> Article:
        if not self._is_sending:
            return decoder.from_record(record, key, None)
        # A date with no zone is settled as the daemon would, which gets the record at once.
        article = decoder.from_record(record, key, now := time.time())
        if article.published_at == now:
            article.published_at = None
        return article

    def _from_standard_record(self, record: dict[str, Any], fallback_id: str) -> _Result:
        try:
            self._within_limit(msgspec.json.encode(record := values.as_json_value(record)))
            key = values.as_json_value(fallback_id).encode()
            return self._decode(self._standard, record, key), None
        except BadArticle as error:
            return error

    def _text_line(self, raw: bytes | BadArticle) -> _Result:
        try:
            return (
                raw
                if isinstance(raw, BadArticle)
                else self._from_standard_record(split_title(raw), NO_ID)
            )
        except BadArticle as error:
            return error

    def _within_limit(self, value: bytes) -> bytes:
        if len(value) > self._limit:
            raise too_large(self._limit)
        return value

    def _all_text(self, source: Source) -> bytes:
        return self._within_limit(to_utf8(source.text().read(self._limit + 1)))


def _made_up_id(number: int, article: Article) -> str:
    """Make an id from position and content, so that ids from different files do not collide."""
    content = msgspec.json.encode([article.title, article.body, article.tokens])
    return f"{number}-{xxhash.xxh3_64_hexdigest(content)}"


def read_articles(
    paths: Iterable[str | Path],
    settings: FeedSettings | None = None,
    on_reject: Callable[[FileReject], None] = _raise,
    on_progress: Callable[[int], None] = _ignore,
) -> Iterator[Article]:
    """The articles in files, folders and "-". By default the first bad one raises BadArticle."""
    paths = [paths] if isinstance(paths, str | Path) else paths
    return Reader(settings or FeedSettings(), on_reject, on_progress=on_progress).articles(paths)
