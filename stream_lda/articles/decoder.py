"""Decodes the bytes of one record into an `Article`, by the feed's settings."""

import pkgutil
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec
import xxhash

from stream_lda.articles import pages, values
from stream_lda.articles.article import Article
from stream_lda.articles.keys import key_as_id, retracted_id
from stream_lda.articles.limits import (
    EARLIEST_TIME,
    LATEST_TIME,
    MAX_ALL_FIELDS_BYTES,
    MAX_FIELD_BYTES,
    MAX_TITLE_CHARACTERS,
)
from stream_lda.articles.mapping import (
    PARTS,
    FeedMapping,
    Layout,
    as_deletion,
    body_path,
    date_path,
    first_value,
    meets_any,
    unboxed,
)
from stream_lda.articles.markup import to_text
from stream_lda.articles.paths import ABSENT, Record
from stream_lda.articles.survey import NO_ID, MappingSurvey, field_names
from stream_lda.articles.timing import Timing
from stream_lda.errors import BadArticle, SettingsError
from stream_lda.settings import FeedSettings
from stream_lda.settings.feed import MAX_FIELDS, RESERVED_FIELDS

_REMOVED_URL = "https://removed.com"  # what NewsAPI puts in place of a removed article's own
_NO_KEY = NO_ID.encode()
_LONGEST_TITLE = 200  # a longer first line of plain text is a paragraph
_MAPPED = b'{"stream_lda":1,'  # how `encode_mapped` begins


