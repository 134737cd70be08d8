"""`python -m stream_lda.warm_up` compiles the daemon's kernels into numba's cache.

Without it, the daemon compiles each kernel when it first needs it, in the middle of its work.
"""

import random
from itertools import product

from stream_lda.batching import batched
from stream_lda.model import TopicModel
from stream_lda.stories.finder import StoryFinder
from stream_lda.text import fingerprints

N_SUBJECTS = 16


def warm_up() -> None:
    """Learn, store, restore, score and describe a small model, as the daemon would.

    The texts have more words than the vocabulary can hold, and one subject begins halfway, so that
    the kernels that evict words and replace topics also run.
    """
    words = ["".join(letters) for letters in product("bdfgklmnpr", "aeiou", "bdgkt", "aiou")]
    subjects = [words[first::N_SUBJECTS] for first in range(N_SUBJECTS)]
    rng, texts = random.Random(0), []
    for number in range(1200):
        subject = subjects[0] if number >= 600 and number % 4 == 0 else rng.choice(subjects[1:])
        texts.append(f"The U.S. in 2024: {' '.join(rng.choices(subject, k=80))}.\nA footer")

    model = TopicModel(n_topics=20, max_words=500, seeds={"seeded": subjects[1][:3]})
    for batch in batched(texts, 300):
        model.partial_fit(batch)
    restored = TopicModel.from_bytes(model.copy().to_bytes())
    bags = restored.tokenizer.bags([texts[0], ["token"], ""])
    scores, finder = restored.score(bags), StoryFinder()
    finder.assign(["a", "b", "c"], scores.terms, [1.0, None, 2.0], scores.words > 0)
    finder.forget(["a"])
    restored.learn(bags, ids=["a", "b", "c"], times=[1.0, None, 2.0])
    fingerprints(bags)
    restored.topics()
    restored.coherence()


if __name__ == "__main__":
    warm_up()
