"""Text to word counts, cold and warm, beside blank spaCy. Times are CPU time on one thread."""

import argparse
import time
from collections import Counter
from itertools import batched

import spacy
from rich.console import Console
from rich.table import Table

from benchmarks import corpora
from stream_lda.model.phrases.phrase_model import PhraseModel
from stream_lda.settings.text import TextSettings
from stream_lda.text import Tokenizer, fingerprints

CORPORA = {"reuters21578": "en", "20newsgroups": "en", "allsides": "en", "gnad_de": "de"}
MINIBATCH = 2048


def microseconds(function, batches):
    """The CPU time that `function` takes for each article of the batches."""
    began = time.process_time()
    for batch in batches:
        function(batch)
    return 1e6 * (time.process_time() - began) / sum(map(len, batches))


def blank_spacy(language, sample):
    """Time word counting with a blank spaCy pipeline, once its own caches are warm."""
    tokenize = spacy.blank(language).tokenizer

    def count(texts):
        return [
            Counter(token.lower for token in doc if token.is_alpha and not token.is_stop)
            for doc in tokenize.pipe(texts)
        ]

    count(sample)
    return microseconds(count, [sample])


def measure(name, language, limit, n_sampled):
    texts = corpora.texts(name)[:limit]
    sample = texts[:: max(1, len(texts) // n_sampled)]
    batches = list(batched(texts, MINIBATCH))
    tokenizer = Tokenizer(TextSettings(language=language))
    cold = microseconds(tokenizer.bags, batches)
    warm = microseconds(tokenizer.bags, batches)
    alone = microseconds(tokenizer.bags, [[text] for text in sample])
    prints = microseconds(fingerprints, [tokenizer.bags(sample)])
    phrases, bags = PhraseModel(tokenizer), [tokenizer.bags(batch) for batch in batches]
    keywords = microseconds(phrases.learn, bags), microseconds(phrases.keywords, bags)
    peer = blank_spacy(language, sample)
    same = sum(tokenizer.words(text) == tokenizer.uncached_words(text) for text in sample)
    times = f"{peer:.0f}", *(f"{each:.1f}" for each in (cold, warm, alone, prints, *keywords))
    ratios = f"{peer / cold:.0f}x", f"{peer / warm:.0f}x"
    return (f"{len(texts):,}", *times, *ratios, f"{same} of {len(sample)}"), same == len(sample)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="use 4,096 articles of each corpus")
    limit, n_sampled = (4096, 200) if parser.parse_args().quick else (None, 2000)
    tokenizer = Tokenizer(TextSettings())
    bags, phrases = tokenizer.bags(["Load the U.S. kernels"]), PhraseModel(tokenizer)
    fingerprints(bags)
    phrases.learn(bags)
    phrases.keywords(bags)
    results = [measure(name, language, limit, n_sampled) for name, language in CORPORA.items()]
    labels = [
        "articles",
        "blank spaCy, warm",
        "from an empty cache",
        "warm",
        "warm, one to a call",
        "fingerprints",
        "learning phrases",
        "keywords",
        "spaCy / empty cache",
        "spaCy / warm",
        "same words as uncached",
    ]
    table = Table("µs an article", *CORPORA)
    for row in zip(labels, *(column for column, _ in results), strict=True):
        table.add_row(*row)
    Console(width=100).print(table)
    if not all(same for _, same in results):
        raise SystemExit("The cache changed some articles' words.")


if __name__ == "__main__":
    main()
