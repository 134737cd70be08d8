"""Reader preferences by Poisson factorization, with topic vectors as the item factors.

A reader's reads of an article are Poisson with rate `activity * (preference @ vector)`. Each
preference has a gamma prior whose shape is `PRIOR_READS * mean_vector`. A read adds one count to
the posterior's shape, split among the article's topics; the posterior's rate is the reader's
total count times how much of the topic is on offer. So a profile is just its counts.
"""

import numpy as np
from numpy.typing import NDArray

from stream_lda.client.records import StoredModel
from stream_lda.store.layout import FLOAT, Floats

PRIOR_READS = 2.0  # the prior weighs as much as this many reads of the average article


def prior(model: StoredModel) -> Floats:
    shape: Floats = np.maximum(PRIOR_READS * model.mean_vector, 1e-9)
    return shape


def exposure(model: StoredModel) -> Floats:
    """How much of each topic is on offer. The even share keeps a rare topic's rate in bounds."""
    return ((model.mean_vector + 1 / model.n_topics) / 2).astype(FLOAT)


def preference(model: StoredModel, counts: Floats) -> Floats:
    """The posterior mean. An article's score is its dot product with this; about 1 is average."""
    mean: Floats = (prior(model) + counts) / ((PRIOR_READS + counts.sum()) * exposure(model))
    return mean


def split_read(model: StoredModel, counts: Floats, vector: Floats) -> Floats:
    """The share of one read that each topic explains."""
    shares: Floats = vector * preference(model, counts)
    shares *= vector.sum() / max(shares.sum(), np.float32(1e-30))
    return shares


def reader_scores(
    model: StoredModel,
    vector: Floats,
    counts: Floats,
    totals: NDArray[np.float64],
    faded: NDArray[np.float64],
) -> NDArray[np.float64]:
    """`preference(faded * counts) @ vector` for every row of `counts`, in one pass over them."""
    weights = vector / exposure(model)
    scores: NDArray[np.float64] = prior(model) @ weights + faded * (counts @ weights)
    return scores / (PRIOR_READS + faded * totals)
