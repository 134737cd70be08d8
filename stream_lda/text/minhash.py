"""MinHash fingerprints, which find near-duplicate articles without keeping their words."""

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh32_intdigest

from stream_lda.compiled import helper, kernel
from stream_lda.compiled.machine import Int64s, UInt64s, folded_product
from stream_lda.compiled.table import locate, new_table, set_at
from stream_lda.text.bags import Bags
from stream_lda.text.number_hashes import N_SAMPLED, number_filters

MIN_AGREEMENT = 0.6
"""The share of equal signature values that makes two articles near-duplicates."""

_SIGNATURE_SIZE = 128
_BANDS, _BAND_SIZE = 12, 3  # 95% of the pairs at MIN_AGREEMENT share a band, and 99.3% at 0.7
_MIN_WORDS = 8  # distinct words; a shorter text gets no fingerprint
_MIN_WORDS_FOR_INEXACT_MATCH = 25
_NUMBER_WEIGHT = 2  # a number counts as this many words
# Two texts are different reports if one number is replaced for this many distinct words. That parts
# 53 of the 617 matches in reuters21578, nearly all of them routine notices, and none of the 195 in
# allsides and bbc.
_WORDS_PER_REPLACED_NUMBER = 50
_MULTIPLIERS = np.array([xxh32_intdigest(b"", i) | 1 for i in range(_SIGNATURE_SIZE)], np.uint32)
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@helper
def _include(key: np.uint64, multipliers: NDArray[np.uint32], minima: NDArray[np.uint32]) -> None:
    """Add one element to a set, by lowering the minimum of each hash function."""
    for i in range(len(minima)):
        minima[i] = min(minima[i], np.uint32(np.uint32(key) * multipliers[i]))


@kernel
def _find_marked(
    keys: UInt64s, marked_keys: UInt64s, table: UInt64s, marked: NDArray[np.bool_]
) -> None:
    for key in marked_keys:
        set_at(table, locate(table, key)[0], key, key)
    for i in range(len(keys)):
        marked[i] = locate(table, keys[i])[1]


@kernel
def _fingerprint(
    indptr: Int64s,
    keys: UInt64s,
    marked: NDArray[np.bool_],
    number_hashes: NDArray[np.uint32],
    is_text: NDArray[np.bool_],
    multipliers: NDArray[np.uint32],
    minima: NDArray[np.uint32],
    signatures: NDArray[np.uint8],
    bands: UInt64s,
) -> None:
    for row in range(len(is_text)):
        start, end = indptr[row], indptr[row + 1]
        n_words = end - start
        for entry in range(start, end):
            n_words -= marked[np.uint64(entry)]
        if not is_text[row] or n_words < _MIN_WORDS:
            continue
        for i in range(len(minima)):
            minima[i] = 0xFFFFFFFF
        checksum = before = np.uint64(0)
        for entry in range(start, end):
            if marked[entry]:
                continue
            # Words are hashed in pairs: articles on one subject share words, but not their order.
            _include(keys[entry] + (before >> np.uint64(1)), multipliers, minima)
            before = keys[entry]
            checksum += before
        for i in range(N_SAMPLED):
            number = np.uint64(number_hashes[row, i])
            for _ in range(_NUMBER_WEIGHT if number else 0):
                number = folded_product(number, _MIXER)
                _include(number, multipliers, minima)
                checksum += number
        # Two short notes may differ in one name only, so any difference changes all their values.
        offset = checksum if n_words < _MIN_WORDS_FOR_INEXACT_MATCH else np.uint64(0)
        for i in range(len(minima)):
            signatures[row, i] = folded_product(np.uint64(minima[i]) ^ offset, _MIXER)
        for band in range(_BANDS):
            state = offset + np.uint64(band + 1)
            for i in range(band * _BAND_SIZE, (band + 1) * _BAND_SIZE):
                state = folded_product(state ^ np.uint64(minima[i]) << np.uint64(8), _MIXER)
            bands[row, band] = state


def fingerprints(bags: Bags) -> tuple[NDArray[np.uint8], UInt64s]:
    """Compute each article's fingerprint. Snapshots and Redis store it, so it never changes.

    For that reason it leaves out the words in `marked_keys`, which depend on lists that may grow.

    Returns:
        signatures: (n_articles, 128). The share of equal values in two rows estimates the Jaccard
            similarity of the articles' sets of word pairs and numbers.
        bands: (n_articles, 12). Locality-sensitive hashes: near-duplicates very likely have one in
            common. They are 0 for tokens, and for texts that are too short to judge.
    """
    signatures = np.zeros((len(bags), _SIGNATURE_SIZE), np.uint8)
    bands = np.zeros((len(bags), _BANDS), np.uint64)
    minima = np.empty(_SIGNATURE_SIZE, np.uint32)
    marked = np.zeros(len(bags.keys), bool)
    if len(bags.marked_keys):
        _find_marked(bags.keys, bags.marked_keys, new_table(8 * len(bags.marked_keys)), marked)
    articles = bags.indptr, bags.keys, marked, bags.number_hashes, bags.is_text
    _fingerprint(*articles, _MULTIPLIERS, minima, signatures, bands)
    return signatures, bands


def report_fingerprints(bags: Bags) -> tuple[NDArray[np.uint8], UInt64s]:
    """`fingerprints` that also tell a routine report from its last edition, by their numbers.

    A model has nothing to learn from such an edition, but to a reader it is news. Each signature is
    followed by a Bloom filter of the text's numbers, and then by how many of them another text must
    have replaced to be a different report.
    """
    signatures, bands = fingerprints(bags)
    enough = np.minimum(-(np.diff(bags.indptr) // -_WORDS_PER_REPLACED_NUMBER), 63).astype(np.uint8)
    return np.hstack([signatures, number_filters(bags.number_hashes), enough[:, None]]), bands
