"""How text becomes words. These settings are stored with the model and cannot change."""

from stream_lda.settings.section import Section


class TextSettings(Section):
    language: str = "en"
    """A spaCy language code."""
    stop_words: tuple[str, ...] = ()
    """Words to drop, besides spaCy's stop words for the language."""
    lemmas: str = "none"
    """`none`, `lookup` for spaCy's lookup tables, or the name of a trained pipeline."""
