"""Which topics are near each other, and where to draw them."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from stream_lda.dashboard.trends import Floats, rounded

if TYPE_CHECKING:
    from stream_lda.model import Topic

NEIGHBOURS = 4
MIN_STRENGTH = 0.05


class TopicMap:
    """Lays out successive versions of one model, each starting from the one before.

    A topic moves at most a few hundredths of the map's width in one call, so that the picture
    on a wall stays familiar. Only a replaced topic jumps, to its new neighbours.
    """

    def __init__(self) -> None:
        self._places: NDArray[np.complex64] | None = None
        self._since = np.empty(0, dtype=int)

    def update(self, topics: list[Topic], correlation: Floats) -> list[dict[str, Any]]:
        """For each topic: its place, and its neighbours by shared words and shared articles."""
        similar = _strongest(_word_overlap(topics))
        together = _strongest(np.nan_to_num(correlation))
        links = similar + together
        links = (links + links.T).astype(np.float32)
        since = np.array([topic.since_version for topic in topics])
        if self._places is None or (since != self._since).all():
            places = _settle(_first_places(links), links, np.geomspace(0.3, 0.002, 250))
        else:
            places = self._places.copy()
            for new in np.flatnonzero((since != self._since) & links.any(axis=1)):
                places[new] = places[links[new].argmax()] + 0.05 * np.exp(1j * new)
            places = _settle(places, links, np.geomspace(0.01, 0.002, 8))
        self._places, self._since = places, since
        return [
            {
                "place": rounded([place.real, place.imag]),
                "similar": _listed(similar[topic]),
                "together": _listed(together[topic]),
            }
            for topic, place in enumerate(places)
        ]


def _word_overlap(topics: list[Topic]) -> Floats:
    """The Bhattacharyya coefficient of each pair's top words: 0 if disjoint, 1 if the same."""
    users: dict[str, dict[int, float]] = defaultdict(dict)
    for topic in topics:
        total = sum(topic.weights) or 1.0
        for word, weight in zip(topic.words, topic.weights, strict=True):
            users[word][topic.id] = (weight / total) ** 0.5
    overlap = np.zeros((len(topics), len(topics)))
    for roots in users.values():
        if len(roots) > 1:
            ids, values = list(roots), list(roots.values())
            overlap[np.ix_(ids, ids)] += np.outer(values, values)
    return overlap


def _strongest(strength: Floats) -> Floats:
    """`strength` with all but each topic's few strongest neighbours set to zero."""
    strength = np.where(strength >= MIN_STRENGTH, strength, 0)
    np.fill_diagonal(strength, 0)
    np.put_along_axis(strength, np.argsort(-strength, axis=1)[:, NEIGHBOURS:], 0, axis=1)
    return strength


def _listed(strength: Floats) -> list[tuple[int, float]]:
    pairs = [(int(other), round(float(strength[other]), 2)) for other in strength.nonzero()[0]]
    return sorted(pairs, key=lambda pair: -pair[1])


def _first_places(links: Floats) -> NDArray[np.complex64]:
    """A ring by id, smoothed along the links: similar models start, and so end, alike."""
    ring = np.exp(1j * np.arange(len(links))).astype(np.complex64)
    places, degree = ring, links.sum(axis=1)
    for _ in range(30):
        places = (places + links @ places.real + 1j * (links @ places.imag)) / (1 + degree)
    places = places - places.mean()
    spread: NDArray[np.complex64] = 0.7 * places / (abs(places) + 1e-9) + 0.1 * ring
    return spread


def _settle(places: NDArray[np.complex64], links: Floats, steps: Floats) -> NDArray[np.complex64]:
    """Move under forces, by at most each of `steps` in turn. Places are x + iy.

    Links pull, all topics repel, and gravity balances that at about the unit circle.
    """
    links = links * 0.03 * len(places) ** 0.5  # more topics need shorter links
    degree = links.sum(axis=1)
    for step in steps.tolist():
        dx, dy = (np.subtract.outer(v, v) for v in (places.real.copy(), places.imag.copy()))
        near = 1 / (dx * dx + dy * dy + 1e-4)
        push = ((dx * near).sum(axis=1) + 1j * (dy * near).sum(axis=1)) / len(places)
        pull = links @ places.real + 1j * (links @ places.imag) - degree * places
        force = (push - 0.7 * places + pull) / (1 + degree)
        places = places + force * np.minimum(1, step / (abs(force) + 1e-9))
    return places
