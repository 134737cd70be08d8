"""Turns pydantic's errors into sentences about the user's settings.

No message shows a value, as that may be a secret, unless a setting's own check chose to.
"""

import difflib
import re
from collections.abc import Mapping
from types import UnionType
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError

_KINDS = {
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "finite": "a finite number",
    "string": "text in quotes",
    "path": "a path in quotes",
    "tuple": "a list, such as [...]",
    "list": "a list, such as [...]",
    "dict": "a table of names and values",
    "model": "a section",
}
_RANGES = {
    "greater_than": "more than {gt}",
    "greater_than_equal": "at least {ge}",
    "less_than": "less than {lt}",
    "less_than_equal": "at most {le}",
    "string_too_long": "at most {max_length} characters long",
    "too_long": "at most {max_length} entries long",
    "literal_error": "{expected}",
}
_TOPIC = "a topic's name: up to 249 letters, digits, periods, underscores and hyphens"
_PATTERNS = {
    "brokers": "HOST:PORT, or several separated by commas, with no scheme or user",
    "topic": _TOPIC,
    "dead_letter_topic": _TOPIC,
    "reads_topic": _TOPIC,
    "extensions": "printable ASCII, under a name of letters only",
    "decoder": "module:function, such as my_feed:decode",
}


def describe(kind: type[BaseModel], error: ValidationError) -> str:
    """Name each wrong setting, and say what is wrong with it."""
    by_setting: dict[str, list[Mapping[str, Any]]] = {}
    for problem in error.errors():
        if problem["type"] == "too_short" and problem["input"]:
            continue  # its entries are wrong, which is reported
        by_setting.setdefault(_name(kind, problem["loc"]), []).append(problem)
    sentences = {name: _sentence(kind, name, problems) for name, problems in by_setting.items()}
    return "; ".join(f"{name}: {text}" if name else text for name, text in sentences.items())


def unknown_name(kind: type[BaseModel], name: str) -> str:
    """Say that there is no setting of this dotted name, and which one may be meant."""
    names = list(setting_names(kind))
    if name.count(".") == 0:
        names += [section for section in kind.model_fields if section not in names]
    last = name.lower().replace("-", "_").rpartition(".")[2]
    close = [known for known in names if known.rpartition(".")[2] == last]
    if not close:
        by_last = {known.rpartition(".")[2]: known for known in names}
        section = name.rpartition(".")[0] + "."
        by_last |= {n.removeprefix(section): n for n in names if n.startswith(section)}
        close = [by_last[match] for match in difflib.get_close_matches(last, by_last, 1)]
    advice = f"did you mean {' or '.join(close)}?" if close else "see docs/settings.md"
    return f"there is no such setting ({advice})"


def setting_names(kind: type[BaseModel]) -> list[str]:
    """The dotted name of every setting."""
    names = []
    for name, field in kind.model_fields.items():
        section = _as_section(field.annotation)
        names += [f"{name}.{inner}" for inner in setting_names(section)] if section else [name]
    return names


def _as_section(annotation: Any) -> type[BaseModel] | None:
    if get_origin(annotation) is UnionType:  # a section that may be left out
        return next(filter(None, map(_as_section, get_args(annotation))), None)
    is_class = isinstance(annotation, type) and not get_origin(annotation)
    return annotation if is_class and issubclass(annotation, BaseModel) else None


def _name(kind: type[BaseModel], location: tuple[int | str, ...]) -> str:
    """The setting at a location, and its key if it is a table. The rest names pydantic's steps."""
    annotation: Any = kind
    parts = []
    for part in map(str, location):
        if section := _as_section(annotation):
            field = section.model_fields.get(part)
            annotation = field and field.annotation
        elif get_origin(annotation) is dict:
            annotation = get_args(annotation)[1]
        else:
            break
        parts.append(part or '""')
    return ".".join(parts)


def _sentence(kind: type[BaseModel], name: str, problems: list[Mapping[str, Any]]) -> str:
    """Say what is wrong with one setting. If it may have several types, each has a problem."""
    for problem in problems:
        if problem["type"] == "value_error":
            return str(problem["ctx"]["error"])
        if problem["type"] == "missing":
            return "it is missing"
        if problem["type"] == "extra_forbidden":
            return unknown_name(kind, name)
        if problem["type"] in ("string_too_short", "too_short"):
            return f"{_subject(problem)}must not be empty"
    # If the value is a list, only what is wrong with its entries matters.
    problems = [problem for problem in problems if _subject(problem)] or problems
    expected = dict.fromkeys(map(_expected, problems))
    return f"{_subject(problems[0])}must be {' or '.join(expected)}"


def _subject(problem: Mapping[str, Any]) -> str:
    if "[key]" in problem["loc"]:
        return "the name "
    return "each entry " if any(isinstance(part, int) for part in problem["loc"]) else ""


def _expected(problem: Mapping[str, Any]) -> str:
    kind, context = problem["type"], problem.get("ctx", {})
    if kind in _RANGES:
        shown = {k: f"{v:,.15g}" if isinstance(v, int | float) else v for k, v in context.items()}
        return _RANGES[kind].format(**shown)
    if kind == "string_pattern_mismatch":
        known = (_PATTERNS[part] for part in problem["loc"] if part in _PATTERNS)
        return next(known, f"of the form {context['pattern']}")
    return _KINDS.get(kind.partition("_")[0]) or re.sub("^Input should be ", "", problem["msg"])
