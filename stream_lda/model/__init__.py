"""Counts to topics. Nothing here talks to Kafka or Redis."""

from stream_lda.model.lda.estimator import OnlineLDA
from stream_lda.model.minibatch import Update
from stream_lda.model.position import StreamPosition
from stream_lda.model.quality import Heldout
from stream_lda.model.reporting.describe import Topic
from stream_lda.model.reporting.history import Convergence
from stream_lda.model.scoring import Scores
from stream_lda.model.topic_model import TopicModel

__all__ = [
    "Convergence",
    "Heldout",
    "OnlineLDA",
    "Scores",
    "StreamPosition",
    "Topic",
    "TopicModel",
    "Update",
]
