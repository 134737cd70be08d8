"""Libraries that only some formats need."""

from importlib import import_module
from typing import Any

from stream_lda.errors import SettingsError


def require(module: str, extra: str, purpose: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise SettingsError(
            f"{purpose} needs an extra: pip install 'stream-lda[{extra}]' ({error})"
        ) from None
