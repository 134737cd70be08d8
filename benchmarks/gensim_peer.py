"""gensim, as a reference for tests and a peer for benchmarks, in a process of its own.

gensim 4.4 can be neither installed nor built on Python 3.14. So `call` has uv run one of this
module's functions under an older Python, which is why they import gensim themselves.
"""

import pickle
import subprocess
import sys
import time
from pathlib import Path

PYTHON = ">=3.11,<3.14"
GENSIM = "gensim>=4.4"
JUDGE_NEEDS = "numba", "scikit-learn", "spacy"


def call(function, *arguments, needs=()):
    """The result of a function of this module. `needs` are further packages that it imports."""
    packages = [f"--with={name}" for name in (GENSIM, "threadpoolctl", *needs)]
    uv = [sys.executable, "-m", "uv", "run", "--quiet", "--no-project", "--isolated"]
    result = subprocess.run(
        [*uv, f"--python={PYTHON}", *packages, "python", "-m", __name__],
        input=pickle.dumps((function, arguments)),
        stdout=subprocess.PIPE,
        cwd=Path(__file__).parents[1],
        check=True,
    )
    return pickle.loads(result.stdout)


def coherence(articles, topics, measures):
    """For each measure, the CPU seconds that it takes and each topic's figure."""
    from gensim.corpora import Dictionary
    from gensim.models import CoherenceModel

    results = {}
    for measure in measures:
        began = time.process_time()
        given = {"topics": topics, "texts": articles, "dictionary": Dictionary(articles)}
        figures = CoherenceModel(**given, coherence=measure, processes=1).get_coherence_per_topic()
        results[measure] = time.process_time() - began, list(map(float, figures))
    return results


def seconds_to_learn(minibatches, n_topics, n_to_infer):
    """The CPU seconds to learn these sparse matrices, and then to infer the first `n_to_infer`."""
    from gensim.matutils import Sparse2Corpus
    from gensim.models import LdaModel

    size, n_words = minibatches[0].shape
    words = {column: str(column) for column in range(n_words)}
    lda = LdaModel(id2word=words, num_topics=n_topics, chunksize=size, eval_every=0)
    corpora = [list(Sparse2Corpus(counts, documents_columns=False)) for counts in minibatches]
    seconds = []
    for step, given in (lda.update, corpora), (lda.inference, corpora[:n_to_infer]):
        began = time.process_time()
        for corpus in given:
            step(corpus)
        seconds.append(time.process_time() - began)
    return seconds


def judged(*run):
    """The judge's figures for each seed of a run. It needs JUDGE_NEEDS."""
    from benchmarks import judge
    from benchmarks.judging import figures_by_seed

    return figures_by_seed(judge.Gensim, *run)


if __name__ == "__main__":
    import gensim  # noqa: F401  (only libraries that are loaded can be limited)
    from threadpoolctl import threadpool_limits

    function, arguments = pickle.load(sys.stdin.buffer)
    with threadpool_limits(1):
        pickle.dump(function(*arguments), sys.stdout.buffer)
