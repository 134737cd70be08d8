"""When a new subject gets a topic, and whose slot it takes."""

from collections.abc import Collection

import numpy as np

from stream_lda.model.collapsed import CollapsedLDA
from stream_lda.model.counts import Array, Counts
from stream_lda.model.inference import normalised
from stream_lda.model.knobs import K
from stream_lda.model.subjects import find_subjects

_COMPARED_WORDS = 2048  # topics are compared on the commonest words


def slot_costs(state: CollapsedLDA, protected: Collection[int]) -> Array:
    """Roughly the log likelihood an article would lose without each topic: little for one that is
    idle, or much like another."""
    table = state.table
    common = np.argsort(-table.frequency[: table.n_words], kind="stable")[:_COMPARED_WORDS]
    roots = np.sqrt(normalised(table.probabilities(common).T))
    overlap = np.einsum("ik,jk->ij", roots, roots)
    np.fill_diagonal(overlap, 0)
    words = np.maximum(state.shares * state.pace.sum(), state.pace)
    costs: Array = words * -2 * np.log(np.clip(overlap.max(axis=1), 0.3, 0.99))
    costs[list(protected)] = np.inf
    return costs


class Renewal:
    def __init__(self, n_topics: int) -> None:
        # Replacements are paid for by forgetting, so no volume of articles can turn the topics
        # over faster than the model's memory does.
        self.limit = max(2.0, n_topics * K.lim)
        self.allowance = self.limit

    def earn(self, step: float, n_topics: int) -> None:
        self.allowance = min(self.limit, self.allowance + K.earn * n_topics * step)

    def review(
        self, state: CollapsedLDA, recent: Counts, usual: Array, protected: Collection[int]
    ) -> list[int]:
        """Start topics for the new subjects of the recent articles. Returns their slots."""
        subjects = find_subjects(state, recent, usual) if self.allowance >= 1 else []
        least = K.mg * state.pace.sum()
        subjects = [
            subject
            for subject in subjects
            if subject.articles >= K.odocs and subject.home < K.home and subject.gain > max(least, K.pw * subject.counts.sum())
        ]
        if not subjects:
            return []
        costs, replaced = slot_costs(state, protected), []
        finite = costs[np.isfinite(costs)]
        dispensable = 0.5 * finite.mean() if len(finite) else 0
        for subject, slot in zip(subjects, np.argsort(costs, kind="stable").tolist(), strict=False):
            if K.dbg: print(state.seen, f"{subject.gain:.2f} {subject.articles:.0f} home={subject.home:.2f} pw={subject.gain/subject.counts.sum():.2f} cost {costs[slot]:.2f} {dispensable:.2f}", [K.vocab[w] for w in subject.words[np.argsort(-subject.counts)[:7]]])
            worthwhile = subject.gain > K.margin * costs[slot] and costs[slot] < dispensable
            if not worthwhile or self.allowance < 1:
                break
            f = state.table.frequency
            c = np.maximum(subject.counts - K.ex * subject.counts.sum() * f[subject.words] / f.sum(), 0)
            state.replace(slot, subject.words, c * K.bmass, subject.presence)
            self.allowance -= 1
            replaced.append(slot)
        return replaced
