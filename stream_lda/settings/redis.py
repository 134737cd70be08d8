"""Where the vectors go."""

from pathlib import Path
from typing import Any

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr

from stream_lda.errors import SettingsError
from stream_lda.settings.section import Section, read_secret


class RedisSettings(Section):
    url: SecretStr = SecretStr("redis://localhost:6379")
    """`redis://`, `rediss://` for TLS, `unix://`, or `redis+sentinel://host,host/service`.
    For a cluster, give any of its nodes."""
    prefix: str = "lda"
    """The prefix of every key. One prefix can hold the vectors of only one model."""
    username: str | None = None
    """The ACL user, if it is not in the URL."""
    password: SecretStr | None = None
    """The password, if it is not in the URL. Best given in the environment."""
    password_file: Path | None = None
    """A file that holds the password."""
    sentinel_password: SecretStr | None = None
    """The sentinels' own password."""
    sentinel_password_file: Path | None = None
    """A file that holds the sentinels' password."""
    ca_file: Path | None = None
    """Certificates to trust for TLS, besides the system's."""
    cert_file: Path | None = None
    """The client's certificate, if the server asks for one."""
    key_file: Path | None = None
    """The key of the client's certificate."""
    timeout_seconds: PositiveFloat = 3.0
    """How long to wait for a connection or a reply."""
    keep_days: float = Field(35.0, gt=0, le=36_500)
    """How long an article is kept after its last write."""
    max_articles: PositiveInt = 1_000_000
    """The most articles that are kept. The least recently written are deleted first."""
    max_events: PositiveInt = 100_000
    """The most events that are kept in the event stream."""
    max_topic_articles: PositiveInt = 1000
    """The most articles that are kept in each topic's list."""
    new_within_seconds: PositiveFloat = 3600.0
    """An article that was published longer ago than this gets a vector but no `new` event."""
    duplicate_within_seconds: PositiveFloat = 172_800.0
    """Near-duplicates are looked for among the articles published within this time."""
    max_fingerprints: PositiveInt = 100_000
    """The most fingerprints of recent articles that are kept for finding near-duplicates. At least
    half as many are kept when old ones are dropped."""

    def connection_options(self) -> dict[str, Any]:
        """The credentials and certificates as redis-py's options, None where not set."""
        files = {
            "ssl_ca_certs": self.ca_file,
            "ssl_certfile": self.cert_file,
            "ssl_keyfile": self.key_file,
        }
        for file in filter(None, files.values()):
            if not self.url.get_secret_value().lower().startswith("rediss"):
                raise SettingsError("Redis certificates are set, so redis.url must be rediss://")
            if not file.is_file():
                raise SettingsError(f"the Redis certificate or key {file} does not exist")
        return {name: file and str(file) for name, file in files.items()} | {
            "username": self.username,
            "password": _secret(self.password, self.password_file),
            "sentinel_password": _secret(self.sentinel_password, self.sentinel_password_file),
        }


def _secret(value: SecretStr | None, file: Path | None) -> str | None:
    return read_secret(value, file, "Redis password")
