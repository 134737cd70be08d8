"""Gives a word one spelling, whichever of its language's usual ways it was written in."""

import re

from stream_lda.text.words import clean, lower

# Vowel points and stretching in Arabic and Hebrew, and the stress mark in Cyrillic.
_OPTIONAL_MARKS = re.compile(
    "[\u0640\u064b-\u0652\u0670\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7]|\u0301(?<=[а-яіїєА-ЯІЇЄ].)"
)
# Punctuation inside a word is replaced by a modifier letter, so that nothing cuts the word there.
_INNER_PUNCTUATION = [
    (re.compile("'(?<=[а-яіїєґ]')(?=[яюєї])", re.IGNORECASE), "ʼ"),  # прем'єр
    (re.compile("['׳](?<=[גזצץ].)"), "ʼ"),  # ג'ורג'
    (re.compile('["״”](?<=[א-ת].)(?=[א-ת](?:ים|ית|ות)?(?![א-ת]))'), "ˮ"),  # צה״ל
    (re.compile("·(?<=[lL]·)(?=[lL])"), "ˑ"),  # col·legi
]
_CONCERNED = re.compile("[·\u0301\u0400-\u06ff]")  # text without these needs none of the above
_TURKIC_SUFFIX = re.compile(r"'(?:(?<=[^\W_]{2}')|(?<=[\d.]'))[^\W\d_]+")  # Türkiye'nin


class Spelling:
    """Text goes through `clean` before spaCy reads it, and each word through `lower` after."""

    def __init__(self, language: str) -> None:
        self._is_turkic = language in ("az", "tr")
        self._is_russian = language == "ru"
        self.is_plain = language not in ("az", "ca", "el", "he", "ru", "tr", "uk")
        """Whether `lower` does no more than change each capital for its small letter."""

    def clean(self, text: str) -> str:
        text = clean(text)
        if not text.isascii() and _CONCERNED.search(text):
            text = _OPTIONAL_MARKS.sub("", text)
            for pattern, letter in _INNER_PUNCTUATION:
                text = pattern.sub(letter, text)
        return _TURKIC_SUFFIX.sub("", text) if self._is_turkic else text

    def lower(self, word: str) -> str:
        word = lower(word.replace("I", "ı") if self._is_turkic else word)
        if word.isascii():
            return word
        word = word.replace("ё", "е") if self._is_russian else word
        return word.replace("ʼ", "'").replace("ˮ", "״").replace("ˑ", "·")
