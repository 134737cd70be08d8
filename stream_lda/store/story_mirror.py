"""A scorer's copy of the stories in Redis, from which it proposes a story for each article."""

from collections.abc import Sequence

import numpy as np

from stream_lda.model.terms import MAX_TERMS, Terms
from stream_lda.store.connection import Database
from stream_lda.store.layout import CALL_ARTICLES, unpack_term_rows
from stream_lda.store.scored import ScoredBatch
from stream_lda.stories.finder import Assigned, StoryFinder, event_terms

PAGE = 4 * CALL_ARTICLES


class StoryMirror:
    """Redis has the last word: it takes proposals only from a mirror that has read all of its log.

    A proposal changes the mirror at once, so that the articles of one call find each other. Any
    that Redis does not confirm is read back before the next, whether the record was a replay, the
    mirror was behind or the call failed.
    """

    def __init__(self, db: Database) -> None:
        self.position = 0  # in Redis's log of the articles that have changed
        self._db, self._finder = db, StoryFinder()
        self._behind = True
        self._unconfirmed: dict[str, bool] = {}  # by article id: whether it was unknown till then

    def propose(self, batch: ScoredBatch, rows: slice, now: float, releasing: bool) -> Assigned:
        """The stories of some rows, which are at most CALL_ARTICLES."""
        if self._behind or self._unconfirmed:
            self._catch_up()
        articles = batch.articles[rows]
        ids = [article.id for article in articles]
        self._unconfirmed = {name: name not in self._finder for name in ids}
        times = [now if a.published_at is None else a.published_at for a in articles]
        public = [not a.retracted and (releasing or (a.held_until or 0) <= now) for a in articles]
        terms = _terms(batch, rows)
        return self._finder.assign(ids, terms, times, (batch.scores.words[rows] > 0) & public)

    def refused(self) -> None:
        """Note that Redis's log had moved on."""
        self._behind = True

    def confirm(self, before: int, after: int, exceptions: Sequence[bytes]) -> None:
        """Note a call that took the log from `before` to `after`, and wrote the other proposals."""
        self._unconfirmed = {
            name: self._unconfirmed.get(name, False) for name in map(bytes.decode, exceptions)
        }
        if before == self.position:
            self.position = after
        else:
            self._behind = True

    def _catch_up(self) -> None:
        while True:
            position, last, articles = self._db.run(
                "story_changes", self.position, PAGE, *self._unconfirmed
            )
            absent = [name.decode() for name, *stored in articles if not stored]
            self._finder.forget(name for name in absent if self._unconfirmed.get(name))
            self._finder.withdraw(absent)
            if present := [article for article in articles if len(article) > 1]:
                ids, stories, times, packed = zip(*present, strict=True)
                terms = unpack_term_rows(packed, MAX_TERMS)
                self._finder.put(
                    [name.decode() for name in ids],
                    Terms(*(np.ascontiguousarray(terms[part]) for part in ("hash", "weight"))),
                    list(map(float, times)),
                    [story.decode() for story in stories],
                )
            self.position, self._unconfirmed = position, {}
            if position >= last:
                self._behind = False
                return


def _terms(batch: ScoredBatch, rows: slice) -> Terms:
    terms = Terms(*(array[rows] for array in batch.scores.terms))
    if (is_text := batch.scores.is_text[rows]).all():
        return terms
    articles = batch.articles[rows]
    # A record without a date of its own has been given its Kafka timestamp.
    stamps = {stamp / 1000 for _, _, stamp in (batch.places or ())[rows]}
    dates = [None if a.published_at in stamps else a.published_at for a in articles]
    return event_terms(terms, is_text, [article.title for article in articles], dates)
