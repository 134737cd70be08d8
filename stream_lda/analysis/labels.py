"""How well topics agree with labels that the articles already have."""

import msgspec
import numpy as np
from sklearn.metrics import normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.preprocessing import normalize

from stream_lda.model.counts import Array

NEIGHBOURS = 10
MAX_COMPARED = 2000  # articles among which neighbours are sought


class Agreement(msgspec.Struct):
    articles: int  # those with a label
    neighbours: float  # the share of an article's nearest articles that have its label
    nmi: float | None  # normalised mutual information of the label and the largest topic
    purity: float | None  # the share of articles that have their largest topic's commonest label


def agreement(vectors: Array, labels: Array, mixes: bool = True) -> Agreement | None:
    """None unless there are two different labels. Only `mixes` have a largest topic."""
    labelled = labels != ""
    names, classes = np.unique(labels[labelled], return_inverse=True)
    if len(names) < 2:
        return None
    vectors = vectors[labelled]
    sample = slice(None, None, -(-len(classes) // MAX_COMPARED))
    result = Agreement(len(classes), _neighbours(vectors[sample], classes[sample]), None, None)
    if mixes:
        largest = vectors.argmax(axis=1)
        result.nmi = float(normalized_mutual_info_score(classes, largest))
        table = contingency_matrix(classes, largest, sparse=True)
        result.purity = float(table.max(axis=0).sum() / len(classes))
    return result


def _neighbours(vectors: Array, classes: Array) -> float:
    points = normalize(vectors)
    cosines = points @ points.T
    np.fill_diagonal(cosines, -np.inf)
    n = min(NEIGHBOURS, len(classes) - 1)
    nearest = np.argpartition(cosines, -n, axis=1)[:, -n:]
    return float((classes[nearest] == classes[:, None]).mean())
