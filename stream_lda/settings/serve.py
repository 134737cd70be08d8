"""What `stream-lda serve` does."""

from pathlib import Path

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr

from stream_lda.settings.section import Section, read_secret


class ServeSettings(Section):
    token: SecretStr | None = None
    """The bearer token for requests about a reader. Without one, they are refused."""
    token_file: Path | None = None
    """A file that holds the token."""
    pushes_per_day: int = Field(3, ge=0, le=100)
    """The most pushes that a reader gets in a day. With 0, none are chosen, and the process
    keeps no copy of the profiles."""
    fresh_hours: PositiveFloat = 48.0
    """How much older than the newest article a recommended one may be."""
    max_fresh: PositiveInt = 20_000
    """How many of the latest articles are recommended from."""
    half_life_days: PositiveFloat = 14.0
    """When a read counts half. Give every `TopicStore` on the prefix the same."""

    def read_token(self) -> str | None:
        return read_secret(self.token, self.token_file, "token")
