"""How text becomes words. A model stores these, and its language and lemmas cannot change."""

import re
from typing import Annotated

from pydantic import Field, field_validator

from stream_lda.settings.section import Section


class TextSettings(Section):
    language: str = "en"
    """A spaCy language code, such as `en`, `de` or `ja`."""
    stop_words: tuple[Annotated[str, Field(max_length=200)], ...] = Field((), max_length=100_000)
    """Words and phrases to drop in addition to the language's stop words. Case is ignored."""
    keep_words: tuple[Annotated[str, Field(max_length=40)], ...] = Field((), max_length=10_000)
    """Stop words, single letters or numbers to keep as words. Case is ignored."""
    lemmas: str = Field("none", min_length=1, max_length=1000)
    """`none`, `lookup` for spaCy's lookup tables, or the name or folder of a trained pipeline."""

    @field_validator("language")
    @classmethod
    def _language_code(cls, language: str) -> str:
        if re.fullmatch("[a-z]{2,3}", language):
            return language
        if code := re.fullmatch(r"([A-Za-z]{2,3})([-_.@][-_.@\w]*)?", language.strip()):
            raise ValueError(f"use {code[1].lower()} in place of {language!r}")
        raise ValueError(f"{language[:40]!r} is not a language code such as en, de, es or ja")
