"""Local Redis servers: the real one from PATH, and a stand-in written in Python."""

import shutil
import sys
from collections.abc import Mapping
from importlib.util import find_spec

from stream_lda.demo.process import HOST, Server, free_port
from stream_lda.errors import StreamLDAError

HIGHEST_CLUSTER_PORT = 55535  # a cluster's bus listens 10,000 higher


def redis_program() -> str | None:
    return shutil.which("redis-server") or shutil.which("valkey-server")


class RedisServer(Server):
    """`redis-server` or `valkey-server`, keeping nothing on disk unless `config` says so.

    `config` maps directives to values; a list repeats the directive. With `tls`, the port
    speaks TLS only, and `config` names the certificates.
    """

    name = "Redis"
    real = True

    def __init__(
        self,
        config: Mapping[str, object] | None = None,
        *,
        port: int | None = None,
        tls: bool = False,
        sentinel: bool = False,
    ) -> None:
        super().__init__(port or free_port(HIGHEST_CLUSTER_PORT))
        self.url = f"{'rediss' if tls else 'redis'}://{self.address}"
        self.sentinel = sentinel
        ports = {"port": 0, "tls-port": self.port} if tls else {"port": self.port}
        persistence = {} if sentinel else {"save": '""'}
        self.config = {"bind": HOST, **ports, **persistence, **(config or {})}

    @staticmethod
    def available() -> bool:
        return redis_program() is not None

    def command(self) -> list[str]:
        if (program := redis_program()) is None:
            raise StreamLDAError("neither redis-server nor valkey-server is on PATH")
        file = self.directory / "redis.conf"
        with file.open("w") as lines:
            for directive, values in self.config.items():
                for value in values if isinstance(values, list) else [values]:
                    print(directive, value, file=lines)
        return [program, str(file), *(["--sentinel"] if self.sentinel else [])]


class FakeRedisServer(Server):
    """fakeredis, in a process of its own."""

    name = "fakeredis"
    real = False

    def __init__(self) -> None:
        if not (find_spec("fakeredis") and find_spec("lupa")):
            raise StreamLDAError("no Redis: install the `demo` extra, or put redis-server on PATH")
        super().__init__()
        self.url = f"redis://{self.address}"

    def command(self) -> list[str]:
        return [sys.executable, "-m", "stream_lda.demo.fake_redis", str(self.port)]


def local_redis() -> RedisServer | FakeRedisServer:
    """The real server if there is one on PATH, else the stand-in. Not yet started."""
    return RedisServer() if RedisServer.available() else FakeRedisServer()
