"""Every setting, in one typed tree: from flags, then the environment, then a TOML file."""

from stream_lda.settings.daemon import DaemonSettings
from stream_lda.settings.feed import FeedSettings
from stream_lda.settings.kafka import KafkaSettings
from stream_lda.settings.model import ModelSettings
from stream_lda.settings.redis import RedisSettings
from stream_lda.settings.text import TextSettings
from stream_lda.settings.tree import Settings, load_settings

__all__ = [
    "DaemonSettings",
    "FeedSettings",
    "KafkaSettings",
    "ModelSettings",
    "RedisSettings",
    "Settings",
    "TextSettings",
    "load_settings",
]
