"""A search's trials, and the two judgements made of them: which to stop, and which to choose."""

import math
from collections.abc import Iterable
from typing import Literal

import msgspec
import numpy as np

Parameters = dict[str, int | float | str]
Kind = Literal["default", "current", "sampled", "narrowed"]

DOUBLING_GAIN = 0.05  # twice the topics, and twice every vector, must take this off the perplexity
_BENEFIT_OF_DOUBT = 1.5  # how much faster than expected a trial may yet improve


class Trial(msgspec.Struct):
    number: int
    kind: Kind
    parameters: Parameters
    drawn: dict[str, int | float | bool] = {}  # what Optuna drew, for its TPE to learn from
    curve: list[tuple[int, float]] = []  # articles learned, and bits a held-out word after them
    coherence: float | None = None  # None if it was stopped early
    seconds: float = 0.0  # processor time spent learning

    @property
    def finished(self) -> bool:
        return self.coherence is not None

    @property
    def n_topics(self) -> int:
        return int(self.parameters["n_topics"])

    @property
    def entropy(self) -> float:
        return self.curve[-1][1]

    @property
    def perplexity(self) -> float:
        return math.pow(2, self.entropy)


def hopeless(trial: Trial, budget: int, others: Iterable[Trial]) -> bool:
    """Whether `trial` will end behind a finished trial with no more topics, even if all goes well.

    Ranking trials at a checkpoint would stop those with many topics or small first steps, which
    start slowly and end best. So a trial is credited with more than it would gain by keeping its
    own pace, and more than its rival gained from the same point.
    """
    rivals = [other for other in others if other.finished and other.n_topics <= trial.n_topics]
    if not rivals or len(trial.curve) < 2:
        return False
    rival = min(rivals, key=lambda other: other.entropy)
    (before, higher), (now, entropy) = trial.curve[-2:]
    own_gain = (higher - entropy) * math.log(budget / now) / math.log(now / before)
    articles, entropies = zip(*rival.curve, strict=True)
    rivals_gain = float(np.interp(math.log(now), np.log(articles), entropies)) - rival.entropy
    return entropy - _BENEFIT_OF_DOUBT * max(own_gain, rivals_gain, 0) > rival.entropy


def choose(trials: Iterable[Trial]) -> Trial:
    """Of the trials that are no worse than the defaults, the best once topics are paid for.

    The lowest entropy alone would nearly always pick the most topics, needed or not.
    """
    finished = [trial for trial in trials if trial.finished]
    limit = min((trial.entropy for trial in finished if trial.kind == "default"), default=math.inf)
    price = -math.log2(1 - DOUBLING_GAIN)
    return min(
        (trial for trial in finished if trial.entropy <= limit),
        key=lambda trial: (trial.entropy + price * math.log2(trial.n_topics), trial.number),
    )


def frontier(trials: Iterable[Trial]) -> list[Trial]:
    """The finished trials that beat every trial with fewer topics, fewest topics first."""
    best: list[Trial] = []
    for trial in sorted(trials, key=lambda trial: (trial.n_topics, trial.entropy)):
        if trial.finished and (not best or trial.entropy < best[-1].entropy):
            best.append(trial)
    return best
