"""The root of the settings, and how it is read."""

import codecs
import difflib
import os
import re
import tomllib
from pathlib import Path
from typing import Any, get_origin

import pydantic_settings
from pydantic_settings import BaseSettings, InitSettingsSource, SettingsConfigDict

from stream_lda.errors import SettingsError
from stream_lda.settings.daemon import DaemonSettings
from stream_lda.settings.feed import FeedSettings
from stream_lda.settings.kafka import KafkaSettings
from stream_lda.settings.messages import setting_names
from stream_lda.settings.model import ModelSettings
from stream_lda.settings.redis import RedisSettings
from stream_lda.settings.section import validated
from stream_lda.settings.serve import ServeSettings
from stream_lda.settings.text import TextSettings

_TOML_MISTAKES = [
    ("\0", "Save the file as UTF-8."),
    ("[“”„‘’«»]", "Replace the curly quotes on that line with straight ones."),
    ("[\xa0\u200b\u202f\u3000]", "That line has a no-break or other special space: retype it."),
    (r'"[^"]*\\', "Put a value with backslashes in single quotes."),
    (r"^\s*(\{\s*$|\{?\s*[\w.\"-]+\s*:)", "The file must be TOML: [section], then name = value."),
    (r"=\s*(True|False|TRUE|FALSE)\b", "Write true and false in lower case."),
    (r"=\s*\d+,\d", "Write a number with a decimal point, and without commas."),
    (r"^[^=]*=[\s\[]*[^\s\"'\[{][^\"']*$", 'Put text in quotes, as in language = "en".'),
]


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
    serve: ServeSettings = ServeSettings()


def load_settings(config: Path | None = None, **flags: dict[str, Any]) -> Settings:
    """Merge `flags` (by section), `STREAM_LDA_<SECTION>__<NAME>` and the file, in that order."""
    _refuse_misspelt_variables()
    stored = _read_toml(config) if config else {}

    class Layered(Settings):
        @classmethod
        def settings_customise_sources(cls, settings_cls: Any, *_: Any, **sources: Any) -> Any:
            file = InitSettingsSource(settings_cls, stored)
            return sources["init_settings"], sources["env_settings"], file

    try:
        return validated(Layered, flags)
    except pydantic_settings.SettingsError as error:
        section = re.search(r'field "(\w+)"', str(error))
        raise SettingsError(
            f"invalid settings: {_not_json(section[1] if section else '')}"
        ) from None


def _refuse_misspelt_variables() -> None:
    """Refuse an unknown section, or one underscore in place of two. pydantic ignores both.

    Other names may share the prefix: Kubernetes sets `STREAM_LDA_PORT` for a service of that name.
    """
    known = ["STREAM_LDA_" + name.replace(".", "__").upper() for name in setting_names(Settings)]
    for variable in map(str.upper, os.environ):
        section, delimiter, _ = variable.removeprefix("STREAM_LDA_").partition("__")
        if not variable.startswith("STREAM_LDA_") or section.lower() in Settings.model_fields:
            continue
        if delimiter or any(variable == name.replace("__", "_") for name in known):
            (meant,) = difflib.get_close_matches(variable, known, 1, cutoff=0)
            raise SettingsError(
                f"invalid settings: {variable}: there is no such setting (did you mean {meant}?)"
            )


def _not_json(section: str) -> str:
    """Name the environment's variable that could not be read. pydantic names only its section."""
    variables = []
    for name in filter(lambda name: name.startswith(section), setting_names(Settings)):
        kind, field = name.split(".")[:2]
        annotation = type(Settings.model_fields[kind].default).model_fields[field].annotation
        variable = f"STREAM_LDA_{kind}__{field}".upper()
        if get_origin(annotation) in (tuple, dict) and variable in map(str.upper, os.environ):
            variables.append(variable)
    named = " or ".join(variables) or f"STREAM_LDA_{section.upper()}"
    return f'{named} must be written as JSON: a list as ["a", "b"], a table as {{"a": "b"}}'


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        data = path.read_bytes()
        is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = data.decode("utf-16" if is_utf16 else "utf-8-sig")
        return tomllib.loads(re.sub("\r\n?", "\n", text))
    except OSError as error:
        cause = error.strerror
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        cause = f"line {line} is not UTF-8. Save the file as UTF-8."
    except RecursionError:
        cause = "its lists or tables are nested too deeply."
    except ValueError as error:
        cause = f"{error}. {_toml_advice(text, str(error))}".strip()
    raise SettingsError(f"cannot read the settings in {path}: {cause}")


def _toml_advice(text: str, error: str) -> str:
    """Name a common mistake on the line with the error, without showing what may be a secret."""
    number = re.search(r"at line (\d+)", error)
    lines = re.split("\r\n?|\n", text)
    line = lines[int(number[1]) - 1] if number else text.rstrip().rpartition("\n")[2]
    return next((advice for sign, advice in _TOML_MISTAKES if re.search(sign, line)), "")
