"""One model through the judge, with several seeds. It imports nothing of stream_lda."""

from functools import lru_cache

from benchmarks import judge


@lru_cache(maxsize=1)
def _corpus(path, shuffle):
    return judge.Corpus(path, shuffle=shuffle)


def figures_by_seed(new_model, mode, path, word, seeds):
    corpus = _corpus(path, mode == "shuffled")
    new_model(100, 0).partial_fit(corpus.texts[:300])  # takes the cost of imports and compiling
    if mode == "shuffled":
        return [judge.judge_shuffled(corpus, new_model(100, seed)) for seed in seeds]
    return [judge.judge_stream(corpus, new_model(100, seed), word) for seed in seeds]
