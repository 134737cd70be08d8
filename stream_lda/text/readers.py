"""Reads the words of a text with spaCy, without a cache. No other module imports spaCy."""

import functools
import re
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from importlib import metadata
from importlib.machinery import SourceFileLoader
from itertools import accumulate
from pathlib import Path
from types import ModuleType
from typing import Any

import spacy
from spacy.language import Language
from spacy.lookups import load_lookups
from spacy.tokenizer import Tokenizer as RuleTokenizer  # type: ignore[import-not-found]
from spacy.vocab import Vocab

from stream_lda.errors import SettingsError
from stream_lda.settings.text import TextSettings
from stream_lda.text.word_filter import PLACEHOLDER, WordFilter
from stream_lda.text.words import (
    RUN,
    clean,
    lower,
    substrings,
    without_addresses,
    written_words,
)

_UNUSED_PARTS = ["parser", "senter", "ner", "entity_ruler", "entity_linker", "textcat", "spancat"]
_ENGLISH_FRAGMENTS = """
    aren couldn didn doesn don hadn hasn isn mustn needn shouldn wasn weren wouldn
    gonna gon na gotta ta http https www com edu org
""".split()  # noqa: SIM905
"""What is left of broken contractions and addresses: "didn ’ t", "example . com"."""
_CUT_BEFORE_UNIT = re.compile(r"\t(?<=\d\t)(?=[^\W\d_])")
"""spaCy cuts "10km" in two. Joined again, the unit is dropped with its number."""
_CUT_NEGATION = re.compile(r"\b[^\W\d_]+\tn'?t\b")
"""Only stop words take "n't", but spaCy's list lacks what it leaves of "won't" and "ain't"."""
_ENGLISH_NEGATION = re.compile(r"\b[^\W\d_]+\t?(?:\tnt|[nN]\t?'\t?[tT])\b")
"""The same in any case, though spaCy does not cut "WON'T"."""
_LETTER = re.compile(rf"[^\W\d_]|{PLACEHOLDER}")


def _pieces(text: str, length: int) -> Iterator[str]:
    """Cut text after a sentence if one ends in reach, else at a space, else anywhere.

    spaCy holds the GIL, so other threads get a turn between pieces.
    """
    reach = f".{{1,{length}}}"
    pattern = rf"(?s){reach}(?:\Z|(?<=[\n。])|(?<=[.!?] ))|{reach}[\s、,]|{reach}"
    for match in re.finditer(pattern, text):
        if match.start():
            time.sleep(1e-6)
        yield match[0]


def _put_back(words: list[str], names: Iterator[str]) -> list[str]:
    """Replace each placeholder with the next name."""
    return [next(names) if word == PLACEHOLDER else word for word in words]


class WordReader(ABC):
    """Reads the words of texts in one language. It is thread-safe.

    `rules` lists what spaCy and the settings add to its words, so that a change after an upgrade
    can be noticed. Stored models have a digest of it, so its form never changes.
    """

    def __init__(self, language: type[Language], settings: TextSettings) -> None:
        defaults = language.Defaults
        # A listed phrase does not make stop words of its parts.
        stop_words = [word for word in defaults.stop_words if not re.search("[ _]", word)]
        if settings.language == "en":
            stop_words += _ENGLISH_FRAGMENTS
        self.filter = WordFilter(stop_words, settings)
        self._clean = self.filter.spelling.clean
        entries = map(clean, [*stop_words, *settings.stop_words])
        cases = defaults.tokenizer_exceptions
        self._cases = {text: [part[spacy.attrs.ORTH] for part in cases[text]] for text in cases}
        affixes = defaults.prefixes, defaults.suffixes, defaults.infixes
        self.rules: list[object] = [
            sorted({lower(word) for entry in entries for word in written_words(entry)}),
            sorted(self._cases.items()),
            *(sorted(map(str, patterns or ())) for patterns in affixes),
        ]
        self._lock = threading.Lock()
        self._lemma: Callable[[str], str] | None = None

    def abbreviations(self) -> list[str]:
        """Those that spaCy knows, such as "Mr.", without their period."""
        whole = (text for text, parts in self._cases.items() if len(parts) == 1)
        return [text[:-1] for text in whole if text.endswith(".") and text[:-1].isalpha()]

    @abstractmethod
    def words(self, text: str) -> list[str]:
        """The words of a text, in order and with repeats, and with the marks of `word_filter`."""

    def _token_words(self, token: str) -> list[str]:
        if token == PLACEHOLDER:
            return [token]
        if self._lemma is None:
            return self.filter(token)
        return [
            w
            for part in written_words(token)
            for w in self.filter.lemma_words(part, self._lemma(part))
        ]

    def _substrings(self, text: str, names: list[str]) -> list[str]:
        """What spaCy is shown of a text with spaces. The names taken out are added to `names`."""
        return substrings(self.filter.take_names(self._clean(text), names))

    def _unspaced(self, text: str, names: list[str]) -> str:
        """The same for a text whose words a segmenter finds."""
        return without_addresses(self.filter.take_names(self._clean(text), names))

    def _look_up_lemmas(self, code: str) -> None:
        try:
            table = load_lookups(code, ["lemma_lookup"]).get_table("lemma_lookup")
        except ValueError:
            raise SettingsError(
                f"text.lemmas is 'lookup', but there is no lookup table for {code!r}. Install "
                "stream-lda[lemmas]; if that has none for the language, name a trained pipeline."
            ) from None

        def lemma(word: str) -> str:
            found = table.get(word) or table.get(word.lower()) or word
            return str(found[0] if isinstance(found, list) else found)

        self._lemma = lemma
        self.rules.append(metadata.version("spacy-lookups-data"))


