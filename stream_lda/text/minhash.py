"""MinHash fingerprints, which find near-duplicate articles without keeping their words."""

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh32_intdigest

from stream_lda.text.bags import Bags
from stream_lda.text.native import Keys, folded_product, kernel

SIGNATURE_SIZE = 128
BANDS = 16
BAND_SIZE = 4
MIN_AGREEMENT = 0.7
MIN_WORDS = 30

_MULTIPLIERS = np.array([xxh32_intdigest(b"", i) | 1 for i in range(SIGNATURE_SIZE)], np.uint32)
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@kernel
def _fingerprint(indptr, keys, is_text, multipliers, least, signatures, bands):
    for row in range(len(is_text)):
        start, end = indptr[row], indptr[row + 1]
        if not is_text[row] or end - start < MIN_WORDS:
            continue
        for i in range(len(least)):
            least[i] = 0xFFFFFFFF
        for entry in range(start, end):
            key = np.uint32(keys[entry])
            for i in range(len(least)):
                least[i] = min(least[i], np.uint32(key * multipliers[i]))
        for i in range(len(least)):
            signatures[row, i] = least[i] >> 8
        for band in range(BANDS):
            state = np.uint64(band + 1)
            for i in range(band * BAND_SIZE, (band + 1) * BAND_SIZE):
                state = folded_product(state ^ np.uint64(least[i]) << np.uint64(8), _MIXER)
            bands[row, band] = state


def fingerprints(bags: Bags) -> tuple[NDArray[np.uint8], Keys]:
    signatures = np.zeros((len(bags), SIGNATURE_SIZE), np.uint8)
    bands = np.zeros((len(bags), BANDS), np.uint64)
    least = np.empty(SIGNATURE_SIZE, np.uint32)
    _fingerprint(bags.indptr, bags.keys, bags.is_text, _MULTIPLIERS, least, signatures, bands)
    return signatures, bands
