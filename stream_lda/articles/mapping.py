"""Where a record keeps each part of an article."""

import functools
from collections.abc import Iterable
from typing import Any

from stream_lda.articles.paths import ABSENT, Getter, Record, bind, fold, spell
from stream_lda.articles.presets import PRESETS, Preset, recognise
from stream_lda.settings import FeedSettings

PARTS = ("id", "title", "body", "published_at", "tokens")


class Layout:
    """The settings over a preset, bound to one set of top-level keys.

    A feed's records share a few such sets, so paths that cannot match are dropped only once.
    """

    def __init__(self, settings: FeedSettings, preset: Preset, keys: tuple[str, ...]) -> None:
        def getters(paths: Iterable[str]) -> list[Getter]:
            return [getter for path in paths if (getter := bind(path, keys))]

        def conditions(name: str) -> list[tuple[Getter, set[str]]]:
            rules = getattr(preset, name) | getattr(settings, name)
            return [
                (get, set(map(spell, rules[path]))) for path in rules for get in getters([path])
            ]

        self.paths = {part: getattr(settings, part) or getattr(preset, part) for part in PARTS}
        self.id, self.title, self.body, self.time, self.tokens = map(getters, self.paths.values())
        fields = {**preset.fields, **settings.fields}
        self.fields = {name: getters(paths) for name, paths in fields.items()}
        self.retract_when = conditions("retract_when")
        self.skip_learning_when = conditions("skip_learning_when")
        self.body_noise = preset.body_noise


class Mapping:
    def __init__(self, settings: FeedSettings) -> None:
        self._settings = settings
        self._narrow = functools.lru_cache(maxsize=32)(self._layout)
        self._wide = functools.lru_cache(maxsize=1)(self._layout)  # many would fill the memory

    def layout(self, keys: tuple[str, ...]) -> Layout:
        return self._narrow(keys) if len(keys) <= 256 else self._wide(keys)

    def _layout(self, keys: tuple[str, ...]) -> Layout:
        name: str = self._settings.mapping
        if name == "auto":
            name = recognise(set(map(fold, keys)))
        return Layout(self._settings, PRESETS[name], keys)

    def has_body(self, keys: Iterable[str]) -> bool:
        """Whether a record with these top-level fields could hold a body, or tokens."""
        layout = self.layout(tuple(keys))
        return bool(layout.body or layout.tokens)

    def has_text(self, keys: Iterable[str]) -> bool:
        """Whether it could hold those, or at least a title."""
        layout = self.layout(tuple(keys))
        return bool(layout.title or layout.body or layout.tokens)


def first(getters: list[Getter], record: Record) -> Any:
    """The first value that is not blank; else None if there is such a field, or ABSENT."""
    result = ABSENT
    for get in getters:
        value = get(record)
        if value is ABSENT:
            continue
        if not _blank(value):
            return value
        result = None
    return result


def holds(conditions: list[tuple[Getter, set[str]]], record: Record) -> bool:
    """Whether any path has one of its values, or a list that holds one."""
    for get, wanted in conditions:
        found = get(record)
        if not wanted.isdisjoint(map(spell, found if isinstance(found, list) else [found])):
            return True
    return False


def _blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value or value.isspace()
    if isinstance(value, list):
        return all(map(_blank, value))
    return value is None or value == {}
