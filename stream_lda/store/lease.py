"""The lease that makes one replica the learner."""

import contextlib
import secrets
import threading
import time
from collections.abc import Iterator

from stream_lda.errors import StreamLDAError
from stream_lda.store.connection import Database

LEASE_SECONDS = 12.0


class Lease:
    """Only one holder at a time. The lease saves work; `Registry.commit` is what keeps it safe.

    With `StateDir.token` as its token, a learner restarted after a crash has its lease back at
    once, without waiting for it to lapse.
    """

    def __init__(
        self, db: Database, token: str | None = None, seconds: float = LEASE_SECONDS
    ) -> None:
        self.token = token or secrets.token_hex(16)
        self.seconds = seconds
        self._db = db
        self._until = 0.0

    @property
    def held(self) -> bool:
        """Whether the last `acquire` succeeded and has not lapsed. Asks nobody."""
        return time.monotonic() < self._until

    def acquire(self, force: bool = False) -> bool:
        """Take the lease if it is free, or renew it. Does not wait.

        `force` takes it from its holder, whose next commit is then refused.
        """
        asked = time.monotonic()
        granted = bool(self._db.run("lease", self.token, round(self.seconds * 1000), int(force)))
        self._until = asked + self.seconds if granted else 0.0
        return granted

    def release(self) -> None:
        """Let a standby take over at once. If Redis is away, the lease lapses by itself."""
        held, self._until = self.held, 0.0
        if held:
            with contextlib.suppress(StreamLDAError):
                self._db.run("lease", self.token, 0)

    @contextlib.contextmanager
    def renewing(self) -> Iterator[None]:
        """Renew the lease from a thread whenever it is held, and release it at the end."""
        done = threading.Event()

        def renew() -> None:
            while not done.wait(self.seconds / 4):
                if self.held:
                    with contextlib.suppress(StreamLDAError):  # then `held` lapses
                        self.acquire()

        thread = threading.Thread(target=renew, name="lease", daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join(0.5)
            if not thread.is_alive():  # else Redis is not answering, and stopping must not wait
                self.release()
