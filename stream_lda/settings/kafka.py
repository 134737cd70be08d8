"""Where the articles come from."""

from typing import Any

from stream_lda.settings.section import Section


class KafkaSettings(Section):
    brokers: str = "localhost:9092"
    """Bootstrap servers, separated by commas."""
    topic: str = "articles"
    """The topic that carries the articles."""
    group: str = "stream-lda"
    """The scorers' consumer group."""
    client: dict[str, Any] = {}
    """Anything else, passed to kafka-python."""
