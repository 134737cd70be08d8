"""Which topics are near each other, and where to draw them."""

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
        """Return each topic's position, and its neighbours by shared words and shared articles.

        `correlation` has shape (n_topics, n_topics), and is that of the topics' weights in
        articles.
        """
        similar = _strongest(_word_overlap(topics))
        together = _strongest(np.nan_to_num(correlation))
        links = similar + together
        links = (links + links.T).astype(np.float32)
        since = np.array([topic.since_version for topic in topics])
        if self._places is None or (since != self._since).all():
            places = _force_layout(_initial_layout(links), links, np.geomspace(0.3, 0.002, 250))
        else:
            places = self._places.copy()
            for new in np.flatnonzero((since != self._since) & links.any(axis=1)):
                places[new] = places[links[new].argmax()] + 0.05 * np.exp(1j * new)
            places = _force_layout(places, links, np.geomspace(0.01, 0.002, 8))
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
    """Return the Bhattacharyya coefficients of the topics' top words: (n_topics, n_topics).

    A coefficient is 0 for disjoint words, and 1 for the same words with the same weights.
    """
    weights_by_word: dict[str, dict[int, float]] = defaultdict(dict)
    for topic in topics:
        total = sum(topic.weights) or 1.0
        for word, weight in zip(topic.words, topic.weights, strict=True):
            weights_by_word[word][topic.id] = (weight / total) ** 0.5
    overlap = np.zeros((len(topics), len(topics)))
    for roots in weights_by_word.values():
        if len(roots) > 1:
            ids, values = list(roots), list(roots.values())
            overlap[np.ix_(ids, ids)] += np.outer(values, values)
    return overlap


def _strongest(strength: Floats) -> Floats:
    """Zero all but the `NEIGHBOURS` largest entries in each row of (n_topics, n_topics)."""
    strength = np.where(strength >= MIN_STRENGTH, strength, 0)
    np.fill_diagonal(strength, 0)
    np.put_along_axis(strength, np.argsort(-strength, axis=1)[:, NEIGHBOURS:], 0, axis=1)
    return strength


def _listed(strength: Floats) -> list[tuple[int, float]]:
    pairs = [(int(other), round(float(strength[other]), 2)) for other in strength.nonzero()[0]]
    return sorted(pairs, key=lambda pair: -pair[1])


def _initial_layout(links: Floats) -> NDArray[np.complex64]:
    """Place the topics on a ring by id, and smooth their positions along the links.

    Nothing is random, so similar models get similar layouts.
    """
    ring = np.exp(1j * np.arange(len(links))).astype(np.complex64)
    places: NDArray[Any] = ring
    degree = links.sum(axis=1)
    for _ in range(30):
        places = (places + links @ places.real + 1j * (links @ places.imag)) / (1 + degree)
    places = places - places.mean()
    spread: NDArray[np.complex64] = 0.7 * places / (abs(places) + 1e-9) + 0.1 * ring
    return spread


def _force_layout(
    places: NDArray[np.complex64], links: Floats, steps: Floats
) -> NDArray[np.complex64]:
    """Run a force-directed layout, in which a topic moves by at most each of `steps` in turn.

    `places` has shape (n_topics,) and holds x + iy. `links` has shape (n_topics, n_topics). Linked
    topics attract, all topics repel, and a pull to the centre balances that at about the unit
    circle.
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
