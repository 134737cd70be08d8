"""Which articles have been learned already: edits by their id, and wire copy by its words."""

from collections.abc import Sequence

import numpy as np
import xxhash

from stream_lda.compiled import kernel
from stream_lda.compiled.index import KeyIndex, find, put, put_all
from stream_lda.model.counts import Array
from stream_lda.model.storage.state import Count, State, StateReader
from stream_lda.text import MIN_AGREEMENT, Bags, fingerprints

REMEMBERED_IDS = 1 << 18
REMEMBERED_TEXTS = 1 << 15
_LONGEST = 0xFFFF


class DuplicateFilter:
    """Remembers the ids and the MinHash fingerprints of the latest articles, each in a ring."""

    def __init__(self) -> None:
        signatures, bands = fingerprints(Bags.concatenate([]))
        self.n_articles = 0  # remembered in all, including those that the rings have dropped
        self._n_bands = bands.shape[1]
        self._ids = KeyIndex.of_size(REMEMBERED_IDS)
        self._lengths = np.zeros(REMEMBERED_IDS, np.uint16)  # in distinct words, for each id
        self._bands = KeyIndex.of_size(REMEMBERED_TEXTS * self._n_bands)
        self._signatures = np.zeros((REMEMBERED_TEXTS, signatures.shape[1]), signatures.dtype)

    def check(self, bags: Bags, ids: Sequence[str] | None, remember: Array) -> Array:
        """Whether each article has the id, or nearly the words, of one that is remembered.

        An edit with over twice the words of the remembered version is not a repeat: it is the
        story that a flash promised.

        The others are remembered from then on, even within these bags, wherever the boolean mask
        `remember` is true.
        """
        keys = np.zeros(len(bags), np.uint64)
        if ids is not None:
            keys[:] = [xxhash.xxh3_64_intdigest(id.encode(errors="replace")) for id in ids]
        known = self._ids, self._lengths, self._bands, self._signatures, self.n_articles
        lengths = np.minimum(np.diff(bags.indptr), _LONGEST)
        duplicates = _check(*known, keys, lengths, *fingerprints(bags), remember, MIN_AGREEMENT)
        self.n_articles += int((remember & ~duplicates).sum())
        return duplicates

    def get_state(self) -> State:
        return {
            "n_articles": self.n_articles,
            "signatures": self._signatures[: self.n_articles],
            "ids": self._ids.keys[: self.n_articles],
            "lengths": self._lengths[: self.n_articles],
            "bands": self._bands.keys[: self.n_articles * self._n_bands],
        }

    def set_state(self, state: StateReader) -> None:
        self.n_articles = state.value("n_articles", Count)
        expected = self.get_state()
        state.fill({name: expected[name] for name in ("signatures", "lengths")})
        for name, index in (("ids", self._ids), ("bands", self._bands)):
            keys = state.array(name, np.uint64, expected[name].shape)
            put_all(index, np.arange(len(keys)), keys.copy())


@kernel
def _check(
    known_ids: KeyIndex, known_lengths: Array, known_bands: KeyIndex, known_signatures: Array,
    count: int, ids: Array, lengths: Array, signatures: Array, bands: Array, remember: Array,
    min_agreement: float,
) -> Array:  # fmt: skip
    duplicates, n_bands, size = np.zeros(len(ids), np.bool_), bands.shape[1], signatures.shape[1]
    for article in range(len(ids)):
        earlier = find(known_ids, ids[article])
        duplicates[article] = earlier >= 0 and lengths[article] <= 2 * int(known_lengths[earlier])
        for band in range(n_bands):
            slot = -1 if duplicates[article] else find(known_bands, bands[article, band])
            if slot >= 0:
                equal = 0
                for i in range(size):
                    equal += known_signatures[slot // n_bands, i] == signatures[article, i]
                duplicates[article] = equal >= min_agreement * size
        if remember[article] and not duplicates[article]:
            place = count % len(known_signatures)
            put(known_ids, count % len(known_ids.keys), ids[article])
            known_lengths[count % len(known_lengths)] = lengths[article]
            for band in range(n_bands):
                put(known_bands, place * n_bands + band, bands[article, band])
            for i in range(size):
                known_signatures[place, i] = signatures[article, i]
            count += 1
    return duplicates
