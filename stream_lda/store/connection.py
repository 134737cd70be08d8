"""One way to talk to Redis, be it a single server, Sentinel or Cluster."""

import copy
import functools
import hashlib
import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from stream_lda.errors import StreamLDAError
from stream_lda.store import urls
from stream_lda.store.errors import Unavailable
from stream_lda.store.failures import classify, failures
from stream_lda.store.layout import FORMAT, Keys
from stream_lda.store.sentinel import Copies
from stream_lda.store.topology import Topology

if TYPE_CHECKING:
    from stream_lda.settings import RedisSettings

log = logging.getLogger(__name__)

RETRY_SECONDS = 0.25


class Database:
    """A prefix on a Redis deployment. Thread-safe; connects on first use.

    Calls are tried once. They raise Unavailable, AccessDenied, WrongPrefix or ScriptError, whose
    messages hold no password. `options` are redis-py's connection options, and `sentinel_password`.
    """

    def __init__(self, url: str, prefix: str = "lda", timeout: float = 3.0, **options: Any) -> None:
        parsed = urls.parse(url)
        self.timeout = timeout
        self.address = parsed.address
        self._topology = Topology(parsed, Keys(prefix), timeout, options)
        self._wait_seconds = 0.0
        self._secrets = [
            str(value) for name, value in (*parsed.options.items(), *options.items())
            if "password" in name and value
        ]  # fmt: skip

    @classmethod
    def from_settings(cls, settings: RedisSettings) -> Self:
        return cls(
            settings.url.get_secret_value(),
            settings.prefix,
            settings.timeout_seconds,
            **settings.connection_options(),
        )

    def waiting(self, seconds: float) -> Self:
        """A view on the same connections, whose calls wait out an outage of at least `seconds`."""
        view = copy.copy(self)
        view._wait_seconds = max(seconds, self._wait_seconds)
        return view

    @property
    def keys(self) -> Keys:
        """The key names. They depend on whether the server is sharded, so this connects."""
        return self._attempt(self._topology.keys)

    def call(self, *command: Any) -> Any:
        """Run one command. Strings come back as bytes."""
        return self._attempt(lambda: self._topology.execute(*command))

    def run(self, script: str, *arguments: Any, copies: Copies | None = None) -> Any:
        """Run lua/<script>.lua, atomically.

        Under Sentinel, `copies` says which replicas must have all that has been written so far.
        If they do not, this raises Unavailable, though the script has run.
        """
        from redis.exceptions import NoScriptError

        source, sha = _script(script)
        execute = functools.partial(self._topology.execute, copies=copies)

        def evaluate() -> Any:
            key = self._topology.keys().model
            try:
                return execute("EVALSHA", sha, 1, key, *arguments)
            except NoScriptError:  # EVAL needs no SCRIPT permission, and no other cluster node
                return execute("EVAL", source, 1, key, *arguments)

        return self._attempt(evaluate)

    def close(self) -> None:
        self._topology.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _attempt[T](self, action: Callable[[], T]) -> T:
        deadline, logged = time.monotonic() + self._wait_seconds, False
        while True:
            try:
                return action()
            except failures() as failure:
                error = self._explain(failure)
            if not isinstance(error, Unavailable) or time.monotonic() >= deadline:
                raise error
            if not logged:
                log.warning("waiting for %s", error)
                logged = True
            time.sleep(RETRY_SECONDS)

    def _explain(self, error: Exception) -> StreamLDAError:
        kind, advice = classify(error)
        text = str(error).partition(" script: ")[0].rstrip(".")
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return kind(f"Redis at {self.address}: {text}.{advice}")


@functools.cache
def _script(name: str) -> tuple[str, str]:
    """A script's source, after the parts that its `-- uses:` line names, and its SHA-1."""
    folder = Path(__file__).with_name("lua")
    body = (folder / f"{name}.lua").read_text("utf-8")
    parts = ["common", *body.partition("-- uses:")[2].partition("\n")[0].split()]
    shared = "".join((folder / f"{part}.lua").read_text("utf-8") for part in parts)
    source = f"local FORMAT = '{FORMAT}'\n{shared}{body}"
    return source, hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest()
