"""Two million synthetic articles, whose vocabulary keeps changing, through `TopicModel`.

Fifty subjects of 300 words each trade their words for new ones as time passes, and every article
has words that never return. Near the start and at the end a new subject takes a tenth of the
news, and the articles about it are counted until one topic holds half of its words.
"""

import argparse
import time

import numpy as np
import psutil

from benchmarks import rig
from stream_lda import TopicModel

MINIBATCH, SUBJECTS, WORDS, LENGTH = 2048, 50, 300, 80
ZIPF = 1 / np.arange(5, WORDS + 5)


def spell(numbers):
    """Six letters and a space for each number, as bytes."""
    letters = (numbers[..., None] // 26 ** np.arange(7) % 26 + ord("a")).astype(np.uint8)
    letters[..., -1] = ord(" ")
    return letters


class Wire:
    def __init__(self):
        self.random = np.random.default_rng(0)
        self.words = np.arange((SUBJECTS + 2) * WORDS).reshape(-1, WORDS)
        self.unused = self.words.size

    def fresh(self, *shape):
        self.unused += np.prod(shape)
        return np.arange(self.unused - np.prod(shape), self.unused).reshape(shape)

    def texts(self, subjects):
        n = len(subjects)
        about = np.where(
            self.random.random((n, LENGTH)) < 0.8, subjects[:, None], self.usual(n)[:, None]
        )
        words = self.words[about, self.random.choice(WORDS, (n, LENGTH), p=ZIPF / ZIPF.sum())]
        words[:, :2] = self.fresh(n, 2)
        return [row.tobytes().decode() for row in spell(words)]

    def usual(self, n):
        return self.random.integers(SUBJECTS, size=n)

    def minibatch(self):
        changed = self.random.integers(WORDS, size=SUBJECTS)
        self.words[np.arange(SUBJECTS), changed] = self.fresh(SUBJECTS)
        return self.texts(self.usual(MINIBATCH))


def articles_until_learned(model, wire, subject):
    for taught in range(0, 4000, 25):
        mean = model.transform(wire.texts(np.full(100, subject))).mean(axis=0)
        if mean.max() > 0.5:
            return taught
        model.partial_fit(wire.texts(np.append(wire.usual(231), np.full(25, subject))))
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="200,000 articles")
    batches = 10 if parser.parse_args().quick else 98
    model, wire, rows = TopicModel(100), Wire(), []
    for _ in range(5):
        model.partial_fit(wire.minibatch())
    first = articles_until_learned(model, wire, SUBJECTS)
    for _ in range(10):
        seconds = 0
        for texts in (wire.minibatch() for _ in range(batches)):
            began = time.process_time()
            model.partial_fit(texts)
            seconds += time.process_time() - began
        rows.append(
            {
                "articles": f"{model.articles_learned:,}",
                "distinct words so far": f"{wire.unused:,}",
                "resident MB": f"{psutil.Process().memory_info().rss / 1e6:.0f}",
                "articles per CPU s": f"{batches * MINIBATCH / seconds:,.0f}",
                "held-out perplexity": f"{model.convergence.heldout_perplexity:.0f}",
            }
        )
    last = articles_until_learned(model, wire, SUBJECTS + 1)
    rig.show("Soak", rows)
    print(f"A new subject took {first} of its articles at the start, and {last} at the end.")


if __name__ == "__main__":
    main()
