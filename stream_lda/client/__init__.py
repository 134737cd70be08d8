"""What a recommender needs from Redis. Loads neither spaCy, numba nor scikit-learn."""

from stream_lda.client.events import Event, EventReader
from stream_lda.client.explanation import Explanation
from stream_lda.client.records import StoredArticle, StoredModel, StoredTopic
from stream_lda.client.stories import Story
from stream_lda.client.topic_store import TopicStore
from stream_lda.store.errors import (
    AccessDenied,
    ModelMismatch,
    ScriptError,
    Unavailable,
    WrongPrefix,
)

__all__ = [
    "AccessDenied",
    "Event",
    "EventReader",
    "Explanation",
    "ModelMismatch",
    "ScriptError",
    "StoredArticle",
    "StoredModel",
    "StoredTopic",
    "Story",
    "TopicStore",
    "Unavailable",
    "WrongPrefix",
]