class Decoder:
    """Turns records into articles. It counts `bad_dates`, so give each thread its own."""

    def __init__(self, settings: FeedSettings, survey: MappingSurvey | None = None) -> None:
        if settings.format != "json" and not settings.decoder:  # text has no fields to point at
            settings = settings.model_copy(update=dict.fromkeys(PARTS, ()) | {"mapping": "auto"})
        self.survey = survey or MappingSurvey(settings)
        self.settings = settings
        self.mapping = FeedMapping(settings)
        self._timing = Timing(settings)
        self._max_bytes = settings.max_record_bytes
        self._html = settings.html
        self._parse: Callable[[bytes], Any] = values.parse_record
        if settings.decoder:
            self._parse = _load_hook(settings.decoder)
        elif settings.format != "json":
            self._parse = {"text": split_title, "page": pages.read_page}[settings.format]
        if settings.format == "page" or settings.html == "extract":
            pages.extractor()  # a missing extra should stop the start, not the first record

    @property
    def bad_dates(self) -> int:
        """How many dates were unusable, and replaced by the record's time or the clock's."""
        return self._timing.bad_dates

    @property
    def last_bad_date(self) -> str:
        return self._timing.last_bad_date

    def decode(
        self, value: bytes | None, key: bytes | None = None, record_time: float | None = None
    ) -> Article:
        """Decode a Kafka record. A value of None is a retraction. Raises only BadArticle."""
        if value is None:
            return self.from_record(None, key, record_time)
        if len(value) > self._max_bytes:
            raise too_large(self._max_bytes)
        if value.startswith(_MAPPED):
            return self._decode_mapped(value, key, record_time)
        if not key and self.settings.format != "json":  # text has no field for an id
            key = xxhash.xxh3_128_hexdigest(value).encode()
        return self.from_record(self._parse(value), key, record_time)

    def from_record(self, record: Any, key: bytes | None, record_time: float | None) -> Article:
        """The article in a record that is already parsed into JSON's values."""
        if record is None:
            sent_at = self._timing.published_at(None, record_time)
            return Article(retracted_id(key), published_at=sent_at, retracted=True)
        if type(record) is not dict:
            raise BadArticle("not_object", f"it is {values.kind(record)}, not an object")
        layout = self.mapping.layout(record)
        article, unwrap_key = Article(""), not layout.has_text
        if layout.may_delete and (deletion := as_deletion(record)):
            article.retracted = True
            record = deletion.record if layout.has_text else deletion.record | deletion.row
            layout = self.mapping.layout(record)
        elif layout.wrappers and (inner := self.mapping.unwrapped(record)) is not record:
            record, layout = inner, self.mapping.layout(inner)
        else:
            unwrap_key = False
        if article.retracted or (layout.retract_when and meets_any(layout.retract_when, record)):
            article.retracted = True
        else:
            self._read_content(article, record, layout)
        found = first_value(layout.id, record)
        if found is None or found is ABSENT or found == _REMOVED_URL:
            unwrap_key |= found == _REMOVED_URL
            found = _other_id(record, layout, key, unwrap_key)
        if found is not None:
            article.id = values.as_id(found)
        elif unwrap_key:
            article.id = retracted_id(key)
        else:
            article.id = key_as_id(key)
        self._read_times(article, record, layout, record_time)
        if not article.retracted:
            self.survey.add(article, record, layout, found is None)
        return article

    def _read_times(
        self, article: Article, record: Record, layout: Layout, record_time: float | None
    ) -> None:
        timing, found = self._timing, first_value(layout.time, record)
        if type(found) is bool or (type(found) is str and len(found) <= len("false")):
            path = date_path(layout, record)
            found = path and unboxed(layout.time[path](record))
        bad_dates = timing.bad_dates
        article.published_at = timing.published_at(found, record_time, layout.time_is_utc)
        if found is not None and found is not ABSENT and not article.retracted:
            self.survey.dated += 1
            self.survey.unreadable_dates += timing.bad_dates - bad_dates
        if layout.updated_at:
            found = first_value(layout.updated_at, record)
            article.updated_at = timing.updated_at(found, record_time)

    def _read_content(self, article: Article, record: Record, layout: Layout) -> None:
        title, body = first_value(layout.title, record), first_value(layout.body, record)
        if layout.guessed_bodies and body is not ABSENT:
            path = body_path(layout, record)
            body = None if path is None else unboxed(layout.body[path](record))
        tokens = first_value(layout.tokens, record, unbox=False) if layout.tokens else ABSENT
        if body is ABSENT and tokens is ABSENT and title is ABSENT:
            wanted = ", ".join(self.settings.body) or "body, text, content or the like"
            cause = f"no text: nothing at {wanted}; the record has {field_names(record)}"
            raise BadArticle("no_text", f"{cause}. Set feed.body to the field with the text")
        article.title = values.as_text(title, "title")
        article.body = values.as_text(body, "body")
        if layout.body_noise:
            article.body = layout.body_noise.sub("", article.body)
        if self._html != "keep":
            article.title = to_text(article.title, is_title=True)
            article.body = (to_text if self._html == "strip" else pages.main_text)(article.body)
        # Beside a body, "tokens": 512 is its length, and not the article.
        is_length = article.body and type(tokens) not in (list, dict)
        if tokens is not ABSENT and tokens is not None and not is_length:
            article.tokens = values.as_tokens(tokens)
        for name, getters in layout.fields.items():
            found = first_value(getters, record, unbox=False)
            if found is not ABSENT and found is not None:
                article.fields[name] = values.as_field(found)
        if layout.skip_learning_when:
            article.learn = not meets_any(layout.skip_learning_when, record)
        if layout.skip_announcing_when:
            article.announce = not meets_any(layout.skip_announcing_when, record)
        if layout.embargo:
            found = first_value(layout.embargo, record)
            article.embargoed_until = self._timing.embargoed_until(found)
        _keep_within_limits(article)

    def _decode_mapped(self, value: bytes, key: bytes | None, record_time: float | None) -> Article:
        try:
            article = msgspec.convert(values.parse_record(value), Article)
        except msgspec.ValidationError as error:
            cause = f"not an article as `produce` writes it: {error}"
            raise BadArticle("bad_field", cause) from None
        # The id comes from the key alone, so that a plain-text record cannot pose as another.
        article.id = key_as_id(key)
        if article.tokens is not None:
            article.tokens = values.as_tokens(article.tokens)
        article.fields = {k: v for k, v in article.fields.items() if k not in RESERVED_FIELDS}
        if article.published_at is None or not EARLIEST_TIME <= article.published_at <= LATEST_TIME:
            article.published_at = self._timing.published_at(None, record_time)
        if article.embargoed_until is not None:
            article.embargoed_until = min(max(article.embargoed_until, 0), LATEST_TIME)
        if article.updated_at is not None:
            article.updated_at = min(max(article.updated_at, 0), time.time())
        _keep_within_limits(article)
        return article


