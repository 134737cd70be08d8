"""Counts words and tokens into bags, within the limits on an article."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from stream_lda.compiled import kernel
from stream_lda.compiled.machine import Int64s, UInt64s
from stream_lda.compiled.table import SALT
from stream_lda.text.bags import Bags, objects, offsets
from stream_lda.text.hashing import utf8, word_keys
from stream_lda.text.lookup import WordSequence
from stream_lda.text.number_hashes import N_NUMBER_HASHES
from stream_lda.text.passages import pack_passages

MAX_WORDS = 25_000
"""An article's later words or tokens are left out, and a token's count is cut to this."""
MAX_TOKEN_LENGTH = 1000
"""A longer token is left out, so that the vocabulary's size in bytes is bounded."""
OPENING_CHARACTERS = 1000
_LEAST_COUNT = float(np.finfo(np.float32).tiny)


@kernel
def _count(
    sequence: UInt64s,
    bounds: Int64s,
    salt: np.uint64,
    seen: NDArray[np.uint32],
    indptr: Int64s,
    keys: UInt64s,
    counts: NDArray[np.float32],
    truncated: NDArray[np.bool_],
    places: NDArray[np.uint16],
) -> None:
    """Fill the last five arrays. `places` gets each word's place in its article's bag.

    `seen` finds the words that an article has used already, by linear probing. It holds 1 + their
    index in `keys`, and an index from an earlier article counts as free. So it is small and needs
    no clearing. Counting with `compiled.table` instead takes a third longer.
    """
    mask = np.uint64(len(seen) - 1)
    one, size = np.uint64(1), np.uint64(0)
    for row in range(len(truncated)):
        first = size
        truncated[row] = bounds[row + 1] - bounds[row] > MAX_WORDS
        for i in range(bounds[row], bounds[row] + MAX_WORDS if truncated[row] else bounds[row + 1]):
            key = keys[size] = sequence[np.uint64(i)]
            position = (key * salt >> np.uint64(32)) & mask
            while True:
                # A free position points to the entry just written, so a new word is "found" too.
                entry = seen[position] - one if seen[position] > first else size
                if keys[entry] == key:
                    break
                position = (position + one) & mask
            seen[position], places[np.uint64(i)] = entry + one, entry - first
            counts[entry] += np.float32(1)
            size += np.uint64(entry == size)
        indptr[row + 1] = size


def count_keys(
    words: WordSequence, number_hashes: NDArray[np.uint32], openings: Sequence[str]
) -> Bags:
    """Count the words of texts."""
    sequence, bounds = words.keys, words.bounds
    n_articles = len(bounds) - 1
    seen = np.zeros(2 << min(len(sequence), MAX_WORDS).bit_length(), np.uint32)
    indptr = np.zeros(n_articles + 1, np.int64)
    keys, counts = np.empty_like(sequence), np.zeros(len(sequence), np.float32)
    truncated = np.empty(n_articles, bool)
    places = np.empty(len(sequence), np.uint16)
    _count(sequence, bounds, SALT, seen, indptr, keys, counts, truncated, places)
    size = indptr[-1]
    return Bags(
        indptr,
        keys[:size],
        counts[:size],
        is_text=np.ones(n_articles, bool),
        truncated=truncated,
        foreign=np.zeros(n_articles, bool),
        number_hashes=number_hashes,
        tokens={},
        lexicons=(words.lexicon,),
        marked_keys=words.marked_keys,
        openings=objects(openings),
        passages=objects(pack_passages(words.passages, places, MAX_WORDS)),
    )


def count_tokens(
    documents: Sequence[Sequence[str] | Mapping[str, float]],
    number_hashes: NDArray[np.uint32] | None = None,
    keywords: bool = False,
) -> Bags:
    """Count tokens. Pass `number_hashes` if the tokens are words that were read from texts."""
    rows, truncated = zip(*map(_token_counts, documents), strict=True)
    tokens = [token for row in rows for token in row]
    keys = word_keys(tokens)
    return Bags(
        offsets([len(row) for row in rows]),
        keys,
        np.array([count for row in rows for count in row.values()], np.float32),
        np.full(len(rows), number_hashes is not None),
        np.array(truncated),
        np.zeros(len(rows), bool),
        np.zeros((len(rows), N_NUMBER_HASHES), np.uint32)
        if number_hashes is None
        else number_hashes,
        dict(zip(keys.tolist(), tokens, strict=True)),
        (),
        openings=objects([_most_counted(row) for row in rows if keywords]),
    )


def _most_counted(counts: dict[str, float]) -> str:
    tokens = sorted(counts, key=counts.__getitem__, reverse=True)
    return "\0".join([*tokens, ""])[:OPENING_CHARACTERS]


def _token_counts(document: Sequence[str] | Mapping[str, float]) -> tuple[dict[str, float], bool]:
    """Return the counts within the limits, and whether a limit cut any."""
    given = document if isinstance(document, Mapping) else Counter(islice(document, MAX_WORDS))
    truncated = len(document) > MAX_WORDS
    if not truncated and _needs_no_change(given):
        return dict(given), False
    kept: dict[str, float] = {}
    for token, count in islice(given.items(), MAX_WORDS):
        if not isinstance(token, str):
            raise TypeError(f"a token must be a string, not {type(token).__name__}")
        if not 0 <= count < math.inf:
            raise ValueError(f"the count of {token[:50]!r} must be finite and not negative")
        truncated |= count > MAX_WORDS or len(token) > MAX_TOKEN_LENGTH
        if count >= _LEAST_COUNT and 0 < len(token) <= MAX_TOKEN_LENGTH:
            token = token if token.isascii() else utf8(token).decode()
            kept[token] = min(kept.get(token, 0) + count, MAX_WORDS)
    return kept, truncated


def _needs_no_change(counts: Mapping[str, float]) -> bool:
    """A quick test, which most documents pass, that every token and count is within the limits."""
    try:
        "".join(counts).encode()
        return (
            sum(counts.values()) <= MAX_WORDS
            and min(counts.values()) >= _LEAST_COUNT
            and max(map(len, counts)) <= MAX_TOKEN_LENGTH
            and "" not in counts
        )
    except TypeError, ValueError:
        return False
