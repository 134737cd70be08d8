"""From scores to a list: one article of each story, spread over the reader's interests."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_lda.store.layout import Floats

OVER_QUOTA = 0.7  # for each article by which a topic is over its part of the list
POOL = 30  # how many articles are looked at for each that is wanted


def select(
    scores: Floats,
    times: NDArray[np.float64],
    n: int,
    groups: Sequence[NDArray[Any]] = (),
    topics: NDArray[Any] | None = None,
    shares: Floats | None = None,
) -> tuple[NDArray[np.intp], Floats]:
    """The best `n` rows and their scores, the latest first among equals. Below 0 is left out.

    Of rows that agree in one of `groups`, only the best is taken. Given the rows' main `topics` and
    the reader's `shares` of them, a topic's part of the list is the square root of its share.
    """
    candidates, pool = np.flatnonzero(scores >= 0), POOL * n
    while True:
        rows = candidates
        if pool < len(rows):
            rows = rows[scores[rows] >= np.partition(scores[rows], -pool)[-pool]]
        rows = rows[np.lexsort((-times[rows], -scores[rows]))]
        for group in groups:
            rows = rows[_earlier(group[rows]) == 0]
        if len(rows) >= n or pool >= len(candidates):
            break
        pool *= 4
    final = scores[rows]
    if topics is not None and shares is not None:
        quotas = np.append(np.maximum(n * np.sqrt(shares), 1), np.inf)  # the last is for no topic
        over = _earlier(topics[rows]) + 1 - quotas[topics[rows]]
        final = final * OVER_QUOTA ** np.maximum(over, 0)
    best = np.argsort(-final, kind="stable")[:n]
    return rows[best], final[best]


def _earlier(values: NDArray[Any]) -> NDArray[np.intp]:
    """How often each value has occurred before."""
    order = np.argsort(values, kind="stable")
    counts = np.empty(len(values), np.intp)
    counts[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return counts