class RuleWordReader(WordReader):
    """For a language written with spaces, in which each substring can be read on its own."""

    def __init__(self, language: type[Language], settings: TextSettings) -> None:
        super().__init__(language, settings)
        if settings.lemmas == "lookup":
            self._look_up_lemmas(settings.language)
        self._negation = _ENGLISH_NEGATION if settings.language == "en" else _CUT_NEGATION
        defaults, util = language.Defaults, spacy.util
        # A bare vocabulary computes no attributes of new tokens, which is most of spaCy's time.
        self._tokenizer = RuleTokenizer(
            Vocab(),
            defaults.tokenizer_exceptions,
            util.compile_prefix_regex(defaults.prefixes).search if defaults.prefixes else None,
            util.compile_suffix_regex(defaults.suffixes).search if defaults.suffixes else None,
            util.compile_infix_regex(defaults.infixes).finditer if defaults.infixes else None,
            defaults.token_match,
            defaults.url_match,
        )

    def words(self, text: str) -> list[str]:
        """Have spaCy read the whole text at once. The cache must give the same words."""
        names: list[str] = []
        tokens = self._tokens(" ".join(self._substrings(text, names)))
        return _put_back(
            [word for token in tokens for word in self._token_words(token)], iter(names)
        )

    def words_of_each(self, texts: Iterable[str]) -> list[list[str]]:
        """The words of each of many short texts, in few calls to spaCy."""
        # No rule of spaCy's reaches across a line break, and `clean` leaves no NUL.
        names: list[str] = []
        worded = (filter(_LETTER.search, self._substrings(text, names)) for text in texts)
        lines = "".join("\n".join([*parts, "\0\n"]) for parts in worded)
        found: list[list[str]] = [[]]
        for piece in _pieces(lines, 600):
            for token in self._tokens(piece):
                if token == "\0":
                    found.append([])
                else:
                    found[-1] += self._token_words(token)
        remaining = iter(names)
        return [
            _put_back(words, remaining) if PLACEHOLDER in words else words for words in found[:-1]
        ]

    def special_runs(self) -> set[str]:
        """The runs of letters that a special case cuts: "gonna", and "don" for "don't"."""
        return {
            lower(run[0])
            for text, parts in self._cases.items()
            for cut in accumulate(map(len, parts[:-1]))
            for run in RUN.finditer(text)
            if run.start() < cut < run.end()
        }

    def _tokens(self, text: str) -> list[str]:
        with self._lock, self._tokenizer.vocab.memory_zone():
            cut = "\t".join([token.text_with_ws for token in self._tokenizer(text)])
        return self._negation.sub("", _CUT_BEFORE_UNIT.sub("", cut)).split()


