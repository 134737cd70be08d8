"""The columns that `infer` writes: each batch's scores, and stories by the articles' dates."""

import pickle
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from stream_lda.cli.batches import TokenizedBatch
from stream_lda.errors import StreamLDAError
from stream_lda.model import Scores, TopicModel
from stream_lda.model.terms import Terms
from stream_lda.store.layout import top_topics
from stream_lda.stories.finder import StoryFinder, event_terms

Columns = dict[str, list[Any]]


class _Scored(NamedTuple):
    ids: list[str]
    titles: list[str]
    times: list[float | None]
    scores: Scores


def columns_at_once(
    model: TopicModel, batches: Iterable[TokenizedBatch], tally: Counter[str]
) -> Iterator[Columns]:
    """Answer each batch as it comes. `tally` receives how many were `foreign` and `truncated`."""
    finder = StoryFinder()
    for batch in _scored(model, batches, tally):
        found = finder.assign(batch.ids, batch.scores.terms, batch.times, batch.scores.words > 0)
        yield _columns(model, batch, found.stories)


def columns_of_archive(
    model: TopicModel, batches: Iterable[TokenizedBatch], tally: Counter[str]
) -> Iterator[Columns]:
    """Likewise, but with the stories that the articles would form if they were sorted by time.

    The scores wait in a temporary file until all have been read.
    """
    ids, times, terms, has_words = list[str](), list[float | None](), [], []
    with tempfile.TemporaryFile() as waiting:
        for batch in _scored(model, batches, tally):
            ids += batch.ids
            times += batch.times
            terms.append(batch.scores.terms)
            has_words.append(batch.scores.words > 0)
            try:
                pickle.dump(batch, waiting)
                waiting.flush()
            except OSError as error:
                where = f"{tempfile.gettempdir()}: {error.strerror}"
                raise StreamLDAError(f"cannot keep the scores in {where}. Set TMPDIR.") from None
        if not ids:
            return
        all_terms = Terms(*map(np.concatenate, zip(*terms, strict=True)))
        terms.clear()
        found = StoryFinder().assign(ids, all_terms, times, np.concatenate(has_words))
        stories = iter(found.stories)
        waiting.seek(0)
        for _ in has_words:
            batch = pickle.load(waiting)
            yield _columns(model, batch, list(islice(stories, len(batch.ids))))


def _scored(
    model: TopicModel, batches: Iterable[TokenizedBatch], tally: Counter[str]
) -> Iterator[_Scored]:
    for batch in batches:
        bags, scores = batch.bags, model.score(batch.bags)
        tally.update(foreign=int(bags.foreign.sum()), truncated=int(bags.truncated.sum()))
        terms = event_terms(scores.terms, scores.is_text, batch.titles, batch.times)
        yield _Scored(batch.ids, batch.titles, batch.times, scores._replace(terms=terms))


def _columns(model: TopicModel, batch: _Scored, stories: Sequence[str | None]) -> Columns:
    scores = batch.scores
    return {
        "id": batch.ids,
        "title": batch.titles,
        "published_at": [t if t is None else datetime.fromtimestamp(t, UTC) for t in batch.times],
        "vector": scores.vectors.tolist(),
        "top": top_topics(scores.vectors),
        "words": scores.words.tolist(),
        "coverage": scores.coverage.astype(float).round(4).tolist(),
        "story": list(stories),
        "keywords": scores.keywords,
        "model_id": [model.model_id] * len(stories),
        "model_version": [model.version] * len(stories),
    }
