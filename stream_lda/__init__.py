"""Online topic modelling for newsrooms: articles from Kafka, topic vectors to Redis."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stream_lda.model import OnlineLDA, TopicModel

__all__ = ["OnlineLDA", "TopicModel"]


def __getattr__(name: str) -> Any:
    # On demand, so that the client and `--help` load neither spaCy, numba nor scikit-learn.
    if name in __all__:
        return getattr(import_module("stream_lda.model"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
