"""The judge's figures as a mean of three seeds: one pass over shuffled and time-ordered articles.

tomotopy takes minutes for each seed on allsides; `--models stream_lda` leaves the peers out.
"""

import argparse

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import corpora, gensim_peer, judge, rig
from benchmarks.judging import figures_by_seed

RUNS = [
    ("shuffled", "20newsgroups", None),
    ("shuffled", "allsides", None),
    ("stream", "allsides", "coronavirus"),
    ("stream", "reuters21578", None),
]


class LongTomotopy(judge.Tomotopy):
    """The judge's Gibbs sampler, with 1,000 sweeps in all."""

    def partial_fit(self, texts):
        super().partial_fit(texts)
        self.lda.train(800, workers=1)
        self.topic_word = np.array([self.lda.get_topic_word_dist(k) for k in range(self.lda.k)])


MODELS = judge.MODELS | {"tomotopy_1000": LongTomotopy}


def mean_figures(name, *run):
    """`cpu_seconds` is the first seed's: later ones would find our tokenizer's cache warm."""
    if name == "gensim":
        results = gensim_peer.call(gensim_peer.judged, *run, needs=gensim_peer.JUDGE_NEEDS)
    else:
        results = figures_by_seed(MODELS[name], *run)
    means = {}
    for key in results[0]:
        figures = [result[key] for result in results[: 1 if key == "cpu_seconds" else None]]
        means[key] = "-" if None in figures else f"{np.mean(figures):.4g}"
    return {"model": name} | means


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(judge.MODELS))
    parser.add_argument("--corpus", nargs="+", default=[name for _, name, _ in RUNS])
    parser.add_argument("--quick", action="store_true", help="one seed, on 20newsgroups")
    options = parser.parse_args()
    seeds = range(1 if options.quick else 3)
    for mode, name, word in RUNS[: 1 if options.quick else None]:
        if name in options.corpus:
            path = corpora.path(name).resolve()
            models = [m for m in options.models if mode == "shuffled" or "tomotopy" not in m]
            with threadpool_limits(1):
                rows = [mean_figures(model, mode, path, word, seeds) for model in models]
            rig.show(f"{mode} {name}", rows)


if __name__ == "__main__":
    main()
