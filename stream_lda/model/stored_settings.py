"""Which of a stored model's settings a user may change."""

from stream_lda.errors import SettingsError
from stream_lda.settings.section import Section, validated

_FIXED = {"n_topics", "max_words", "inference", "language", "lemmas"}  # for a model's life


def updated_settings[SectionType: Section](
    section: str, stored: SectionType, given: SectionType
) -> SectionType:
    """The stored settings with those that were given. Raises SettingsError for a fixed one."""
    changes = given.model_dump(exclude_unset=True)
    for name in _FIXED & changes.keys():
        if getattr(given, name) != getattr(stored, name):
            raise SettingsError(
                f"{section}.{name} is {getattr(given, name)!r}, but the stored model has "
                f"{getattr(stored, name)!r}. Restore the setting, or start a new model with its "
                "own state directory, Redis prefix and consumer group."
            )
    return validated(type(stored), stored.model_dump() | changes)
