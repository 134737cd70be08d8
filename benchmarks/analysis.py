"""c_v coherence beside gensim's, and `tune` beside the same search with stock scikit-learn.

    python -m benchmarks.analysis [--quick] [--all-trials]

Times are processor seconds. scikit-learn needs far longer for the search, so by default it runs a
few of the trials, evenly spread by cost, and its total is an estimate.
"""

import argparse
import tempfile
import time
from itertools import batched, islice
from pathlib import Path

import numpy as np
from joblib import cpu_count
from sklearn.decomposition import LatentDirichletAllocation
from threadpoolctl import threadpool_limits

from benchmarks import corpora, gensim_peer
from stream_lda import TopicModel
from stream_lda.analysis.coherence import c_v
from stream_lda.analysis.corpus import read_corpus
from stream_lda.analysis.search import Search
from stream_lda.analysis.space import SearchOptions
from stream_lda.analysis.trials import choose
from stream_lda.analysis.windows import WordSequences
from stream_lda.articles import read_articles
from stream_lda.model.quality import top_words
from stream_lda.settings import Settings
from stream_lda.text import get_tokenizer, word_keys

CORPUS = "20newsgroups"


def timed(function, *arguments):
    began = time.process_time()
    result = function(*arguments)
    return time.process_time() - began, result


def coherence_row(n_articles, n_topics):
    """Both start from the same lists of words."""
    texts = corpora.texts(CORPUS)[:n_articles]
    model = TopicModel(n_topics).partial_fit(texts)
    vocabulary = np.array(model.vocabulary, object)
    topics = vocabulary[top_words(model.topic_word.T, 10)].tolist()
    articles = [model.tokenizer.words(text) for text in texts]

    def ours(articles):
        texts = WordSequences()
        for some in batched(articles, 256):
            texts.add(list(map(word_keys, some)))
        return c_v(texts, topics)

    ours(articles[:10])  # compiles
    seconds, figures = timed(ours, articles)
    by_measure = gensim_peer.call(gensim_peer.coherence, articles, topics, ["c_v"])
    their_seconds, theirs = by_measure["c_v"]
    print(f"c_v differs from gensim's by at most {np.abs(figures - theirs).max():.1e}.")
    return f"c_v, {n_topics} topics, {len(texts):,} articles", seconds, "gensim", their_seconds


def stock_trial(trial, counts, total_samples):
    """The trial's settings, on as many articles as it had before it ended or was stopped.

    Only learning is timed: scikit-learn gets its judging and its word counts for nothing.
    """
    settings = {
        name: None if value == "auto" else value for name, value in trial.parameters.items()
    }
    if eta := settings["topic_word_prior"]:
        settings["topic_word_prior"] = min(eta, 1.0)  # scikit-learn takes no more
    model = LatentDirichletAllocation(
        settings.pop("n_topics"), total_samples=total_samples, random_state=0, **settings
    )
    return timed(model.partial_fit, counts[: trial.curve[-1][0]])[0]


def tune_row(n_articles, n_trials, n_timed):
    settings = Settings()

    def tune(folder):
        articles = islice(read_articles(corpora.files(CORPUS), settings.feed), n_articles)
        learned, heldout = read_corpus(articles, get_tokenizer(settings.text)).split()
        search = Search(learned, heldout, settings, SearchOptions(), Path(folder, "study.log"))
        list(search.run(n_trials, cpu_count()))
        return search

    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        seconds, search = timed(tune, folder)
        wall = time.perf_counter() - began
    trials, heldout_evaluator = search.results, search.heldout_evaluator
    chosen, stopped = choose(trials), sum(not trial.finished for trial in trials)
    print(
        f"tune took {wall:.1f} s on {cpu_count()} cores, with reading and judging, and stopped "
        f"{stopped} trials early.\nIt chose {chosen.n_topics} topics at perplexity "
        f"{chosen.perplexity:,.0f}; the defaults have {trials[0].perplexity:,.0f}."
    )

    counts = heldout_evaluator.training_counts.matrix(len(heldout_evaluator.keys)).astype(float)
    by_cost = sorted(trials, key=lambda trial: trial.n_topics * trial.curve[-1][0])
    total = 0.0
    for group in np.array_split(np.array(by_cost, object), min(n_timed, n_trials)):
        middle = group[(len(group) - 1) // 2]
        total += len(group) * stock_trial(middle, counts, settings.model.total_samples)
    peer = "scikit-learn" + (f", estimated from {n_timed} trials" if n_timed < n_trials else "")
    return f"tune, {n_trials} trials", seconds, peer, total


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--quick", action="store_true", help="a small part of the corpus")
    parser.add_argument("--all-trials", action="store_true", help="no estimate for scikit-learn")
    options = parser.parse_args()
    coherence, (n_articles, n_trials, n_timed) = (
        ((500, 20), (2500, 15, 3)) if options.quick else ((5000, 100), (None, 60, 6))
    )
    with threadpool_limits(1):
        rows = [
            coherence_row(*coherence),
            tune_row(n_articles, n_trials, n_trials if options.all_trials else n_timed),
        ]
    print(f"\n{CORPUS:<34}{'CPU s':>8}{'peer':>9}{'ratio':>8}")
    for what, seconds, peer, theirs in rows:
        print(f"{what:<34}{seconds:>8.2f}{theirs:>9.1f}{theirs / seconds:>7.1f}x  {peer}")


if __name__ == "__main__":
    main()
