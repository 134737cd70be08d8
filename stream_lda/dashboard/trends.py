"""Topic shares over time."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]

DAY = 86_400
RANGES = {"day": DAY, "week": 7 * DAY, "month": 30 * DAY, "year": 365 * DAY}
MAX_POINTS = 96
MIN_POINTS = 6  # a range with fewer is not offered


class Shares(NamedTuple):
    """Topic shares over time. Each row stands for one or more articles."""

    time: Floats  # (n_rows,) epoch seconds, NaN where unknown
    articles: Floats  # (n_rows,) the number of articles
    shares: Floats  # (n_rows, n_topics) the mean of the articles' vectors


def timelines(rows: Shares) -> list[dict[str, Any]]:
    """Return a timeline for each of `RANGES` that the rows outlast, and then one of all rows."""
    if not len(rows.time):
        return []
    order = _dated(rows)
    if not len(order):
        counted = rows._replace(time=np.cumsum(rows.articles))
        return [_describe("all", "articles", counted, np.arange(len(rows.time)))]
    found = []
    time = rows.time[order]
    for name, seconds in RANGES.items():
        if time[-1] - time[0] > 1.25 * seconds:
            found.append(_describe(name, "time", rows, order[time >= time[-1] - seconds]))
    detailed = [timeline for timeline in found if len(timeline["x"]) >= MIN_POINTS]
    return [*detailed, _describe("all", "time", rows, order)]


def rounded(values: Any, digits: int = 4) -> Any:
    """Round a number or an array to Python floats or lists, which are short in JSON."""
    return np.round(np.asarray(values, dtype=np.float64), digits).tolist()


def _dated(rows: Shares) -> NDArray[np.intp]:
    """Return the indexes of the dated rows in time order, without outliers such as 1970.

    The result is empty if at most half of the articles are dated, or nearly all have one date.
    """
    known = np.flatnonzero(np.isfinite(rows.time))
    if 2 * rows.articles[known].sum() <= rows.articles.sum():
        return known[:0]
    order = known[np.argsort(rows.time[known], kind="stable")]
    time = rows.time[order]
    low, high = np.quantile(time, [0.01, 0.99], weights=rows.articles[order], method="inverted_cdf")
    if low == high:
        return order[:0]
    kept: NDArray[np.intp] = order[(time >= 2 * low - high) & (time <= 2 * high - low)]
    return kept


def _points(rows: Shares, order: NDArray[np.intp]) -> Shares:
    """Average the rows in `order` over equal periods, joining those with too few articles."""
    time, seen = rows.time[order], np.append(0, np.cumsum(rows.articles[order]))
    enough = max(seen[-1] / (3 * MAX_POINTS), min(20, seen[-1] / 8))
    cuts = [0]
    for cut in np.searchsorted(time, np.linspace(time[0], time[-1], MAX_POINTS + 1)[1:-1]):
        if min(seen[cut] - seen[cuts[-1]], seen[-1] - seen[cut]) >= enough:
            cuts.append(int(cut))
    parts = np.split(order, cuts[1:])
    weights = [rows.articles[part] / rows.articles[part].sum() for part in parts]
    return Shares(
        np.array([w @ rows.time[part] for w, part in zip(weights, parts, strict=True)]),
        np.diff(seen[[*cuts, -1]]),
        np.array([w @ rows.shares[part] for w, part in zip(weights, parts, strict=True)]),
    )


def _describe(name: str, axis: str, rows: Shares, order: NDArray[np.intp]) -> dict[str, Any]:
    points = _points(rows, order)
    return {
        "range": name,
        "axis": axis,
        "span": rows.time[order[[0, -1]]].tolist(),
        "x": points.time.tolist(),
        "articles": points.articles.astype(int).tolist(),
        "shares": [rounded(topic) for topic in points.shares.T],
    }
