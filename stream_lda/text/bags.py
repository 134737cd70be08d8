"""Articles as bags of words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stream_lda.compiled import kernel
from stream_lda.compiled.machine import Int64s, UInt64s
from stream_lda.text.cache import Lexicon
from stream_lda.text.number_hashes import N_NUMBER_HASHES

type Document = str | Sequence[str] | Mapping[str, float]
"""A text, a list of tokens, or a map of tokens to counts. Tokens are taken as they are."""


@dataclass(frozen=True, eq=False, slots=True)
class Bags:
    """The word counts of some articles, as a CSR matrix whose columns are word keys.

    Attributes:
        indptr: (n_articles + 1,). Article i has the entries from `indptr[i]` to `indptr[i + 1]`.
        keys: (n_entries,). The key of each distinct word of an article, in order of first use.
        counts: (n_entries,). How often the article uses that word.
        is_text: (n_articles,). Whether the article came as text, and not as tokens.
        truncated: (n_articles,). Whether a limit on its size cut the article.
        foreign: (n_articles,). Whether it is text in another language than the tokenizer's. False
            for tokens, and for text that is too short to tell.
        number_hashes: (n_articles, N_NUMBER_HASHES). A sample of its numbers, for fingerprints.
        tokens: The words, by key, that were counted without the tokenizer's cache.
        lexicons: The spellings of all the other words.
        marked_keys: The keys of the words that are kept only as exceptions to spaCy's stop list or
            to the rules for numbers and addresses. Fingerprints leave those words out.
        openings: (n_articles,) strings, from which keywords are taken: the start of a text, or the
            most counted tokens with a NUL after each. They are empty if none were asked for.
        passages: (n_articles,) bytes: each text's sentences and lines, as in `text.passages`.
    """

    indptr: Int64s
    keys: UInt64s
    counts: NDArray[np.float32]
    is_text: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    foreign: NDArray[np.bool_]
    number_hashes: NDArray[np.uint32] = field(repr=False)
    tokens: Mapping[int, str] = field(repr=False)
    lexicons: tuple[Lexicon, ...] = field(repr=False)
    marked_keys: UInt64s = field(repr=False, default_factory=lambda: np.empty(0, np.uint64))
    openings: NDArray[np.object_] = field(repr=False, default_factory=lambda: np.empty(0, object))
    passages: NDArray[np.object_] = field(repr=False, default_factory=lambda: np.empty(0, object))

    def __post_init__(self) -> None:
        for name, empty in (("openings", ""), ("passages", b"")):
            if len(getattr(self, name)) != len(self):
                object.__setattr__(self, name, np.array([empty], object).repeat(len(self)))

    def __len__(self) -> int:
        return len(self.is_text)

    @property
    def nbytes(self) -> int:
        """The memory of the words, counts, openings and passages."""
        texts = sum(map(str.__sizeof__, self.openings)) + sum(map(len, self.passages))
        return self.keys.nbytes + self.counts.nbytes + texts

    def spell(self, keys: ArrayLike) -> list[str]:
        """The word of each key. The keys must occur in these bags, or KeyError may be raised."""
        wanted = np.array(keys, np.uint64)
        words = np.full(len(wanted), "", object)
        if self.tokens:
            words[:] = [self.tokens.get(key, "") for key in wanted.tolist()]
        for lexicon in self.lexicons:
            lacking = words == ""
            words[lacking] = lexicon.spell(wanted[lacking])
        spelt: list[str] = words.tolist()
        if "" in spelt:
            raise KeyError(f"no word in these bags has the key {wanted[spelt.index('')]}")
        return spelt

    def take(self, indices: ArrayLike | slice) -> Bags:
        """Select articles by their positions, by a boolean mask or by a slice."""
        if not isinstance(indices, slice):
            indices = np.asarray(indices)
            indices = indices if indices.dtype == bool else indices.astype(np.int64)
        starts = self.indptr[:-1][indices]
        lengths = self.indptr[1:][indices] - starts
        indptr = offsets(lengths)
        keys, counts = np.empty(indptr[-1], np.uint64), np.empty(indptr[-1], np.float32)
        _copy_rows(self.keys, self.counts, np.ascontiguousarray(starts), indptr, keys, counts)
        return Bags(
            indptr,
            keys,
            counts,
            self.is_text[indices],
            self.truncated[indices],
            self.foreign[indices],
            self.number_hashes[indices],
            self.tokens,
            self.lexicons,
            self.marked_keys,
            self.openings[indices],
            self.passages[indices],
        )

    @staticmethod
    def concatenate(parts: Sequence[Bags]) -> Bags:
        if len(parts) == 1:
            return parts[0]
        parts = parts or [_NO_BAGS]
        return Bags(
            offsets(np.concatenate([part.indptr[1:] - part.indptr[:-1] for part in parts])),
            np.concatenate([part.keys for part in parts]),
            np.concatenate([part.counts for part in parts]),
            np.concatenate([part.is_text for part in parts]),
            np.concatenate([part.truncated for part in parts]),
            np.concatenate([part.foreign for part in parts]),
            np.concatenate([part.number_hashes for part in parts]),
            {key: token for part in parts for key, token in part.tokens.items()},
            tuple(dict.fromkeys(lexicon for part in parts for lexicon in part.lexicons)),
            np.unique(np.concatenate([part.marked_keys for part in parts])),
            np.concatenate([part.openings for part in parts]),
            np.concatenate([part.passages for part in parts]),
        )


@kernel
def _copy_rows(
    keys: UInt64s, counts: NDArray[np.float32], starts: Int64s, indptr: Int64s,
    new_keys: UInt64s, new_counts: NDArray[np.float32],
) -> None:  # fmt: skip
    """Copy the rows that begin at `starts` to the places that `indptr` gives them."""
    for row in range(len(starts)):
        shift = starts[row] - indptr[row]
        for i in range(indptr[row], indptr[row + 1]):
            new_keys[np.uint64(i)] = keys[np.uint64(i + shift)]
            new_counts[np.uint64(i)] = counts[np.uint64(i + shift)]


def objects(items: Sequence[object]) -> NDArray[np.object_]:
    """An array of strings or bytes, without the look into each that `np.array` takes."""
    return np.fromiter(items, object, len(items))


def offsets(lengths: Int64s | Sequence[int]) -> Int64s:
    """Turn the (n,) lengths of consecutive rows into their (n + 1,) boundaries, from 0."""
    result = np.zeros(len(lengths) + 1, np.int64)
    result[1:] = lengths
    return result.cumsum(out=result)


_NO_BAGS = Bags(
    offsets([]),
    np.empty(0, np.uint64),
    np.empty(0, np.float32),
    np.empty(0, bool),
    np.empty(0, bool),
    np.empty(0, bool),
    np.empty((0, N_NUMBER_HASHES), np.uint32),
    {},
    (),
)
