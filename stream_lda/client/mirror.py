"""What the local copies of articles and of readers have in common."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_lda.client.records import StoredModel


class Rows:
    """Gives each id a row number. Those of dropped ids are used again."""

    def __init__(self) -> None:
        self.ids: list[str] = []
        self.of: dict[str, int] = {}
        self._free: list[int] = []

    def __len__(self) -> int:
        return len(self.of)

    def add(self, name: str) -> int:
        if (row := self.of.get(name)) is None:
            if not self._free:
                self._free.append(len(self.ids))
                self.ids.append("")
            row = self.of[name] = self._free.pop()
            self.ids[row] = name
        return row

    def drop(self, name: str) -> int | None:
        if (row := self.of.pop(name, None)) is not None:
            self.ids[row] = ""
            self._free.append(row)
        return row


def grown(array: NDArray[Any], rows: int) -> NDArray[Any]:
    """The array, or a copy with zeros added if it has fewer rows."""
    if rows <= len(array):
        return array
    larger = np.zeros((max(rows, len(array) * 9 // 8), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


def replaced_topics(old: StoredModel, new: StoredModel) -> list[int] | None:
    """The topics whose meaning has changed, or None if copies made under `old` are of no use."""
    if new.model_id != old.model_id:
        return None
    replaced = np.flatnonzero(new.since_versions != old.since_versions).tolist()
    return None if replaced and new.version < old.version else replaced


def ranked(scores: NDArray[Any], times: NDArray[np.float64], first: int) -> Iterator[list[int]]:
    """Yield lists of row numbers by falling score, and the latest first among equal scores.

    Each list is short enough for one call to Redis. Rows are sorted only as far as the caller
    reads, which is expected to be about `first` rows.
    """
    done, wanted = 0, max(first, 1)
    while done < len(scores):
        wanted = min(wanted, len(scores))
        best = np.flatnonzero(scores >= np.partition(scores, -wanted)[-wanted])
        order = best[np.lexsort((-times[best], -scores[best]))]
        while done < len(order):
            stop = min(done + min(wanted, 500), len(order))
            yield order[done:stop].tolist()
            done = stop
        wanted = 4 * done
