"""What is learned, and how fast."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from stream_lda.settings.section import Section

MAX_CELLS = 250_000_000  # topics times words: a gigabyte
Prior = Annotated[float, Field(gt=0, le=1e6)] | Literal["auto"]
Name = Annotated[str, Field(min_length=1, max_length=100)]
Seeds = Annotated[tuple[Name, ...], Field(min_length=1, max_length=1000)]


class ModelSettings(Section):
    n_topics: int = Field(100, ge=2, le=2000)
    """The number of topics, and the length of every vector."""
    inference: Literal["collapsed", "variational"] = "collapsed"
    """The learning algorithm. `collapsed` is stochastic CVB0. `variational` is scikit-learn's
    online variational Bayes, which is slower, learns worse topics, and does not support seeds."""
    max_words: int = Field(100_000, ge=100, le=2_000_000)
    """The size of the vocabulary. When it is full, new words evict the least used ones."""
    batch_size: int = Field(2048, ge=1, le=100_000)
    """The number of articles in a full minibatch."""
    max_wait_seconds: PositiveFloat = 600.0
    """How long the learner waits for a minibatch to fill. Scoring does not wait."""
    total_samples: float = Field(1e6, ge=1)
    """The corpus size that `partial_fit` assumes. The variational update scales each minibatch up
    to it. In the collapsed update it only sets the relative weight of a numeric
    `topic_word_prior`."""
    doc_topic_prior: Prior = "auto"
    """Alpha: higher spreads an article over more topics."""
    topic_word_prior: Prior = "auto"
    """Eta: higher spreads a topic over more words."""
    learning_decay: float = Field(0.8, gt=0.5, le=1.0)
    """Kappa: how fast the step size decays while the model is new."""
    learning_offset: float = Field(5.0, ge=1.0)
    """Tau: higher makes the first steps smaller."""
    seeds: dict[Name, Seeds] = Field({})
    """Seeded topics, as a table of topic names and lists of seed words."""
    seed_confidence: float = Field(0.5, ge=0.0, le=1.0)
    """From 0 to 1. A seeded topic keeps 0.3 times this much probability on its seed words."""
    random_state: int = Field(0, ge=0, lt=2**32)
    """The seed of the model's random number generator."""

    @model_validator(mode="after")
    def _fits(self) -> Self:
        most = MAX_CELLS if self.inference == "collapsed" else MAX_CELLS // 2  # float64
        if self.n_topics * self.max_words > most:
            raise ValueError(f"n_topics times max_words must be at most {most:,}")
        if self.seeds and self.inference == "variational":
            raise ValueError(
                "scikit-learn's update cannot hold a topic to seed words: remove seeds, or use "
                'inference = "collapsed"'
            )
        if len(self.seeds) > self.n_topics:
            raise ValueError(f"{len(self.seeds)} seeded topics do not fit in {self.n_topics}")
        return self
