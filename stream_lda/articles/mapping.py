"""Where a record keeps each part of an article."""

import functools
import re
from collections.abc import Iterable
from operator import itemgetter
from typing import Any, NamedTuple

from stream_lda.articles import names
from stream_lda.articles.paths import ABSENT, Getter, Record, bind, comparable, normal_name
from stream_lda.settings import FeedSettings
from stream_lda.settings.feed import MAX_FIELDS

PARTS = ("id", "title", "body", "published_at", "tokens")

Getters = dict[str, Getter]
"""The places to try for one part, in order, each under its path."""

_normal = functools.cache(normal_name)  # only for the names in the table
_WRAPPERS = tuple(map(_normal, names.WRAPPERS))
_TEASERS = frozenset(map(_normal, names.TEASERS))
_FIRST_STEP = re.compile(r"[^.\[ ]+")
# "article_title", and a table's columns "_source.title" and "title.rendered", are all "title".
_BOX = r"(?:rendered|main|\$oid|\$date)$"
_AFFIXES = re.compile(
    rf"^(?:(?:{'|'.join(_WRAPPERS)})\.(?!{_BOX}))*"
    rf"(?:(?:{'|'.join(names.PREFIXES)})(?=\w))?|\.{_BOX}"
)
_MOST_CACHED_CHARACTERS = 2**20  # of keys, with an allowance for each key and each layout
_FLAGS = {"true", "false", "yes", "no"}


class Layout:
    """The getters for each part of an article, for records with one set of top-level keys.

    The settings' paths take the place of the usual names. A feed's records share a few sets of
    keys, so the paths that cannot match are dropped once, and not for each record.
    """

    def __init__(self, settings: FeedSettings, keys: tuple[str, ...]) -> None:
        self._keys = keys
        self._by_name = {normal_name(key): key for key in reversed(keys)}
        self._by_stem = {_AFFIXES.sub("", name): key for name, key in self._by_name.items()}
        chosen: str = settings.mapping
        preset = names.PRESETS[names.recognise(set(self._by_name)) if chosen == "auto" else chosen]

        def part(name: str) -> Getters:
            paths = getattr(settings, name)
            return self._bound(paths) if paths else self._usual(getattr(preset, name))

        self.id = self._bound(settings.id or preset.id)
        self.other_ids = {} if settings.id else self._usual(names.OTHER_IDS)
        self.title, self.body = part("title"), part("body")
        self.tokens = self._bound(settings.tokens or preset.tokens)
        self.time = part("published_at")
        if not self.time and not settings.published_at:
            self.time = self._usual(preset.other_dates)
        self.time_is_utc = normal_name(next(iter(self.time), "")).endswith(("gmt", "utc"))
        self.embargo = self._bound(settings.embargoed_until) | self._usual(names.EMBARGOES)
        self.updated_at = self._usual(names.UPDATES)
        fields = list({**preset.fields, **settings.fields}.items())[-MAX_FIELDS:]
        self.fields = {name: self._bound(paths) for name, paths in fields}
        self.retract_when = self._conditions({**preset.retract_when, **settings.retract_when})
        self.skip_learning_when = self._conditions(settings.skip_learning_when)
        self.skip_announcing_when = self._conditions(settings.skip_announcing_when)
        self.body_noise = preset.body_noise
        self.has_text = bool(self.title or self.body or self.tokens)
        self.body_is_guessed = not settings.body and "body" not in self._by_name
        bodies = {} if settings.body else {path: normal_name(path) for path in self.body}
        self.guessed_bodies = {path for path, name in bodies.items() if name != "body"}
        # A "story" may be the text, but also the id or label of the story that the text is about.
        self.vague_bodies = {path for path, name in bodies.items() if name in names.PREFIXES}
        self.wrappers = [self._by_name[name] for name in _WRAPPERS if name in self._by_name]
        self.may_delete = not {"payload", "op", "operationType", "__deleted"}.isdisjoint(keys)
        self.is_new = True  # until `MappingSurvey` has seen a record of this layout

    def _bound(self, paths: Iterable[str]) -> Getters:
        return {path: getter for path in paths if (getter := bind(path, self._keys))}

    def _usual(self, paths: Iterable[str]) -> Getters:
        found: Getters = {}
        for path in paths:
            name = _normal(path)
            if (key := self._by_name.get(name) or self._by_stem.get(name)) is not None:
                found.setdefault(key, itemgetter(key))
            elif "+" in path or _first_step(path) in self._by_name:
                found |= self._bound([path])
        return found

    def _conditions(self, rules: dict[str, Any]) -> list[tuple[Getter, set[str]]]:
        getters = self._bound(rules)
        return [(get, set(map(comparable, rules[path]))) for path, get in getters.items()]

    def count_parts(self) -> int:
        """How many parts of an article the keys name."""
        parts = self.id or self.other_ids, self.title, self.body, self.time, self.tokens
        return sum(map(bool, parts))


@functools.cache
def _first_step(path: str) -> str:
    return normal_name(_FIRST_STEP.findall(path)[0])


