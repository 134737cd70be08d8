"""Four measures of whether a topic's top words belong together (Röder et al. 2015).

Each gives one figure a topic, and higher is better. The windows and the smoothing are gensim's.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stream_lda.analysis.windows import WHOLE_ARTICLE, Texts
from stream_lda.model import quality
from stream_lda.model.quality import EPSILON

Topics = Sequence[Sequence[str]]  # each topic's top words, best first, equally many
Figures = NDArray[np.float64]


def umass(texts: Texts, topics: Topics) -> Figures:
    """The log chance that an article has a word, given that it has a higher-ranked one."""
    joint = texts.together(topics, WHOLE_ARTICLE)
    return _mean_of_pairs(np.log((joint + EPSILON) / _alone(joint)[:, None, :]))


def uci(texts: Texts, topics: Topics) -> Figures:
    """The pointwise mutual information of pairs of words within 10 words."""
    joint = texts.together(topics, 10)
    alone = _alone(joint)
    return _mean_of_pairs(np.log((joint + EPSILON) / (alone[:, :, None] * alone[:, None, :])))


def npmi(texts: Texts, topics: Topics) -> Figures:
    """The same, normalised: -1 for words that never meet, 1 for words that are never apart."""
    return _mean_of_pairs(quality.npmi(texts.together(topics, 10)))


def c_v(texts: Texts, topics: Topics) -> Figures:
    """The cosine between each word's NPMIs within 110 words and those of the whole topic."""
    words = quality.npmi(texts.together(topics, 110))
    whole = words.sum(axis=1, keepdims=True)
    lengths = np.linalg.norm(words, axis=2) * np.linalg.norm(whole, axis=2)
    cosines = (words * whole).sum(axis=2) / np.maximum(lengths, EPSILON)
    means: Figures = cosines.mean(axis=1)
    return means


MEASURES = {"umass": umass, "uci": uci, "npmi": npmi, "c_v": c_v}


def _alone(joint: Figures) -> Figures:
    return joint.diagonal(axis1=1, axis2=2)


def _mean_of_pairs(table: Figures) -> Figures:
    lower, higher = np.tril_indices(table.shape[1], -1)
    means: Figures = table[:, lower, higher].mean(axis=1)
    return means
