"""The seeds and stop words that editors have given a running model, over and above its settings."""

import msgspec

from stream_lda.settings import ModelSettings, TextSettings
from stream_lda.settings.section import validated


class Editors(msgspec.Struct, frozen=True):
    """They are kept apart from the settings, so that a restart with the old file undoes nothing."""

    seeds: dict[str, tuple[str, ...]] = {}  # by name
    stop_words: dict[str, bool] = {}  # in lower case; False for one that is to be kept

    def model_settings(self, settings: ModelSettings) -> ModelSettings:
        """The settings with these seeds. Raises SettingsError if they do not fit."""
        seeds = settings.seeds | self.seeds
        return validated(ModelSettings, settings.model_dump() | {"seeds": seeds})

    def text_settings(self, text: TextSettings) -> TextSettings:
        """The settings with these stop words. Raises SettingsError if one is too long."""
        stopped, kept = (
            [word for word in words if word.lower() not in self.stop_words]
            for words in (text.stop_words, text.keep_words)
        )
        stopped += [word for word, is_stopped in self.stop_words.items() if is_stopped]
        kept += [
            word for word, is_stopped in self.stop_words.items() if not (is_stopped or " " in word)
        ]
        lists = {"stop_words": stopped, "keep_words": kept}
        return validated(TextSettings, text.model_dump() | lists)
