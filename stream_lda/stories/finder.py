"""Gives each article a story: the one code behind the scorer, `infer` and `report`."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from stream_lda.model.counts import Array
from stream_lda.model.terms import Terms
from stream_lda.stories.index import FADING_SECONDS, Index, add_all, remove_all

REMEMBERED_ARTICLES = 20_000
_AT_ONCE = 4096  # articles, so that a whole archive is not copied


class Assigned(NamedTuple):
    stories: list[str | None]
    rising: list[bool]  # whether the story was gathering articles unusually fast with this one


def event_terms(
    terms: Terms, is_text: Array, titles: Sequence[str], times: Sequence[float | None]
) -> Terms:
    """The terms by which articles are grouped into stories.

    Bare tokens with neither a title nor a date, such as a basket or a library record, report no
    event. Grouped, they would form whole subjects. So they get no terms, and each stays alone.
    """
    if is_text.all():
        return terms
    is_news = is_text | [bool(title or time) for title, time in zip(titles, times, strict=True)]
    return terms._replace(weights=terms.weights * is_news[:, None])


class StoryFinder:
    """Knows the stories of the last `capacity` articles that it was given. Not thread-safe."""

    def __init__(self, capacity: int = REMEMBERED_ARTICLES) -> None:
        self._index = Index.of_size(capacity)
        self._slots: OrderedDict[str, int] = OrderedDict()  # by article id, the oldest first
        self._free = list(range(capacity))
        self._last_time = 0.0

    def __contains__(self, article_id: str) -> bool:
        return article_id in self._slots

    def assign(
        self, ids: Sequence[str], terms: Terms, times: Sequence[float | None], wanted: Array
    ) -> Assigned:
        """Let each `wanted` article join a story or found one, in the order of their times.

        A known id is an edit, and keeps its story. An article without a time has that of the one
        before it.
        """
        seconds = np.empty(len(ids))
        for row, time in enumerate(times):
            seconds[row] = self._last_time = self._last_time if time is None else time
        rows = np.flatnonzero(wanted)
        rows = rows[np.argsort(seconds[rows], kind="stable")]
        found, rising = np.zeros(len(ids), np.uint64), np.zeros(len(ids), bool)
        for start in range(0, len(rows), _AT_ONCE):
            some = rows[start : start + _AT_ONCE]
            chosen = [ids[row] for row in some.tolist()]
            # Redis and readers' profiles store story ids, so the formula must not change.
            founded = [xxh3_64_intdigest(name.encode()) or 1 for name in chosen]
            taken = Terms(terms.hashes[some], terms.weights[some])
            found[some], rising[some] = self._add(chosen, taken, seconds[some], founded, True)
        return Assigned([f"{key:016x}" if key else None for key in found.tolist()], rising.tolist())

    def put(
        self, ids: Sequence[str], terms: Terms, times: Sequence[float], stories: Sequence[str]
    ) -> None:
        """Take in articles whose stories have been decided elsewhere."""
        keys = [int(story, 16) for story in stories]
        self._add(ids, terms, np.array(times, float), keys, search=False)

    def withdraw(self, ids: Iterable[str]) -> None:
        """Take articles out of their stories, which they rejoin if they come again."""
        slots = [self._slots[name] for name in ids if name in self._slots]
        remove_all(self._index, np.array(slots, np.int64))

    def forget(self, ids: Iterable[str]) -> None:
        slots = [self._slots.pop(name) for name in ids if name in self._slots]
        remove_all(self._index, np.array(slots, np.int64))
        self._free += slots

    def _add(
        self, ids: Sequence[str], terms: Terms, times: Array, stories: list[int], search: bool
    ) -> tuple[Array, Array]:
        known, free, slots, is_new = self._slots, self._free, [], []
        oldest_slots = self._oldest_slots(times.max(initial=-np.inf))
        for name in ids:
            slot = known.pop(name, None)
            is_new.append(slot is None)
            if slot is None:
                slot = free.pop() if free else next(oldest_slots)
            known[name] = slot
            slots.append(slot)
        places = np.array(slots, np.int64), np.array(is_new, bool)
        return add_all(self._index, *places, terms, times, np.array(stories, np.uint64), search)

    def _oldest_slots(self, incoming_time: float) -> Iterator[int]:
        """Give up the slots of the articles that arrived first.

        A backfill of old articles must not end the running stories. So for those, the later half of
        the articles by their own times is spared.
        """
        times = self._index.articles["time"]
        spared_after = incoming_time + FADING_SECONDS
        if times.max() > spared_after:
            spared_after = max(spared_after, float(np.median(times)))
        while True:
            name, slot = self._slots.popitem(last=False)
            if times[slot] > spared_after:
                self._slots[name] = slot
            else:
                yield slot