class FeedMapping:
    """Finds the `Layout` for each record, and caches it by the record's keys."""

    def __init__(self, settings: FeedSettings) -> None:
        self.settings = settings
        self._layouts: dict[tuple[str, ...], Layout] = {}
        self._cached_characters = 0

    def layout(self, keys: Iterable[str]) -> Layout:
        keys = tuple(keys)
        if (layout := self._layouts.get(keys)) is None:
            if self._cached_characters > _MOST_CACHED_CHARACTERS:
                self._layouts, self._cached_characters = {}, 0
            layout = self._layouts[keys] = Layout(self.settings, keys)
            self._cached_characters += 1000 + sum(len(key) + 50 for key in keys)
        return layout

    def unwrapped(self, record: Record, levels_left: int = 3) -> Record:
        """The record with the fields of its wrapped article at the top, or else unchanged.

        Its own fields stay, since it may have the id, and the settings' paths may start there.
        """
        layout = self.layout(record)
        for key in layout.wrappers:
            if type(inner := record[key]) is dict:
                if not levels_left or has_full_text(layout, record):
                    break
                inner = self.unwrapped(inner, levels_left - 1)
                found = self.layout(inner)
                if found.has_text and not layout.title:
                    return record | inner
                if has_full_text(found, inner):  # the record is the article, and keeps its id
                    return {k: v for k, v in inner.items() if normal_name(k) != "id"} | record
        return record


class Deletion(NamedTuple):
    record: Record  # with the deleted row as `after`, where the settings' paths expect an article
    row: Record


def as_deletion(record: Record) -> Deletion | None:
    """The deletion that a change-data record stands for, or None if it is no such thing."""
    payload = record.get("payload")
    if type(payload) is dict and (inner := as_deletion(payload)):
        return Deletion(record | {"payload": inner.record}, inner.row)
    if record.get("op") == "d" and "before" in record:  # Debezium
        before = record["before"]
    elif record.get("operationType") == "delete":  # MongoDB's change streams
        before = record.get("documentKey")
    elif payload is None and record.keys() == {"schema", "payload"}:  # Kafka Connect's null
        before = None
    elif comparable(record.get("__deleted")) == "true":  # Debezium, flattened
        before = record
    else:
        return None
    return Deletion(record | {"after": before}, before if type(before) is dict else {})


def has_full_text(layout: Layout, record: Record) -> bool:
    """Whether the record itself has tokens, or a body that is more than a teaser."""
    for path, get in layout.body.items():
        if not (layout.body_is_guessed and is_teaser(path)):
            value = get(record)
            if type(value) is list and value:
                value = value[0]
            if value is not ABSENT and type(value) is not dict:
                return True
    tokens = first_value(layout.tokens, record, unbox=False)
    if type(tokens) is dict:  # counts, unless it is a data frame's column
        return not layout.body and type(next(iter(tokens.values()))) not in (list, dict)
    return tokens is not ABSENT


def is_teaser(path: str) -> bool:
    return _AFFIXES.sub("", normal_name(path)) in _TEASERS


def first_value(getters: Getters, record: Record, unbox: bool = True) -> Any:
    """The first value that is not blank. Without one: None if a field exists, else ABSENT."""
    result = ABSENT
    for get in getters.values():
        value = get(record)
        if type(value) is str:
            if value and not value.isspace():
                return value
        elif value is ABSENT:
            continue
        elif not _blank(value := unboxed(value) if unbox else value):
            return value
        result = None
    return result


def body_path(layout: Layout, record: Record) -> str | None:
    """The path of the body. Among the usual names, a field that holds prose is preferred."""
    filled = None
    for path, get in layout.body.items():
        value = unboxed(get(record))
        if value is ABSENT or _blank(value):
            continue
        if path not in layout.guessed_bodies:
            return path
        is_prose = type(value) is list or (
            type(value) is str and (" " in value or not value.isascii())
        )
        if path in layout.vague_bodies:
            others = (*layout.title.values(), *layout.body.values())
            sizes = [len(str(unboxed(found))) for o in others if (found := o(record)) is not ABSENT]
            if len(str(value)) < max(sizes) or (layout.title and not is_prose):
                continue
        if is_prose:
            return path
        filled = filled or path
    return filled


def date_path(layout: Layout, record: Record) -> str | None:
    """The path of the date. A flag such as `"published": true` is not taken for one."""
    for path, get in layout.time.items():
        value = unboxed(get(record))
        if not (value is ABSENT or _blank(value) or comparable(value) in _FLAGS):
            return path
    return None


def unboxed(value: Any) -> Any:
    """The value in an object such as `{"$oid": ...}`, likewise in a list of them."""
    if type(value) is dict:
        return next((unboxed(value[name]) for name in names.BOXES if name in value), value)
    if type(value) is list:  # of paragraphs, among which a picture has no text
        items = list(map(unboxed, value))
        return [item for item in items if type(item) is not dict] or items
    return value


def meets_any(conditions: list[tuple[Getter, set[str]]], record: Record) -> bool:
    """Whether any path has one of its values, or a list that holds one."""
    for get, wanted in conditions:
        found = get(record)
        if not wanted.isdisjoint(map(comparable, found if isinstance(found, list) else [found])):
            return True
    return False


def _blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value or value.isspace()
    if isinstance(value, list):
        return all(map(_blank, value))
    return value is None or value == {}
