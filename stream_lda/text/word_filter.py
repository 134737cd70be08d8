"""Chooses which words of a text are kept.

A word may start with a *mark*, a control character that the tokenizer removes. `KEPT` is on a word
that spaCy's stop list or the rules for numbers and addresses would drop. The other marks are on a
stop word that may be a name, which `names.Names` decides from the words around it.
"""

import re
from collections.abc import Iterable

from stream_lda.settings.text import TextSettings
from stream_lda.text.lists import CONTENT_WORDS, LISTS
from stream_lda.text.spelling import Spelling
from stream_lda.text.words import (
    FIRST_IDEOGRAPH,
    MAX_SUBSTRING_LENGTH,
    MAX_WORD_LENGTH,
    RUN,
    written_words,
)

MARKS = KEPT, ACRONYM, COUNTRY, CAPITALISED, IN_CAPITALS = "\1\2\3\4\5"
NAME_MARKS = MARKS[1:]
PLACEHOLDER = "\6"
"""Stands in a text for a name that spaCy would cut up. Cleaned text has no control characters."""

UNITS = frozenset(LISTS["units"].split())
_NAME = r"""
    \d{1,3} (?P<suffix> [A-Z][A-Za-z]* | [a-z]+[A-Z][A-Za-z]* | ers ) (?![.,:]\d)   # 5G, 49ers
  | [A-Z][A-Za-z0-9]+ (?:\.com?)? \. (?:com|org|net|gov|info|[a-z]{2}|COM|ORG|NET|GOV)  # Amazon.com
    (?![/@]|\.\w)
"""
# A name is no part of a longer word, number, price or address. Ideographs need no space beside it.
_START = r"(?<![^\W\u2e80-\uffff])(?<![$£€¥₹@/=%])(?<!\w\.)(?<!\d[,:-])"
_END = r"(?![^\W\u2e80-\uffff])(?![.,/]\d|@)"
_URL = re.compile(r"://|www\.|[^\W_]@[^\W_]|\.[a-z]{2,}/")
_ENCODED_DATA = re.compile(rf"(?=\D*\d)[!-\x7f]{{{MAX_SUBSTRING_LENGTH + 1},}}")
_SUBSTRING = re.compile(r"\S+")


class WordFilter:
    """Turns tokens into lower-case words, without stop words and lone letters.

    Attributes:
        stop_words: The words that are dropped, unless they are in `names`.
        names: The mark of each stop word that may be a name, by its spelling as one.
        kept: The words that get the mark `KEPT` in any case and place.
        special: Lower-case runs of letters and digits, one of which is in each listed name. The
            run of a name such as "9/11" has its slash, as the number alone is common.
    """

    def __init__(self, listed: Iterable[str], settings: TextSettings) -> None:
        """`listed` are the language's stop words, as spaCy has them."""
        self.spelling = spelling = Spelling(language := settings.language)
        listed = [*listed, *LISTS["stop_words"].get(language, "").split()]
        usual = {word for entry in listed for word in self.parts(entry)}
        entries = [spelling.clean(entry).strip() for entry in settings.stop_words]
        self._unwanted = {entry.lower() for entry in entries}
        self._unwanted.update(self.parts(entry)[0] for entry in entries if self.is_one_word(entry))

        wanted = [w for entry in settings.keep_words for w in spelling.clean(entry).split()]
        plain = {self.parts(word)[0] for word in wanted if self.is_one_word(word)}
        content = set(self.parts(CONTENT_WORDS.get(language, ""))) - self._unwanted
        self.kept = frozenset((content | plain) & usual | set(filter(_is_lone_letter, plain)))
        self._wanted = {word.lower() for word in wanted if not self.is_one_word(word)}
        self.stop_words = frozenset((usual | self._unwanted) - self.kept - plain)

        names = dict.fromkeys(LISTS["acronyms"].split(), ACRONYM)
        if language == "en":
            names["US"] = COUNTRY
            for name in LISTS["english"]["names"].split():
                names |= {name: CAPITALISED, name.upper(): IN_CAPITALS}
        may_be_names = self.stop_words - self._unwanted
        self.names = {n: mark for n, mark in names.items() if spelling.lower(n) in may_be_names}

        whole = [*sorted(self._wanted, key=len, reverse=True), *LISTS["names"].split()]
        patterns = [f"(?i:{re.escape(w)})" if w in self._wanted else re.escape(w) for w in whole]
        self._name = re.compile(f"{_START}(?:{'|'.join(patterns)}|{_NAME}){_END}", re.VERBOSE)
        self._may_have_name = re.compile("." if self._wanted else r"\d[\w/-]|\w\.[A-Za-z]{2}")
        runs = (re.findall(r"^\d+/", word) or RUN.findall(word) for word in whole)
        self.special = {spelling.lower(max(run, key=len)) for run in runs if run}

    def parts(self, text: str) -> list[str]:
        """The lower-case words of a text, with its stop words and without asking spaCy."""
        return [self.spelling.lower(word) for word in written_words(self.spelling.clean(text))]

    def is_one_word(self, entry: str) -> bool:
        """Whether a cleaned entry of the settings is one ordinary word, such as "U.S."."""
        return written_words(entry) == [entry.removesuffix(".")]

    def take_names(self, text: str, taken: list[str]) -> str:
        """Move names such as "5G" from cleaned text to `taken`, leaving a placeholder for each."""

        if not self._may_have_name.search(text):
            return text

        def replace(match: re.Match[str]) -> str:
            name = match[0].lower()
            unwanted = name in self._unwanted and name not in self._wanted
            is_amount = (match["suffix"] or "").lower() in UNITS
            if unwanted or is_amount or len(name) > MAX_WORD_LENGTH:
                return match[0]
            taken.append(KEPT + name)
            return f" {PLACEHOLDER} "

        def replace_in(substring: re.Match[str]) -> str:
            whole = substring[0]
            is_dropped = _URL.search(whole) or _ENCODED_DATA.fullmatch(whole)
            return whole if is_dropped else self._name.sub(replace, whole)

        return _SUBSTRING.sub(replace_in, text)

    def __call__(self, token: str) -> list[str]:
        if len(token) == 1 and not token.isalpha():
            return []
        words = []
        for written in written_words(token):
            word = self.spelling.lower(written)
            if word in self.kept:
                words.append(KEPT + word)
            elif written in self.names:
                words.append(self.names[written] + written.lower())
            elif word not in self.stop_words and not _is_lone_letter(word):
                words.append(word)
        return words

    def lemma_words(self, token: str, lemma: str) -> list[str]:
        """The words of a token's lemma, or none if the token or the lemma is a stop word."""
        words = self(token)
        if not words or not lemma or lemma == token:
            return words
        if words[0][0] in NAME_MARKS:  # a name has no lemma
            return words
        lemmas = [word for word in self(self.spelling.clean(lemma)) if word[0] not in NAME_MARKS]
        return lemmas or (words if words[0][0] == KEPT else [])


def _is_lone_letter(word: str) -> bool:
    return len(word) == 1 and word < FIRST_IDEOGRAPH
