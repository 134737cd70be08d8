"""Articles held in memory for `evaluate` and `tune`, tokenized once and sorted by time."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import batched, compress
from typing import cast

import msgspec
import numpy as np
import xxhash

from stream_lda.analysis.windows import WordSequences
from stream_lda.articles import Article
from stream_lda.errors import StreamLDAError
from stream_lda.model import TopicModel
from stream_lda.model.counts import Array
from stream_lda.model.intake.duplicates import DuplicateFilter
from stream_lda.settings import FeedSettings, Settings
from stream_lda.settings.section import validated
from stream_lda.text import Bags, Document, Tokenizer

LABEL_FIELD = "labels"  # the pass-through field that carries an article's labels
MIN_ARTICLES = 10
MAX_HELDOUT = 2000


@dataclass(frozen=True)
class Corpus:
    """Tokenized articles. `ids`, `times` and `labels` have shape (n_articles,)."""

    bags: Bags
    ids: Array
    times: Array  # NaN where unknown
    labels: Array  # each article's first label, or ""

    def __len__(self) -> int:
        return len(self.bags)

    @property
    def dated(self) -> bool:
        return bool(np.isfinite(self.times).any())

    def take(self, chosen: Array | slice) -> Corpus:
        columns = self.ids, self.times, self.labels
        return Corpus(self.bags.take(chosen), *(column[chosen] for column in columns))

    def split(self, budget: int | None = None) -> tuple[Corpus, Corpus]:
        """Split into training articles and the later, held-out ones.

        The last fifth, at most `MAX_HELDOUT`, is held out. With a `budget`, only that many of the
        articles just before them are kept for training.
        """
        if len(self) < MIN_ARTICLES:
            raise StreamLDAError(
                f"learning and judging need at least {MIN_ARTICLES} distinct articles with words, "
                f"and the files hold {len(self)}"
            )
        cut = len(self) - min(len(self) // 5, MAX_HELDOUT)
        first = max(0, cut - budget) if budget else 0
        return self.take(slice(first, cut)), self.take(slice(cut, None))

    def train(self, model: TopicModel, start: int = 0, stop: int | None = None) -> None:
        """Make one pass over the articles from index `start` up to `stop`."""
        part = self.take(slice(start, stop))
        model.learn(part.bags, times=part.times.tolist(), relearn=False)

    def digest(self) -> str:
        """Return a hash of the word counts and times, which identifies the corpus."""
        state = xxhash.xxh3_128()
        for array in (self.bags.indptr, self.bags.keys, self.bags.counts, self.times):
            state.update(np.ascontiguousarray(array).data)
        return state.hexdigest()


def read_corpus(
    articles: Iterable[Article],
    tokenizer: Tokenizer,
    texts: WordSequences | None = None,
    on_foreign: Callable[[int], object] = lambda _: None,
) -> Corpus:
    """Tokenize the articles and sort them by time.

    Empty articles, edits and near-duplicates are dropped. A model does not learn them, and a copy
    of a training article would not really be held out. Articles in another language are dropped
    too, and if there are any, `on_foreign` is called with their number. If `texts` is given, the
    words of every article in the tokenizer's language are added to it, for measuring coherence.
    """
    parts, ids, times, labels = [], [], [], []
    for batch in batched((article for article in articles if article.learn), 256):
        documents = [article.document for article in batch]
        parts.append(tokenizer.bags(documents, keywords=False))
        ids += [article.id for article in batch]
        times += [article.published_at for article in batch]
        labels += [_first_label(article.fields.get(LABEL_FIELD, "")) for article in batch]
        if texts is not None:
            _add_words(texts, documents, parts[-1], tokenizer)
    columns = np.array(ids, object), np.array(times, float), np.array(labels, object)
    corpus = Corpus(Bags.concatenate(parts), *columns)
    del parts
    # Articles with the same time, or none, are shuffled, since a file may be sorted by subject.
    ties = np.random.default_rng(0).permutation(len(corpus))
    corpus = corpus.take(np.lexsort((ties, np.nan_to_num(corpus.times, nan=-np.inf))))
    if n_foreign := int(corpus.bags.foreign.sum()):
        on_foreign(n_foreign)
    readable = (np.diff(corpus.bags.indptr) > 0) & ~corpus.bags.foreign
    duplicates = DuplicateFilter().check(corpus.bags, corpus.ids.tolist(), remember=readable)
    return corpus.take(readable & ~duplicates)


def _add_words(
    texts: WordSequences, documents: Sequence[Document], bags: Bags, tokenizer: Tokenizer
) -> None:
    prose = compress(documents, bags.is_text & ~bags.foreign)
    texts.add(tokenizer.keys_in_order(cast(list[str], list(prose))))
    rows = np.split(bags.keys, bags.indptr[1:-1])
    texts.add(list(compress(rows, ~bags.is_text)), ordered=False)


def _first_label(field: str) -> str:
    """Return the first label in a pass-through field, which holds a JSON list or one label."""
    try:
        labels = msgspec.json.decode(field, type=list)
    except msgspec.DecodeError, RecursionError:
        return field
    return next((str(label) for label in labels if label not in (None, "")), "")


def describe_split(training: Corpus, heldout: Corpus) -> str:
    """Describe the split in a clause for the user."""
    if heldout.dated:
        return f"learned {len(training):,} earlier articles, judged on the latest {len(heldout):,}"
    return (
        f"learned {len(training):,} articles, judged on {len(heldout):,} others "
        "(drawn at random, as there are no dates)"
    )


def with_labels(settings: Settings, path: str | None) -> Settings:
    """Return settings that pass labels through, from `path` or else from their usual field."""
    feed = settings.feed.model_dump(exclude_unset=True)
    paths = path or settings.feed.fields.get(LABEL_FIELD, LABEL_FIELD)
    feed["fields"] = {LABEL_FIELD: paths}
    return settings.model_copy(update={"feed": validated(FeedSettings, feed)})
