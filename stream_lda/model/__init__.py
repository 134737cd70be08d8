"""Counts to topics. Nothing here talks to Kafka or Redis."""

from stream_lda.model.describe import Topic
from stream_lda.model.estimator import OnlineLDA
from stream_lda.model.history import Convergence
from stream_lda.model.learner import Update
from stream_lda.model.quality import Heldout
from stream_lda.model.topic_model import Scores, TopicModel

__all__ = ["Convergence", "Heldout", "OnlineLDA", "Scores", "Topic", "TopicModel", "Update"]
