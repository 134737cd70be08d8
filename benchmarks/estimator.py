"""`OnlineLDA` on counts beside scikit-learn and gensim, in CPU time on one thread.

Each learns the whole corpus in minibatches of 2,048 from nothing, and transforms 4,096 articles.
Then: one article at a time, two threads against one, and the kernel against the machine's limits.
"""

import argparse
import statistics
import time
from functools import partial

import numpy as np
import scipy.sparse as sp
from sklearn.decomposition import LatentDirichletAllocation
from threadpoolctl import threadpool_limits

from benchmarks import corpora, gensim_peer, judge, rig
from stream_lda import OnlineLDA, TopicModel
from stream_lda.compiled.lanes import padded
from stream_lda.model.counts import Counts
from stream_lda.model.lda.inference import infer

MINIBATCH = 2048
N_TRANSFORMED = 2  # minibatches


def timed(function, inputs, clock=time.process_time):
    began = clock()
    for each in inputs:
        function(each)
    return clock() - began


def minibatches(counts):
    return [counts[start : start + MINIBATCH] for start in range(0, counts.shape[0], MINIBATCH)]


def seconds_to_learn(new_model, batches):
    """The CPU seconds of `partial_fit`, and of `transform`."""
    model = new_model()
    return timed(model.partial_fit, batches), timed(model.transform, batches[:N_TRANSFORMED])


def compare(counts, n_topics, peer_runs):
    batches = minibatches(counts)
    sizes = np.array([counts.shape[0], min(counts.shape[0], N_TRANSFORMED * MINIBATCH)])
    own = partial(OnlineLDA, n_topics, random_state=0)
    models = {"stream_lda": (partial(seconds_to_learn, own, batches), 3)}
    if peer_runs:
        stock = partial(LatentDirichletAllocation, n_topics, batch_size=MINIBATCH)
        models["scikit-learn"] = partial(seconds_to_learn, stock, batches), peer_runs
        job = gensim_peer.seconds_to_learn, batches, n_topics, N_TRANSFORMED
        models["gensim"] = partial(gensim_peer.call, *job), peer_runs
    rows, ours = [], None
    for name, (run, n_runs) in models.items():
        fit, transform = sizes / np.median([run() for _ in range(n_runs)], axis=0)
        ours = ours or (fit, transform)
        rows.append(
            {
                "topics": n_topics,
                "model": name,
                "partial_fit articles/s": f"{fit:,.0f}",
                "ours / its": f"{ours[0] / fit:.1f}x",
                "transform articles/s": f"{transform:,.0f}",
                "ours / its ": f"{ours[1] / transform:.1f}x",
            }
        )
    return rows


def one_article(texts, counts, n_topics):
    """Median milliseconds. An update should cost what its article does, whatever the model."""

    def median(function, inputs):
        seconds = statistics.median(timed(function, [x], time.perf_counter) for x in inputs)
        return f"{1e3 * seconds:.2f}"

    lda, model = OnlineLDA(n_topics).partial_fit(counts[:4096]), TopicModel(n_topics)
    model.partial_fit(texts[:4096])
    rows, singles = [counts[[i]] for i in range(4096, 4396)], [[t] for t in texts[4096:4396]]
    return {
        "topics": n_topics,
        "TopicModel.transform": median(model.transform, singles),
        "TopicModel.partial_fit": median(model.partial_fit, singles),
        "OnlineLDA.transform": median(lda.transform, rows),
        "OnlineLDA.partial_fit": median(lda.partial_fit, rows),
    }


def limits(counts):
    one, two = (OnlineLDA(100, n_jobs=n, random_state=0) for n in (1, 2))
    walls = [timed(lda.partial_fit, minibatches(counts), time.perf_counter) for lda in (one, two)]
    print(f"partial_fit on two threads against one: {walls[0] / walls[1]:.2f}x")

    state, batch = one._collapsed, Counts.of(counts[:MINIBATCH])
    short, long = (
        min(
            timed(lambda n: infer(state.table.view(), batch, state.alpha, n), [n]) for _ in range(5)
        )
        for n in (1, 11)
    )
    sweep = (long - short) / 10 / len(batch.words)
    # For each topic: 2 to take the word out, max, product, sum, and 2 + 2 to update the article.
    operations, traffic = 9 * padded(100) / sweep, 3 * 4 * padded(100) / sweep
    square = np.ones((2048, 2048), np.float32)
    blas = 2 * 2048**3 / timed(square.__matmul__, [square])
    source, target = np.ones((2, 32_768), np.float32)  # about the size of an article's tables
    copying = 2 * source.nbytes * 10_000 / timed(lambda _: np.copyto(target, source), range(10_000))
    print(
        f"A sweep takes {sweep * 1e9:.1f} ns a word at 100 topics: {operations / 1e9:.0f} GFLOP/s "
        f"against {blas / 1e9:.0f} for a matrix product, and {traffic / 1e9:.0f} GB/s against "
        f"{copying / 1e9:.0f} for a copy within the cache."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", nargs="+", default=["reuters21578", "allsides"])
    parser.add_argument("--topics", nargs="+", type=int, default=[20, 100, 500])
    parser.add_argument("--times", type=int, default=1, help="repeat the corpus")
    parser.add_argument("--peer-runs", type=int, default=1, help="ours is a median of three")
    parser.add_argument("--quick", action="store_true", help="only the first 5,000 articles")
    options = parser.parse_args()
    for name in options.corpus:
        texts = corpora.texts(name)[: 5000 if options.quick else None]
        counts = judge.word_counter(min_df=5, max_df=0.5).fit_transform(texts).astype(float)
        counts = sp.vstack([counts] * options.times, format="csr")
        with threadpool_limits(1):
            OnlineLDA(20).partial_fit(counts[:200]).transform(counts[:1])  # load the kernels
            rows = [r for k in options.topics for r in compare(counts, k, options.peer_runs)]
            rig.show(f"{name}: {counts.shape[0]:,} articles", rows)
            rig.show("One article, ms", [one_article(texts, counts, k) for k in options.topics])
            limits(counts)


if __name__ == "__main__":
    main()
