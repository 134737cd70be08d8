"""`python -m stream_lda.demo.warm_up` compiles the daemon's kernels into numba's cache.

Otherwise the first run does it, in the midst of its work.
"""

from stream_lda.demo.newswire import newswire
from stream_lda.model import TopicModel
from stream_lda.text import fingerprints


def warm_up() -> None:
    """Do a little of everything that the daemon does."""
    model = TopicModel(n_topics=20, max_words=500, seeds={"football": ["football"]})
    texts = [f"{article['title']} U.S. {article['body']}" for article in newswire(1200)]
    for start in range(0, len(texts), 300):
        model.partial_fit(texts[start : start + 300])
    restored = TopicModel.from_bytes(model.copy().to_bytes())
    bags = restored.tokenizer.bags([texts[0], ["token"], ""])
    restored.score(bags)
    restored.learn(bags, ids=["a", "b", "c"], times=[1.0, None, 2.0])
    fingerprints(bags)
    restored.topics()
    restored.coherence()


if __name__ == "__main__":
    warm_up()
