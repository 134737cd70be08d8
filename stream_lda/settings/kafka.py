"""Where the articles come from."""

from typing import Annotated, Any, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from stream_lda.settings.section import Section

TopicName = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,249}$")]

# kafka-python's options that hold a secret. A proxy's URL may carry a password.
SECRET_OPTIONS = ("sasl_plain_password", "ssl_password", "proxy_url")


class KafkaSettings(Section):
    brokers: str = Field("localhost:9092", pattern=r"^[^/@]+$")
    """Bootstrap servers, as HOST:PORT separated by commas."""
    topic: TopicName = "articles"
    """The topic that carries the articles."""
    group: str = Field("stream-lda", min_length=1)
    """The scorers' consumer group. Each Redis prefix needs its own."""
    dead_letter_topic: TopicName | None = None
    """An existing topic that receives rejected records, with headers that say why."""
    client: dict[str, Any] = Field(default_factory=dict)
    """Anything else, passed to kafka-python: `security_protocol`, `ssl_cafile` and so on.
    `sasl_plain_password_file` and `ssl_password_file` read those passwords from files."""

    @field_validator("client")
    @classmethod
    def _hide_secrets(cls, options: dict[str, Any]) -> dict[str, Any]:
        return {
            name: SecretStr(str(value))
            if name in SECRET_OPTIONS and not isinstance(value, SecretStr)
            else value
            for name, value in options.items()
        }

    @model_validator(mode="after")
    def _no_loop(self) -> Self:
        if self.dead_letter_topic == self.topic:
            raise ValueError("dead_letter_topic must differ from topic")
        return self
