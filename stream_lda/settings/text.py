"""How text becomes words. These settings are stored with the model and cannot change."""

from typing import Annotated

from pydantic import Field

from stream_lda.settings.section import Section


class TextSettings(Section):
    language: str = Field("en", pattern="^[a-z]{2,3}$")
    """A spaCy language code, such as `en`, `de` or `ja`."""
    stop_words: tuple[Annotated[str, Field(max_length=200)], ...] = Field((), max_length=100_000)
    """Words to drop, in any case, besides spaCy's stop words for the language."""
    lemmas: str = Field("none", min_length=1, max_length=1000)
    """`none`, `lookup` for spaCy's lookup tables, or the name or folder of a trained pipeline."""
