"""Small jobs that call the kernels with the types that real work gives them."""

import random
from itertools import batched, product

import numpy as np

from stream_lda.model import OnlineLDA, TopicModel
from stream_lda.model.phrases.phrase_model import PhraseModel
from stream_lda.model.quality import top_words
from stream_lda.model.terms import MAX_TERMS, Terms
from stream_lda.settings import TextSettings
from stream_lda.stories.finder import StoryFinder
from stream_lda.text import Bags, fingerprints, get_tokenizer

N_SUBJECTS = 16


def exercise_everything() -> None:
    """Learn, store, restore, score and describe a small model, as the daemon would.

    The texts have more words than the vocabulary can hold, and one subject begins halfway, so that
    the kernels that evict words and replace topics also run.
    """
    words = ["".join(letters) for letters in product("bdfgklmnpr", "aeiou", "bdgkt", "aiou")]
    subjects = [words[first::N_SUBJECTS] for first in range(N_SUBJECTS)]
    rng, texts = random.Random(0), []
    for number in range(1200):
        subject = subjects[0] if number >= 600 and number % 4 == 0 else rng.choice(subjects[1:])
        texts.append(f"The US in 2024: {' '.join(rng.choices(subject, k=80))}.\nA footer")

    model = TopicModel(n_topics=20, max_words=500, seeds={"seeded": subjects[1][:3]})
    for batch in batched(texts, 300):
        model.partial_fit(batch)
    restored = TopicModel.from_bytes(model.copy().to_bytes())
    bags = restored.tokenizer.bags([texts[0], ["token"], ""])
    restored.score(bags)
    _find_stories()
    restored.learn(bags, ids=["a", "b", "c"], times=[1.0, None, 2.0])
    fingerprints(bags)
    restored.topics()
    restored.coherence()


def _phrase_model() -> tuple[PhraseModel, Bags]:
    """Its article has tokens, because the kernels that read text are the first process's job."""
    tokenizer = get_tokenizer(TextSettings())
    return PhraseModel(tokenizer), tokenizer.bags([["token"]])


def _learn_phrases() -> None:
    PhraseModel.learn(*_phrase_model())


def _choose_keywords() -> None:
    PhraseModel.keywords(*_phrase_model())


def _learn_topics() -> None:
    top_words(np.ones((2, 2)), 1)
    OnlineLDA(2).partial_fit(np.eye(4)).score(np.eye(4))


def _find_stories() -> None:
    terms = Terms(np.ones((1, MAX_TERMS), np.uint32), np.ones((1, MAX_TERMS), np.uint16))
    finder = StoryFinder(capacity=1)
    finder.assign(["a"], terms, [None], np.ones(1, bool))
    finder.forget(["a"])


STAGES = {
    "topics": _learn_topics,
    "phrases": _learn_phrases,
    "keywords": _choose_keywords,
    "stories": _find_stories,
}
