"""How a record becomes an article."""

import codecs
import re
from datetime import UTC, datetime
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from stream_lda.settings.section import Section

# What every article's hash in Redis holds already.
RESERVED_FIELDS = frozenset(
    {"vector", "top", "model_id", "model_version", "words", "coverage", "published_at", "title"}
    | {"duplicate_of", "fingerprint", "packed_terms", "story", "keywords"}
)
MAX_FIELDS = 64

_STEP = r"[^.\[\]]+(?:\[(?:-?\d+|\*|[^\[\]=]+=[^\[\]]*)\])*"
_PATH = re.compile(rf"{_STEP}(?:\.{_STEP})*")


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _checked_path(path: str) -> str:
    if not all(_PATH.fullmatch(part) for part in path.split(" + ")):
        raise ValueError(f"{path!r} is not a path such as a.b, a[0].b, a[*].b or a[role=main].b")
    return path


def _checked_paths(value: Any) -> list[str]:
    """One path or several. A number stands for a column of a table with no header."""
    paths = [str(path) if type(path) is int else path for path in _as_list(value)]
    if not all(isinstance(path, str) for path in paths):
        raise ValueError("it must be a path in quotes, or a list of them")
    return list(map(_checked_path, paths))


Path = Annotated[str, AfterValidator(_checked_path)]
# With `| str`, a single path in an environment variable need not be written as JSON.
Paths = Annotated[tuple[str, ...] | str, BeforeValidator(_checked_paths)]
Values = Annotated[tuple[str | bool | int, ...] | str, BeforeValidator(_as_list)]


class FeedSettings(Section):
    format: Literal["json", "text", "page"] = "json"
    """What a Kafka record's value is: a JSON object, plain text, or a whole web page."""
    decoder: str | None = Field(None, pattern=r"^\w+(\.\w+)*:\w+(\.\w+)*$")
    """A `module:function` that turns a record's bytes into a dict. It overrides `format`."""
    mapping: Literal["auto", "standard", "ninjs", "guardian", "newsapi", "wordpress"] = "auto"
    """The ready mapping to start from. `auto` picks one by a record's fields, or else looks for the
    usual field names."""
    id: Paths = ()
    """The path to the id, or a list of paths to try in order. If empty, the usual names are
    tried."""
    title: Paths = ()
    """The path or paths to the title."""
    body: Paths = ()
    """The path or paths to the text."""
    published_at: Paths = ()
    """The path or paths to the publication time."""
    tokens: Paths = ()
    """The path or paths to a list of tokens, or to a map from tokens to counts."""
    embargoed_until: Paths = ()
    """The path to the end of an embargo, if it is not `embargoed` or `embargoed_until`."""
    fields: dict[str, Paths] = Field({}, max_length=MAX_FIELDS)
    """Extra fields to store in Redis with each article, as a table of names and paths."""
    retract_when: dict[Path, Values] = Field({})
    """A table of paths and values. A record that matches any of them retracts its article."""
    skip_learning_when: dict[Path, Values] = Field({})
    """A table of paths and values. An article that matches any of them is scored but not
    learned."""
    skip_announcing_when: dict[Path, Values] = Field({})
    """A table of paths and values. An article that matches any of them is scored but not pushed."""
    html: Literal["strip", "extract", "keep"] = "strip"
    """`strip` turns HTML into text, `extract` also reduces a whole web page to its main text, and
    `keep` changes nothing."""
    date_format: str | None = None
    """A `strptime` format to try first, such as `%d/%m/%Y`, for dates that would be ambiguous."""
    timezone: str | None = None
    """The time zone of dates that do not state one, such as `America/New_York`."""
    encoding: str | None = None
    """The encoding of files, such as `cp1252`. If unset, it is UTF-8. A byte-order mark overrides
    it."""
    max_record_bytes: int = Field(4 * 2**20, ge=64, le=2**28)
    """A larger record is rejected without being parsed."""

    @field_validator("fields")
    @classmethod
    def _not_reserved(cls, fields: dict[str, Paths]) -> dict[str, Paths]:
        if taken := sorted(RESERVED_FIELDS & fields.keys()):
            raise ValueError(f"every article has a {taken[0]!r} already: choose another name")
        return fields

    @field_validator("date_format")
    @classmethod
    def _usable_format(cls, date_format: str | None) -> str | None:
        if date_format:
            try:
                datetime.strptime(datetime.now(UTC).strftime(date_format), date_format)
            except (ValueError, re.error) as error:
                raise ValueError(f"not a strptime format: {error}") from None
        return date_format

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        try:
            ZoneInfo(name or "UTC")
        except LookupError, ValueError, OSError:
            raise ValueError(f"{name!r} is not a time zone's name, such as Europe/Paris") from None
        return name

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            "".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError(f"there is no text encoding {encoding!r}") from None
        return encoding and codecs.lookup(encoding).name
