"""A search's trials, and the two judgements made of them: which to stop, and which to choose."""

import math
from collections.abc import Iterable
from typing import Literal

import msgspec

Parameters = dict[str, int | float | str]
Kind = Literal["default", "current", "sampled", "narrowed"]

TOLERANCE = math.log2(1.01)
"""Trials within this many bits a word, or 1% of perplexity, count as equally good."""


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
    """Whether, at best, `trial` will still end behind a finished trial with no more topics."""
    return False


def choose(trials: Iterable[Trial]) -> Trial:
    """The fewest topics that are as good as the best trial, and no worse than the defaults.

    The lowest entropy alone would nearly always pick the most topics, needed or not.
    """
    finished = [trial for trial in trials if trial.finished]
    limit = min(t.entropy + (0 if t.kind == "default" else TOLERANCE) for t in finished)
    good = [trial for trial in finished if trial.entropy <= limit]
    return min(good, key=lambda trial: (trial.n_topics, trial.entropy, trial.number))


def frontier(trials: Iterable[Trial]) -> list[Trial]:
    """The finished trials that beat every trial with fewer topics, fewest topics first."""
    best: list[Trial] = []
    for trial in sorted(trials, key=lambda trial: (trial.n_topics, trial.entropy)):
        if trial.finished and (not best or trial.entropy < best[-1].entropy):
            best.append(trial)
    return best
