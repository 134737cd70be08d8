"""Readers' profiles in Redis."""

import threading
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_lda.client import preferences
from stream_lda.client.mirror import Mirror, ranked
from stream_lda.client.records import StoredArticle, StoredModel
from stream_lda.store.connection import Database
from stream_lda.store.layout import CALL_BYTES, FLOAT, Floats
from stream_lda.store.sentinel import Copies

KEEP_HALF_LIVES = 8  # a profile that has faded this long without a read is deleted
ELIGIBLE, READER_GONE, ARTICLE_GONE = 1, -2, -1  # verdicts of lua/eligible.lua


def profile_type(model: StoredModel) -> np.dtype[np.void]:
    """The layout of a stored profile: its counts as of `time`, in the topics of `version`."""
    return np.dtype(
        [
            ("time", "<f8"),
            ("version", "<i8"),
            ("counts", FLOAT, model.n_topics),
            ("model_id", f"S{len(model.model_id.encode())}"),
        ]
    )


class Readers:
    """Reads and updates profiles. Any number of threads and processes may do so at once."""

    def __init__(self, db: Database, half_life: float) -> None:
        self._db = db
        self._half_life = half_life
        self._mirror: Mirror | None = None
        self._lock = threading.Lock()

    def counts(self, model: StoredModel, reader: str) -> Floats:
        """The reader's counts as they have faded by now; zeros for a new reader."""
        stored = self._db.call("GET", self._db.keys.reader(reader))
        return self._parse(model, reader, stored, time.time())

    def record(self, model: StoredModel, reader: str, article: StoredArticle, at: float) -> bool:
        keep_seconds = max(1, round(KEEP_HALF_LIVES * self._half_life))
        while True:
            stored, now = self._db.call("GET", self._db.keys.reader(reader)), time.time()
            counts = self._parse(model, reader, stored, now)
            counts += self._faded(now - at) * article.vector
            fields = (now, model.version, counts, model.model_id.encode())
            profile = np.array(fields, profile_type(model)).tobytes()
            outcome = self._db.run(
                "record_read",
                reader,
                stored or b"",
                profile,
                article.id,
                article.original,
                keep_seconds,
                copies=Copies.PROMOTABLE,
            )
            if outcome >= 0:
                return bool(outcome)

    def forget(self, reader: str) -> bool:
        existed = bool(self._db.run("forget", reader, copies=Copies.PROMOTABLE))
        with self._lock:
            if self._mirror is not None:
                self._mirror.drop([reader])
        return existed

    def audience(
        self, model: StoredModel, article: StoredArticle, n: int
    ) -> list[tuple[str, float]]:
        """The `n` readers who score the article highest, among those who have not read its story.

        Changed profiles are copied first, and the readers chosen are checked against Redis.
        """
        with self._lock:
            mirror = self._update(model)
            faded = self._faded(time.time() - mirror.times)
            scores = preferences.reader_scores(
                model, article.vector, mirror.vectors, mirror.totals, faded
            )
            chosen, gone = [], []
            for rows in ranked(scores, mirror.times, n):
                readers = [mirror.ids[row] for row in rows]
                triples = [
                    part for name in readers for part in (name, article.id, article.original)
                ]
                verdicts = self._db.run("eligible", *triples)
                if verdicts[0] == ARTICLE_GONE:
                    return []
                for row, reader, verdict in zip(rows, readers, verdicts, strict=True):
                    if verdict == ELIGIBLE:
                        chosen.append((reader, float(scores[row])))
                    elif verdict == READER_GONE:
                        gone.append(reader)
                if len(chosen) >= n:
                    break
            mirror.drop(gone)
            return chosen[:n]

    def _faded(self, age: float | NDArray[np.float64]) -> Any:
        return np.exp2(-np.maximum(age, 0) / self._half_life)

    def _parse(self, model: StoredModel, reader: str, stored: bytes | None, now: float) -> Floats:
        if stored is None:
            return np.zeros(model.n_topics, FLOAT)
        layout = profile_type(model)
        owner = stored[layout.itemsize - layout["model_id"].itemsize :]
        model.check(f"the profile of reader {reader!r}", owner)
        (profile,) = np.frombuffer(stored, layout)
        counts = model.current(profile["counts"], profile["version"])
        counts *= self._faded(now - profile["time"])
        return counts

    def _update(self, model: StoredModel) -> Mirror:
        if self._mirror is None or not self._mirror.follow(model):
            self._mirror = Mirror(model)
        mirror, keys, layout = self._mirror, self._db.keys, profile_type(model)
        page, owner = max(1, CALL_BYTES // layout.itemsize), model.model_id.encode()
        while True:
            total, stamp, changed = self._db.run("changes", keys.readers, mirror.stamp, page)
            if len(mirror) > 2 * total + page:  # most of the copies are of readers who have gone
                mirror = self._mirror = Mirror(model)
                continue
            if changed:
                readers = [name.decode() for name in changed]
                stored = self._db.call("MGET", *map(keys.reader, readers))
                found = {
                    reader: profile
                    for reader, profile in zip(readers, stored, strict=True)
                    if profile and len(profile) == layout.itemsize and profile.endswith(owner)
                }
                rows = np.frombuffer(b"".join(found.values()), layout)
                mirror.reserve(total)
                mirror.put(list(found), rows["counts"], rows["time"], rows["version"])
            mirror.stamp = stamp
            if len(changed) < page:
                return mirror
