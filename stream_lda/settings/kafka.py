"""Where the articles come from."""

from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from stream_lda.settings.section import Section, read_secret

TopicName = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,249}$")]

# kafka-python's options that hold a secret. A proxy's URL may carry a password.
SECRET_OPTIONS = ("sasl_plain_password", "ssl_password", "proxy_url")


# What RFC 7628 allows in a SASL extension.
ExtensionName = Annotated[str, Field(pattern=r"^[A-Za-z]+$")]
ExtensionValue = Annotated[str, Field(pattern=r"^[ -~]+$")]


class OAuthSettings(Section):
    token_url: str
    client_id: str = Field(min_length=1, coerce_numbers_to_str=True)
    client_secret: SecretStr | None = None
    client_secret_file: Path | None = None
    scope: str | None = None
    extensions: dict[ExtensionName, ExtensionValue] = Field(default_factory=dict)
    ca_file: Path | None = None

    def secret(self) -> str:
        return read_secret(self.client_secret, self.client_secret_file, "OAuth secret") or ""

    @field_validator("token_url")
    @classmethod
    def _is_safe_for_a_secret(cls, url: str) -> str:
        parts = urlsplit(url)
        is_local = parts.scheme == "http" and parts.hostname in ("localhost", "127.0.0.1", "::1")
        if not (parts.hostname and (parts.scheme == "https" or is_local)) or "@" in parts.netloc:
            raise ValueError("expected https://HOST/PATH with no password; http is for loopback")
        return url

    @model_validator(mode="after")
    def _has_a_secret(self) -> Self:
        if not (self.client_secret or self.client_secret_file):
            raise ValueError("give client_secret or client_secret_file")
        return self


class KafkaSettings(Section):
    brokers: str = Field("localhost:9092", pattern=r"^[^/@]+$")
    """Bootstrap servers, as HOST:PORT separated by commas."""
    topic: TopicName = "articles"
    """The topic that carries the articles."""
    group: str = Field("stream-lda", min_length=1)
    """The scorers' consumer group. Each Redis prefix needs its own."""
    reads_topic: TopicName | None = None
    """The topic of readers' actions, which `serve` consumes in the group `<group>-reads`."""
    dead_letter_topic: TopicName | None = None
    """An existing topic that receives rejected records, with headers that say why."""
    client: dict[str, Any] = Field(default_factory=dict)
    """Further options for kafka-python, such as `security_protocol` and `ssl_cafile`.
    `sasl_plain_password_file` and `ssl_password_file` read those passwords from files."""
    oauth: OAuthSettings | None = None
    """For OAUTHBEARER, a table of `token_url`, `client_id`, and `client_secret` or
    `client_secret_file`; optionally `scope`, SASL `extensions`, and the token server's
    `ca_file`."""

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
        if self.reads_topic and self.reads_topic in (self.topic, self.dead_letter_topic):
            raise ValueError("reads_topic must differ from topic and dead_letter_topic")
        return self
