"""The topics of a slow feed, and of one that is sorted by subject, by the judge's measures.

A slow feed is the first 2,500 articles of a shuffled corpus, of which a quarter are held out.
It begins on 500 and goes on 8 at a time, beside the same articles in one minibatch. The sorted feed
is 20newsgroups by group, beside the shuffled one, with the NMI of main topic and group.
"""

import argparse

import numpy as np
from sklearn.metrics import normalized_mutual_info_score
from threadpoolctl import threadpool_limits

from benchmarks import corpora, judge, rig
from stream_lda import TopicModel

SLOW_ARTICLES = 2500


def trained(texts, seed, first, size):
    model = TopicModel(100, seed)
    model.n_jobs = 1
    model.partial_fit(texts[:first])
    for start in range(first, len(texts), size):
        model.partial_fit(texts[start : start + size])
    return model


def means(rows):
    return {name: f"{np.mean([row[name] for row in rows]):.4g}" for name in rows[0]}


def slow_feed(name, seeds):
    corpus = judge.Corpus(corpora.path(name), shuffle=True)
    total = min(len(corpus.texts), SLOW_ARTICLES)
    learned = total - total // 4
    for pace, first, size in (("full", learned, learned), ("8 at a time", 500, 8)):
        models = (trained(corpus.texts[:learned], seed, first, size) for seed in seeds)
        rows = [corpus.score(model, learned, total) for model in models]
        yield {"corpus": name, "minibatches": pace} | means(rows)


def sorted_feed(seeds):
    corpus = judge.Corpus(corpora.path("20newsgroups"), shuffle=True)
    by_group = [corpus.texts[i] for i in np.argsort(corpus.labels, kind="stable")]
    for order, texts in (("shuffled", corpus.texts), ("by group", by_group)):
        models = (trained(texts, seed, judge.MINIBATCH, judge.MINIBATCH) for seed in seeds)
        mains = (model.transform(corpus.texts).argmax(axis=1) for model in models)
        rows = [{"NMI": normalized_mutual_info_score(corpus.labels, main)} for main in mains]
        yield {"order": order} | means(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one seed, on bbc")
    quick = parser.parse_args().quick
    seeds, names = (
        range(1 if quick else 3),
        ["bbc", "reuters21578", "allsides"][: 1 if quick else 3],
    )
    with threadpool_limits(1):
        rig.show("A slow feed", [row for name in names for row in slow_feed(name, seeds)])
        if not quick:
            rig.show("20newsgroups", list(sorted_feed(seeds)))


if __name__ == "__main__":
    main()
