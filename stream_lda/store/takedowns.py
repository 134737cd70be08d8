"""Articles taken down for good."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from stream_lda.store.connection import Database
from stream_lda.store.sentinel import Copies

if TYPE_CHECKING:
    from stream_lda.store.state_dir import StateDir


PAGE = 1000


class Takedowns:
    """The ids of articles that no replay, rescore or later edit may bring back.

    Kafka cannot rebuild the list after a flush, so it is also kept in the memory of every
    Publisher and in the learner's state directory, and any copy restores the others.
    """

    def __init__(self, db: Database, state: StateDir | None = None) -> None:
        self._db = db
        self._state = state
        self.ids: set[str] = set()

    def add(self, article_id: str) -> bool:
        """Take an article down. Returns whether it had a vector."""
        return dict(self.add_all([article_id]))[article_id]

    def add_all(self, ids: Sequence[str]) -> Iterator[tuple[str, bool]]:
        """Take articles down in Redis, even if that is full. `sync` saves them on disk.

        Yields each id, and whether it had a vector, once no planned failover can bring it back.
        All are out of sight before the first waits for the replicas.
        """
        self.ids.update(ids)
        removed = [self._db.run("take_down", article_id) for article_id in ids]
        for article_id, had_vector in zip(ids, removed, strict=True):
            self._db.run("take_down", article_id, copies=Copies.PROMOTABLE)
            yield article_id, bool(had_vector)

    def sync(self) -> None:
        """Add to each copy of the list the ids that only the others have."""
        on_disk = self._state.takedowns() if self._state else set()
        shared = set(self._shared())
        self.ids |= on_disk | shared
        for article_id in self.ids - shared:
            self._db.run("take_down", article_id)
        if self._state:
            for article_id in self.ids - on_disk:
                self._state.add_takedown(article_id)

    def _shared(self) -> Iterable[str]:
        cursor = 0
        while True:
            cursor, ids = self._db.call("SSCAN", self._db.keys.takedowns, cursor, "COUNT", PAGE)
            yield from (article_id.decode() for article_id in ids)
            if not cursor:
                return


def originals_of(db: Database, ids: Iterable[str]) -> set[str]:
    """The ids that these articles share with their near-duplicates. Ask before taking them down."""
    originals = {name: db.call("HGET", db.keys.article(name), "duplicate_of") for name in ids}
    return {original.decode() if original else name for name, original in originals.items()}


def articles_of(db: Database, originals: set[str]) -> list[str]:
    """Those of the originals and their near-duplicates that are in Redis.

    Nothing leads from an original to its duplicates, so this looks at every article.
    """
    found = {name for name in originals if db.call("EXISTS", db.keys.article(name))}
    stamp = b"0"
    while True:
        stamp, pairs = db.run("list_duplicates", stamp, PAGE)
        found.update(name.decode() for name, original in pairs if original.decode() in originals)
        if stamp == b"0":
            return sorted(found)