class SegmenterWordReader(WordReader):
    """For a language whose words a segmenter finds, from their context."""

    def __init__(self, language: type[Language], settings: TextSettings) -> None:
        super().__init__(language, settings)
        try:
            self._nlp = language(Vocab())
        except ImportError as error:
            advice = "Install stream-lda[japanese]." if settings.language == "ja" else error
            raise SettingsError(
                f"The language {settings.language!r} needs a segmenter that is missing. {advice}"
            ) from None
        self._lemmas = settings.lemmas == "lookup"
        self._is_japanese = settings.language == "ja"
        if self._is_japanese:
            self.rules.append(metadata.version("sudachidict-core"))
        elif self._lemmas:
            self._look_up_lemmas(settings.language)

    def words(self, text: str) -> list[str]:
        read = self._japanese if self._is_japanese else self._segment
        names: list[str] = []
        words = []
        for part in self._unspaced(text, names).split(PLACEHOLDER):
            words += [word for piece in _pieces(part, 500) for word in read(piece)]
            words.append(PLACEHOLDER)
        return _put_back(words[:-1], iter(names))

    def _segment(self, piece: str) -> list[str]:
        with self._lock, self._nlp.vocab.memory_zone():
            tokens = [token.text for token in self._nlp.tokenizer(piece)]
        return [word for token in tokens for word in self._token_words(token)]

    def _japanese(self, piece: str) -> list[str]:
        """Call Sudachi directly, because a spaCy Doc would keep every word's reading for ever."""
        tokenizer: Any = self._nlp.tokenizer
        with self._lock:
            tokens = [
                (token.surface(), token.dictionary_form() if self._lemmas else "")
                for token in tokenizer.tokenizer.tokenize(piece)
            ]
        return [word for token in tokens for word in self.filter.lemma_words(*token)]


class PipelineWordReader(WordReader):
    """Takes lemmas from a trained spaCy pipeline, which chooses them by their context."""

    def __init__(self, language: type[Language], settings: TextSettings) -> None:
        super().__init__(language, settings)
        name = settings.lemmas
        # The name may come from a snapshot, and spaCy would import any package it is given.
        source = name if name in spacy.util.get_installed_models() else Path(name)
        try:
            self._nlp = spacy.load(source, exclude=_UNUSED_PARTS)
        except (OSError, ImportError, ValueError) as error:
            raise SettingsError(
                f"text.lemmas must be 'none', 'lookup', or a spaCy pipeline that is installed or "
                f"in a folder. Loading {name!r} failed: {error}"
            ) from None
        if self._nlp.lang != settings.language:
            raise SettingsError(
                f"The pipeline {name!r} is for the language {self._nlp.lang!r}, "
                f"but text.language is {settings.language!r}."
            )
        parts = map(self._nlp.get_pipe_meta, self._nlp.pipe_names)
        has_lemmas = any("token.lemma" in part.assigns for part in parts)
        if not has_lemmas and isinstance(self._nlp.tokenizer, RuleTokenizer):
            raise SettingsError(f"The pipeline {name!r} has no lemmatizer.")
        self.rules.append([self._nlp.meta["name"], self._nlp.meta["version"]])

    def words(self, text: str) -> list[str]:
        names: list[str] = []
        spaced = isinstance(self._nlp.tokenizer, RuleTokenizer)
        words = []
        shown = " ".join(self._substrings(text, names)) if spaced else self._unspaced(text, names)
        for piece in _pieces(shown, 1000):
            with self._lock, self._nlp.memory_zone():
                tokens = [
                    (token.text, token.lemma_)
                    for token in self._nlp(piece)
                    if not (spaced and piece[token.idx - 1 : token.idx].isdigit())  # a unit
                ]
            for token, lemma in tokens:
                words += [token] if token == PLACEHOLDER else self.filter.lemma_words(token, lemma)
        return _put_back(words, iter(names))


@functools.cache
def stop_lists() -> dict[str, list[str]]:
    """spaCy's stop words by language. Importing the languages themselves would take seconds."""
    lists = {}
    for file in sorted(Path(spacy.__file__).parent.glob("lang/*/stop_words.py")):
        module = ModuleType(file.stem)
        SourceFileLoader(file.stem, str(file)).exec_module(module)
        lists[file.parent.name] = [word for word in module.STOP_WORDS if " " not in word]
    return lists


def load_word_reader(settings: TextSettings) -> WordReader:
    """Choose the reader. Raises SettingsError if the language, segmenter or lemmas are missing."""
    try:
        language = spacy.util.get_lang_class(settings.language)
    except ImportError:
        raise SettingsError(
            f"text.language: spaCy has no language {settings.language!r}. Use 'xx' for text in any "
            f"language, or one of: {', '.join(stop_lists())}."
        ) from None
    if settings.lemmas not in ("none", "lookup"):
        return PipelineWordReader(language, settings)
    if language.default_config["nlp"]["tokenizer"]["@tokenizers"] == "spacy.Tokenizer.v1":
        return RuleWordReader(language, settings)
    return SegmenterWordReader(language, settings)
