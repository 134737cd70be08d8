"""The root of the settings, and how it is read."""

import tomllib
from pathlib import Path
from typing import Any

import pydantic_settings
from pydantic_settings import BaseSettings, InitSettingsSource, SettingsConfigDict

from stream_lda.errors import SettingsError
from stream_lda.settings.daemon import DaemonSettings
from stream_lda.settings.feed import FeedSettings
from stream_lda.settings.kafka import KafkaSettings
from stream_lda.settings.model import ModelSettings
from stream_lda.settings.redis import RedisSettings
from stream_lda.settings.section import validated
from stream_lda.settings.text import TextSettings


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="STREAM_LDA_", env_nested_delimiter="__", frozen=True, hide_input_in_errors=True
    )

    kafka: KafkaSettings = KafkaSettings()
    feed: FeedSettings = FeedSettings()
    text: TextSettings = TextSettings()
    model: ModelSettings = ModelSettings()
    redis: RedisSettings = RedisSettings()
    daemon: DaemonSettings = DaemonSettings()


def load_settings(config: Path | None = None, **flags: dict[str, Any]) -> Settings:
    """Merge `flags` (by section), `STREAM_LDA_<SECTION>__<NAME>` and the file, in that order."""
    try:
        stored = tomllib.loads(config.read_text("utf-8-sig")) if config else {}
    except (OSError, ValueError) as error:
        raise SettingsError(f"cannot read the settings in {config}: {error}") from None

    class Layered(Settings):
        @classmethod
        def settings_customise_sources(cls, settings_cls: Any, *_: Any, **sources: Any) -> Any:
            file = InitSettingsSource(settings_cls, stored)
            return sources["init_settings"], sources["env_settings"], file

    try:
        return validated(Layered, flags)
    except pydantic_settings.SettingsError as error:
        raise SettingsError(f"invalid settings (lists and tables are JSON): {error}") from None
