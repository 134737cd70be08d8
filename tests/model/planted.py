"""Synthetic articles drawn from known topics."""

import functools
import itertools
import string

import numpy as np
import scipy.sparse as sp

from stream_lda import TopicModel

WORDS = 40  # of each subject's own


@functools.cache
def word(subject, rank):
    letters = itertools.islice(itertools.product(string.ascii_lowercase, repeat=2), rank, None)
    return "q" + "".join(chr(97 + int(digit)) for digit in f"{subject:03}") + "".join(next(letters))


def matrix(n, n_topics, seed=0, length=80):
    """Counts, and the true (topics, words) probabilities."""
    topics = np.random.default_rng(n_topics).dirichlet(np.full(30 * n_topics, 0.03), n_topics)
    random = np.random.default_rng(seed)
    mixes = random.dirichlet(np.full(n_topics, 0.05), n)
    return sp.csr_array(random.multinomial(length, mixes @ topics).astype(float)), topics


def articles(n, subjects, seed=0, length=60):
    """Texts that are each about one of the subjects, with a fifth of their words in common."""
    random = np.random.default_rng(seed)
    subjects = list(subjects)
    words = {s: np.array([word(s, rank) for rank in range(WORDS)], object) for s in subjects}
    common = np.array([word(999, rank) for rank in range(600)], object)
    zipf = np.cumsum(1 / np.arange(3, WORDS + 3))
    return [
        " ".join(
            [
                *words[subject][zipf.searchsorted(zipf[-1] * random.random(length * 4 // 5))],
                *common[random.integers(len(common), size=length // 5)],
            ]
        )
        for subject in random.choice(subjects, n)
    ]


def trained(n_topics=8, subjects=range(8), n=2048, **options):
    return TopicModel(n_topics, **options).partial_fit(articles(n, subjects))


def topic_of(model, subject):
    """The topic that holds the most of a subject's articles, and its share of them."""
    mean = model.transform(articles(40, [subject], seed=12345)).mean(axis=0)
    return int(mean.argmax()), float(mean.max())


def top_words(model, n=10):
    vocabulary = model.vocabulary
    return [[vocabulary[i] for i in np.argsort(-row)[:n]] for row in model.topic_word]


def mixed(*groups, seed=0):
    texts = [text for group in groups for text in group]
    np.random.default_rng(seed).shuffle(texts)
    return texts
