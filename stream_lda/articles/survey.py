"""Says which fields were taken from a feed, and whether the mapping seems to misread it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple
from zlib import crc32

from stream_lda.articles.article import Article
from stream_lda.articles.mapping import (
    PARTS,
    Layout,
    body_path,
    date_path,
    first_value,
    is_teaser,
)
from stream_lda.articles.paths import ABSENT, Record, bind
from stream_lda.articles.times import looks_like_date
from stream_lda.settings import FeedSettings

_KEY = "\0key"  # in place of a path
NO_ID = "\0"  # the key under which a record that may have no id is decoded

# Every article is counted, but only a sample is inspected: the first ones, each with a new set of
# fields, and a share of the ids. Sampling by id keeps together the articles that share one.
_FIRST, _ONE_ID_IN, _MOST_INSPECTED = 200, 128, 5000
_MOST_NAMES = 30
_TEXT_START = 300  # characters by which two texts are compared
_LABELS = {"id": "id", "title": "title", "body": "text", "tokens": "tokens", "published_at": "date"}


class Problem(NamedTuple):
    text: str
    misreads: bool  # False if a correct mapping can cause it, as on a feed without dates


class MappingSurvey:
    """Samples decoded articles to check the mapping, in bounded time and memory."""

    def __init__(self, settings: FeedSettings) -> None:
        self.articles = self.dated = self._identified = self._inspected = 0
        self.unreadable_dates = 0
        self.key_name = "the record's key"
        self._settings = settings
        self._told: set[str] = set()
        self._taken: dict[str, Counter[str]] = {part: Counter() for part in _LABELS}
        self._names: dict[str, None] = {}
        self._longer_texts: Counter[str] = Counter()
        self._unused_dates: Counter[str] = Counter()
        self._texts: dict[str, str] = {}  # the start of the latest text under each id
        self._shared_ids: Counter[str] = Counter()
        self._unmatched: dict[str, Iterable[str]] = {
            f"feed.{name}": paths
            for name in (*PARTS, "embargoed_until")
            if (paths := getattr(settings, name))
        }
        self._unmatched |= {f"feed.fields.{name}": paths for name, paths in settings.fields.items()}
        for name in ("retract_when", "skip_learning_when", "skip_announcing_when"):
            if rules := getattr(settings, name):
                self._unmatched[f"feed.{name}"] = tuple(rules)

    def add(self, article: Article, record: Record, layout: Layout, id_from_key: bool) -> None:
        self.articles += 1
        self._identified += article.id != NO_ID
        if self._inspected < _MOST_INSPECTED and (
            self.articles <= _FIRST or layout.is_new or not crc32(article.id.encode()) % _ONE_ID_IN
        ):
            layout.is_new = False
            self._inspect(article, record, layout, id_from_key)

    def _inspect(self, article: Article, record: Record, layout: Layout, id_from_key: bool) -> None:
        self._inspected += 1
        taken = {
            "id": _KEY if id_from_key else _filled(layout.id | layout.other_ids, record),
            "title": _filled(layout.title, record),
            "body": body_path(layout, record),
            "tokens": None if article.tokens is None else next(iter(layout.tokens)),
            "published_at": date_path(layout, record),
        }
        for part, path in taken.items():
            if path and not (part == "id" and article.id == NO_ID):
                self._taken[part][path[:60]] += 1
        for name, paths in list(self._unmatched.items()):
            if any((get := bind(path, record)) and get(record) is not ABSENT for path in paths):
                del self._unmatched[name]
        body = taken["body"]
        is_text = layout.body_is_guessed and article.tokens is None
        lacks_text = is_text and (not body or is_teaser(body))
        enough = 2 * max(len(article.body), len(article.title))
        for name, value in islice(_leaves(record), 200):
            if len(self._names) < _MOST_NAMES:
                self._names[name] = None
            if type(value) is not str:
                continue
            is_other = name not in layout.body and name.split(".")[0] not in taken.values()
            if lacks_text and is_other and len(value) > enough and value.count(" ") > 6:
                self._longer_texts[name] += 1
            is_undated = not self.dated and self._inspected <= 20
            if is_undated and name not in layout.embargo and looks_like_date(value):
                self._unused_dates[name] += 1
        if article.id != NO_ID:
            text = f"{article.title[:_TEXT_START]} {article.body[:_TEXT_START]}"
            if _are_unrelated(self._texts.get(article.id, text), text):
                self._shared_ids[article.id] += 1
            self._texts[article.id] = text

    def summary(self) -> str | None:
        """One line on which fields were taken, or None until an article has been read by them."""
        if not self.articles:
            return None
        said = []
        for part, label in _LABELS.items():
            paths = [self._named(path) for path, _ in self._taken[part].most_common(3)]
            if paths:
                said.append(f"{label} from {' or '.join(paths)}")
            elif part != "tokens" and not (part in ("title", "body") and self._taken["tokens"]):
                said.append(f"no {label}")
        return f"Fields: {', '.join(said)}."

    def news(self) -> list[str]:
        """The summary and the problems, without the lines that an earlier call returned."""
        lines = filter(None, [self.summary(), *(problem.text for problem in self.problems())])
        by_gist = {line.partition(". ")[0]: line for line in lines}
        untold = [line for gist, line in by_gist.items() if gist not in self._told]
        self._told.update(by_gist)
        return untold

    def _named(self, path: str) -> str:
        return self.key_name if path == _KEY else repr(path)

    def problems(self) -> list[Problem]:
        """What seems wrong with the mapping so far, each with advice and the fields seen."""
        if not self.articles:
            return []
        seen = f"The records have {_listed(self._names)}."
        return [Problem(f"{text} {seen}", misreads) for text, misreads in self._problems()]

    def _problems(self) -> Iterator[tuple[str, bool]]:
        for name, paths in self._unmatched.items():
            # A field that marks an embargo or a retraction may well be absent from most records,
            # and so may a part under its standard name.
            is_vital = name[5:] in PARTS and paths != (name[5:],)
            yield f"{name} = {_listed(paths)} matches nothing.", is_vital
        if not self._identified and "feed.id" not in self._unmatched:
            yield "No article has an id. Set feed.id if there is one.", False
        if self.dated and self.unreadable_dates >= self.dated:
            yield "No article has a date that can be read. See feed.date_format.", True
        elif not self.dated and "feed.published_at" not in self._unmatched:
            advice = "Set feed.published_at if there is one."
            if unused := [name for name, _ in self._unused_dates.most_common(1)]:
                advice = f"Set feed.published_at, perhaps to {unused[0]!r}"
                advice += ", or to 'published_at' to go by the record's time."
            yield f"No article has a date. {advice}", bool(unused)
        if self._shared_ids.total() >= max(2, self._inspected / 5):
            shared = self._shared_ids.most_common(1)[0][0][:80]
            cause = f"Different texts share an id, such as {shared!r}, and count as edits."
            yield f"{cause} Set feed.id to a field that tells articles apart.", True
        longer, count = next(iter(self._longer_texts.most_common(1)), ("", 0))
        if 2 * count >= self._inspected:
            what = "a teaser" if self._taken["body"] else "the title"
            cause = f"Only {what} is read, while {longer!r} has a longer text."
            yield f"{cause} Set feed.body to the field that is the article.", True
        elif not (self._taken["body"] or self._taken["tokens"] or self._settings.body):
            yield "The articles have only titles. Set feed.body if there is more text.", False


def field_names(record: Record) -> str:
    """The record's fields as paths, nested ones included, for a message."""
    names = dict.fromkeys(name for name, _ in islice(_leaves(record), 200))
    return _listed(islice(names, _MOST_NAMES)) or "no fields"


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))


def _leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if type(value) is dict and (value or not path) and path != "tokens":
        # Plain fields come first, so that a large nested object cannot crowd them out.
        for name in sorted(value, key=lambda name: type(value[name]) in (dict, list)):
            if name != "schema":  # Kafka Connect's description of the payload
                yield from _leaves(value[name], f"{path}.{name[:40]}" if path else name[:40])
    elif type(value) is list and value and type(value[0]) is dict:
        for item in value[:3]:
            yield from _leaves(item, f"{path}[*]")
    else:
        yield path, value


def _filled(getters: dict[str, Any], record: Record) -> str | None:
    found = ((path, first_value({path: get}, record)) for path, get in getters.items())
    return next((path for path, value in found if value is not None and value is not ABSENT), None)


def _are_unrelated(one: str, other: str) -> bool:
    """Whether two texts share too few runs of characters for one to be an edit of the other."""
    if one == other:
        return False
    first, second = ({text[i : i + 6] for i in range(len(text) - 5)} for text in (one, other))
    return len(first & second) < min(len(first), len(second)) / 4
