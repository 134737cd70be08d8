"""What `stream-lda serve` does."""

from pathlib import Path

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr

from stream_lda.settings.section import Section, read_secret


class ServeSettings(Section):
    token: SecretStr | None = None
    """The bearer token that requests about a reader must carry. If it is unset, they are
    refused."""
    token_file: Path | None = None
    """A file that holds the token."""
    pushes_per_day: int = Field(3, ge=0, le=100)
    """The most pushes that a reader gets in a day. With 0, none are chosen, and the process
    keeps no copy of the profiles."""
    fresh_hours: PositiveFloat = 48.0
    """An article is recommended only if it is at most this much older than the newest one."""
    max_fresh: PositiveInt = 20_000
    """Recommendations are chosen from at most this many of the latest articles."""
    half_life_days: PositiveFloat = 14.0
    """The half-life of a read in a reader's profile. Give the same value to every `TopicStore` that
    uses this prefix."""

    def read_token(self) -> str | None:
        return read_secret(self.token, self.token_file, "token")
