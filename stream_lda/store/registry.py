"""The shared model: its snapshot in Redis, and what recommenders are announced about it."""

import contextlib
import secrets
from dataclasses import dataclass
from typing import TYPE_CHECKING

import msgspec
import numpy as np
import xxhash

from stream_lda.errors import SnapshotError, StreamLDAError
from stream_lda.store.connection import Database
from stream_lda.store.errors import Conflict, ModelMismatch, Unavailable
from stream_lda.store.layout import CALL_BYTES, FLOAT, check_format
from stream_lda.store.lease import Lease

if TYPE_CHECKING:
    from stream_lda.model import TopicModel

TOPIC_WORDS = 20


@dataclass(frozen=True)
class Head:
    """The snapshot that Redis shares. Two heads are equal only if they are the same commit."""

    model_id: str
    version: int
    name: str
    size: int
    digest: str

    @property
    def parts(self) -> int:
        """The number of pieces that the snapshot is stored in."""
        return -(-self.size // CALL_BYTES)


class Registry:
    """Reads and replaces the snapshot that all replicas share through Redis."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def owner(self) -> str | None:
        """The `model_id` that the prefix takes writes from, or None if it is unused.

        After a flush a running scorer claims the prefix again, so there can be an owner and no
        head. A new model must not be started then.
        """
        (owner,) = self._fields("model_id")
        return owner.decode(errors="replace") if owner else None

    def check_owner(self, model_id: str) -> None:
        """Raise ModelMismatch if the prefix belongs to another model."""
        if (owner := self.owner()) not in (None, model_id):
            raise ModelMismatch.for_prefix(self._db.keys.prefix, str(owner), model_id)

    def head(self) -> Head | None:
        """The snapshot that is shared now, if any. This is one small read, so it may be polled."""
        model_id, version, name, size, digest = self._fields(
            "model_id", "version", "snapshot", "snapshot_size", "snapshot_digest"
        )
        if not (model_id and version and name and size and digest):
            return None
        try:
            return Head(model_id.decode(), int(version), name.decode(), int(size), digest.decode())
        except ValueError:
            return None  # damaged, so the next commit may replace it

    def intact(self, head: Head) -> bool:
        """Whether all parts are still there. If not, commit again with `head` as the parent."""
        return bool(self._db.call("HLEN", self._db.keys.snapshot(head.name)) == head.parts)

    def load(self) -> tuple[TopicModel, Head] | None:
        """The shared model, or None if there is none. SnapshotError if it is damaged."""
        from stream_lda.model import TopicModel

        while head := self.head():
            try:
                model = TopicModel.from_bytes(self.download(head))
            except SnapshotError:
                if self.head() == head:
                    raise
                continue  # replaced while we were reading
            if (model.model_id, model.version) != (head.model_id, head.version):
                raise SnapshotError("the snapshot in Redis is not the model it is listed as")
            return model, head
        return None

    def load_model(self) -> TopicModel | None:
        """As `load`, without the head."""
        loaded = self.load()
        return loaded[0] if loaded else None

    def download(self, head: Head) -> bytes:
        """The snapshot's bytes. Whatever Redis holds, no more than MAX_BYTES are read."""
        from stream_lda.model.storage.snapshot import MAX_BYTES

        if not 0 < head.size <= MAX_BYTES:
            raise SnapshotError(
                f"the snapshot in Redis claims {head.size:,} bytes; the limit is {MAX_BYTES:,}"
            )
        key, parts = self._db.keys.snapshot(head.name), []
        for index in range(head.parts):
            part = self._db.run("download", key, index, CALL_BYTES)
            if not part:
                raise SnapshotError(f"part {index} of the snapshot in Redis is missing or too big")
            parts.append(part[0])
        data = b"".join(parts)
        if xxhash.xxh3_128_hexdigest(data) != head.digest:
            raise SnapshotError("the snapshot in Redis does not match its checksum")
        return data

    def commit(
        self, model: TopicModel, lease: Lease, parent: Head | None, data: bytes | None = None
    ) -> Head:
        """Share `model`, if the lease is ours and the head is still `parent`; else Conflict.

        The snapshot, the model and topics keys, the `topic_replaced` events and the emptying of
        replaced topics' indexes take effect together. `data` is `model.to_bytes()`, if at hand.
        After Unavailable, repeat the same call: it succeeds even if the first one got through.
        """
        data = model.to_bytes() if data is None else data
        digest = xxhash.xxh3_128_hexdigest(data)
        self.check_owner(model.model_id)
        if (current := self.head()) != parent:
            if current and current.digest == digest:
                return current
            raise Conflict("the shared snapshot is no longer this model's parent")
        if parent and model.version < parent.version:
            raise Conflict(f"version {model.version} is older than the shared {parent.version}")
        head = Head(model.model_id, model.version, secrets.token_hex(8), len(data), digest)
        key = self._db.keys.snapshot(head.name)
        description = msgspec.json.encode(self._describe(model, head, parent))
        mean_vector = np.asarray(model.mean_vector, FLOAT).tobytes()
        self._upload(key, data, lease)
        seen = parent.name if parent else (self._fields("snapshot")[0] or b"").decode()
        outcome = self._db.run("commit", lease.token, seen, head.parts, description, mean_vector)
        if outcome != [b"ok"]:
            self._db.call("UNLINK", key)
            self.check_owner(model.model_id)
            if outcome == [b"incomplete"]:
                raise Unavailable("Redis dropped part of the snapshot; is it evicting keys?")
            raise Conflict("the snapshot was refused: another learner has taken over")
        return head

    def _fields(self, *names: str) -> list[bytes | None]:
        stored_format, *values = self._db.call("HMGET", self._db.keys.model, "format", *names)
        check_format(stored_format, self._db.keys.prefix)
        return list(values)

    def _upload(self, key: str, data: bytes, lease: Lease) -> None:
        view = memoryview(data)
        try:
            for index, start in enumerate(range(0, len(data), CALL_BYTES)):
                part = view[start : start + CALL_BYTES]
                if not self._db.run("upload", lease.token, key, index, part):
                    raise Conflict("the snapshot was refused: the learner's lease is lost")
        except StreamLDAError:
            if index:  # else Redis may be away, and one timeout is enough
                with contextlib.suppress(StreamLDAError):  # it expires in any case
                    self._db.call("UNLINK", key)
            raise

    def _describe(self, model: TopicModel, head: Head, parent: Head | None) -> dict[str, object]:
        own = [int(version) for version in model.since_versions]
        since, replaced = list(own), []
        stored = self._fields("since_versions", "snapshot_since_versions")
        if parent and stored[0] and stored[1]:
            announced, before = (
                msgspec.json.decode(field or b"", type=list[int], strict=False) for field in stored
            )
            for topic, (was, now) in enumerate(zip(before, own, strict=True)):
                if was == now:
                    since[topic] = announced[topic]
                else:
                    # A rollback brings back an old meaning, which is new to the stored vectors.
                    since[topic] = now if now > parent.version else head.version
                    replaced.append([str(topic), str(since[topic])])
        topics = [
            {
                "id": topic.id,
                "name": topic.name,
                "words": topic.words,
                "weights": [round(float(weight), 6) for weight in topic.weights],
                "share": float(topic.share),
                "since_version": since[topic.id],
                "phrases": topic.phrases,
                "hidden": topic.hidden,
            }
            for topic in model.topics(n_words=TOPIC_WORDS)
        ]
        fields = {
            "model_id": head.model_id,
            "version": head.version,
            "n_topics": model.n_topics,
            "articles_learned": model.articles_learned,
            "since_versions": _json(since),
            "snapshot": head.name,
            "snapshot_size": head.size,
            "snapshot_digest": head.digest,
            # As text, so that a learner of version 0.1 stops here. It takes a snapshot of a newer
            # format for a damaged one, and would otherwise replace it with its own older model.
            "snapshot_since_versions": _json(list(map(str, own))),
        }
        return {
            "model": {name: str(value) for name, value in fields.items()},
            "topics": [_json(topic) for topic in topics],
            "replaced": replaced,
        }


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