def _keep_within_limits(article: Article) -> None:
    """Cut a long title, and refuse a text or pass-through fields that are past their limits."""
    if len(title := article.title) > MAX_TITLE_CHARACTERS:
        end = title.rfind(" ", MAX_TITLE_CHARACTERS - 100, MAX_TITLE_CHARACTERS + 1)
        end = MAX_TITLE_CHARACTERS if end < 0 else end
        article.title, article.body = title[:end], f"{title[end:].lstrip()}\n{article.body}"
    if article.tokens is None:
        values.check_distinct_words(article.body)
    if not article.fields:
        return
    if len(article.fields) > MAX_FIELDS:
        raise BadArticle("too_large", f"it has more than {MAX_FIELDS} pass-through fields")
    total = 0
    for name, text in article.fields.items():
        total += (size := len(name.encode()) + len(text.encode()))
        if size > MAX_FIELD_BYTES or total > MAX_ALL_FIELDS_BYTES:
            raise BadArticle(
                "too_large",
                f"its pass-through field {name[:40]!r} has {size:,} bytes. One may have "
                f"{MAX_FIELD_BYTES:,}, and all together {MAX_ALL_FIELDS_BYTES:,} (feed.fields)",
            )


def too_large(limit: int) -> BadArticle:
    return BadArticle("too_large", f"larger than {limit:,} bytes (feed.max_record_bytes)")


def _other_id(record: Record, layout: Layout, key: bytes | None, unwrap_key: bool) -> Any:
    """The id of a record that has no `id` field, or None if its key is to serve.

    The key comes before a URL and the like, but not a wrapped record's key, which is wrapped too.
    """
    if key and key != _NO_KEY and not unwrap_key:
        with suppress(BadArticle):
            key_as_id(key)
            return None
    found = first_value(layout.other_ids, record)
    return found if type(found) in (str, int, float) and found != _REMOVED_URL else None


def split_title(value: bytes) -> Record:
    """Plain text as a standard record: a short first line, with more below it, is the title."""
    text = values.parse_text(value).strip()
    title, _, body = text.partition("\n")
    if body and len(title) <= _LONGEST_TITLE and "<" not in title:
        return {"title": title.strip(), "body": body.strip()}
    return {"body": text}


def encode_mapped(article: Article) -> bytes | None:
    """Encode an article so that any `Decoder` reads it back unchanged, with its id as the key."""
    if article.retracted:
        return None
    return _MAPPED + msgspec.json.encode(article)[1:]


def _load_hook(name: str) -> Callable[[bytes], Any]:
    try:
        hook = pkgutil.resolve_name(name)
    except Exception as error:
        raise SettingsError(
            f"cannot load feed.decoder {name} (is it installed, or on PYTHONPATH?): {error!r}"
        ) from None
    if not callable(hook):
        raise SettingsError(f"feed.decoder {name} is not a function")

    def parse(value: bytes) -> Any:
        try:
            record = values.as_json_value(hook(value))
        except BadArticle as error:
            raise BadArticle("decoder_error", f"{name}: {error}") from error
        except Exception as error:
            raise BadArticle("decoder_error", f"{name} raised {error!r:.200}") from error
        if record is None:  # a forgotten `return` must not retract the whole feed
            raise BadArticle("decoder_error", f"{name} returned None, not a dict")
        return record

    return parse
