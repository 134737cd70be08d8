"""Where the vectors go."""

from pydantic import SecretStr

from stream_lda.settings.section import Section


class RedisSettings(Section):
    url: SecretStr = SecretStr("redis://localhost:6379")
    """The server's URL."""
    prefix: str = "lda"
    """The start of every key."""
