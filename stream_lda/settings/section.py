"""The base of every section of the settings."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, SecretStr, ValidationError

from stream_lda.errors import SettingsError
from stream_lda.settings.messages import describe


class Section(BaseModel):
    """Immutable, and strict about misspelt names. A field's docstring is its documentation."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        use_attribute_docstrings=True,
        hide_input_in_errors=True,
        allow_inf_nan=False,
    )


def read_secret(value: SecretStr | None, file: Path | None, name: str) -> str | None:
    """A secret that is given as a setting, or else in a file."""
    if value or not file:
        return value.get_secret_value() if value else None
    try:
        return file.read_text("utf-8-sig").rstrip("\r\n")
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise SettingsError(f"cannot read the {name} in {file}: {cause}") from None


def validated[Model: BaseModel](kind: type[Model], values: dict[str, Any]) -> Model:
    """The error names each wrong setting but shows no value, as that may be a secret."""
    try:
        return kind(**values)
    except ValidationError as error:
        raise SettingsError(f"invalid settings: {describe(kind, error)}") from None
