"""What `stream-lda check` wants to know about the Redis server."""

from dataclasses import dataclass

from stream_lda.store.connection import Database


@dataclass(frozen=True)
class ServerInfo:
    """A field is None where the server, or its ACL, will not tell."""

    version: str | None
    eviction_policy: str | None
    max_memory: int | None  # bytes; 0 is no limit
    used_memory: int | None

    @property
    def may_evict(self) -> bool:
        """Whether Redis, once full, would silently drop our keys rather than refuse writes."""
        return bool(self.max_memory) and self.eviction_policy not in (None, "noeviction")


def server_info(db: Database) -> ServerInfo:
    """Describe the node that holds the prefix. INFO works where hosted servers forbid CONFIG."""
    lines = db.run("info").decode().splitlines()
    info = dict(line.split(":", 1) for line in lines if ":" in line)
    limit, used = (int(info[k]) if k in info else None for k in ("maxmemory", "used_memory"))
    return ServerInfo(info.get("redis_version"), info.get("maxmemory_policy"), limit, used)
