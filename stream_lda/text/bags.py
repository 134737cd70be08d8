"""Articles as counts of words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stream_lda.text.native import Keys, Offsets

Document: TypeAlias = str | Sequence[str] | Mapping[str, float]
"""A text; or tokens, listed or mapped to their counts, which are taken as they are."""


class Speller(Protocol):
    def spell(self, keys: Keys) -> list[str]:
        """The word of each key, or "" for a key it has not met."""


@dataclass(frozen=True, eq=False, slots=True)
class Bags:
    """Rows of a sparse matrix whose columns are word keys.

    Article i holds the words `keys[indptr[i] : indptr[i + 1]]`, each once, in order of first use.
    """

    indptr: Offsets
    keys: Keys
    counts: NDArray[np.float32]
    is_text: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    spellers: tuple[Speller, ...]

    def __len__(self) -> int:
        return len(self.is_text)

    def spell(self, keys: ArrayLike) -> list[str]:
        """The words of keys that occur in these bags."""
        wanted = np.array(keys, np.uint64)
        words = np.full(len(wanted), "", object)
        lacking = np.arange(len(wanted))
        for speller in self.spellers:
            words[lacking] = speller.spell(wanted[lacking])
            lacking = lacking[words[lacking] == ""]
        if len(lacking):
            raise KeyError(f"no word in these bags has the key {wanted[lacking[0]]}")
        return list(words)

    def take(self, indices: ArrayLike | slice) -> "Bags":
        """The articles at these positions, or under this mask or slice."""
        if not isinstance(indices, slice):
            indices = np.asarray(indices)
            indices = indices if indices.dtype == bool else indices.astype(np.int64)
        starts = self.indptr[:-1][indices]
        lengths = self.indptr[1:][indices] - starts
        indptr = offsets(lengths)
        entries = np.repeat(starts - indptr[:-1], lengths) + np.arange(indptr[-1])
        return Bags(
            indptr,
            self.keys[entries],
            self.counts[entries],
            self.is_text[indices],
            self.truncated[indices],
            self.spellers,
        )

    @staticmethod
    def concatenate(parts: Sequence["Bags"]) -> "Bags":
        if len(parts) == 1:
            return parts[0]
        parts = parts or [_NO_BAGS]
        return Bags(
            offsets(np.concatenate([part.indptr[1:] - part.indptr[:-1] for part in parts])),
            np.concatenate([part.keys for part in parts]),
            np.concatenate([part.counts for part in parts]),
            np.concatenate([part.is_text for part in parts]),
            np.concatenate([part.truncated for part in parts]),
            tuple(dict.fromkeys(speller for part in parts for speller in part.spellers)),
        )


def offsets(lengths: Offsets | Sequence[int]) -> Offsets:
    """Where each of these consecutive pieces starts, and where the last one ends."""
    result = np.zeros(len(lengths) + 1, np.int64)
    result[1:] = lengths
    return result.cumsum(out=result)


_NO_BAGS = Bags(
    offsets([]),
    np.empty(0, np.uint64),
    np.empty(0, np.float32),
    np.empty(0, bool),
    np.empty(0, bool),
    (),
)
