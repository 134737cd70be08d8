"""Brings the state in an older snapshot up to today's format, one format at a time."""

from typing import Any

import numpy as np

from stream_lda.model.storage.state import State, StateReader, nested

_FORMAT_1_NAMES = {
    "estimator": {
        "learner.n_words": "n_words",
        "learner.stepped": "n_samples_seen",
        "learner.started_on": "n_clustered",
        "learner.settled": "start_is_final",
        "learner.concentration": "alpha_sum",
        "weights": "weights",
        "scale": "scale",
        "totals": "totals",
        "frequency": "frequency",
        "shares": "mean_vector",
        "pace": "recent_words",
        "presence": "recent_articles",
        "early_indptr": "first_articles.indptr",
        "early_words": "first_articles.words",
        "early_values": "first_articles.values",
    },
    "intake": {
        "word_keys": "vocabulary.keys",
        "words": "vocabulary.words",
        "learner.tallied": "statistics.n_articles",
        "learner.memory": "statistics.horizon",
        "usage": "statistics.moments",
        "learner.learned": "duplicates.n_articles",
        "signatures": "duplicates.signatures",
        "id_keys": "duplicates.ids",
        "band_keys": "duplicates.bands",
        "learner.time": "recent.time",
        "learner.volume": "recent.volume",
        "recent_indptr": "recent.articles.indptr",
        "recent_words": "recent.articles.words",
        "recent_values": "recent.articles.values",
    },
    "slots": {
        "learner.names": "names",
        "since": "since_versions",
        "since_times": "since_times",
        "learner.unreviewed": "unreviewed",
        "learner.seeded": "seeding.slots",
        "learner.planted": "seeding.started_from",
        "learner.allowance": "replacement.budget",
        "learner.marked": "replacement.sampled_at",
        "earlier_frequency": "replacement.past_frequencies",
        "young_until": "replacement.young_until",
    },
    "history": {
        "progress": "progress",
        "timeline": "timeline",
        "moments": "moments",
        "heldout_sums": "heldout_sums",
    },
}


def _from_format_1(old: State) -> State:
    """Format 2 names each value by its part, and adds the few below."""
    reader = StateReader(old)
    old = old | nested("learner", reader.value("learner", dict[str, Any]))
    kept = "model_id", "version", "position", "settings", "text", "tokenizer"
    state = {name: old.get(name) for name in kept}
    for part, names in _FORMAT_1_NAMES.items():
        state |= nested(part, {new: old.get(name) for name, new in names.items()})
    n_topics = len(reader.array("scale", float, (None,)))
    return state | {
        "estimator.n_batch_iter": 1,
        "estimator.forgetting_rate": 0.0,
        "estimator.random_keys": np.random.RandomState(0).get_state()[1],
        "estimator.random_rest": [624, 0, 0.0],
        "history.topic_change.words": np.empty(0, np.int64),
        "history.topic_change.movement": np.empty((0, n_topics), np.float32),
        "history.topic_change.filled": 0.0,
    }


def _from_format_2(old: State) -> State:
    """Format 3 keeps recent articles by column and in half precision, and adds the values below."""
    reader = StateReader(old).part("intake")
    keys = reader.array("vocabulary.keys", np.uint64, (None,))
    by_key = reader.array("recent.articles.words", np.uint64, (None,))
    values = reader.array("recent.articles.values", np.float32, by_key.shape)
    order = np.append(np.argsort(keys), 0)
    columns = order[np.searchsorted(keys[order[:-1]], by_key) if len(keys) else []]
    reader.require(len(columns) == len(by_key), "recent.articles")
    values = np.minimum(values, 1000) * (keys[columns] == by_key)  # an evicted word counts for 0
    n_ids = len(reader.array("duplicates.ids", np.uint64, (None,)))
    return old | {
        "intake.recent.articles.words": columns.astype(np.int32),
        "intake.recent.articles.values": values.astype(np.float16),
        "intake.statistics.shares": reader.array("statistics.moments", np.float32, (None, 3))[:, 0],
        "intake.recent.n_added": old.get("intake.duplicates.n_articles"),
        "intake.recent.first_article_of_column": np.zeros(len(keys), np.int64),
        "intake.recent.latest_times": np.empty(0),
        "intake.duplicates.lengths": np.full(n_ids, 0xFFFF, np.uint16),  # no edit is longer
        "slots.defining_words": {},
        "slots.hidden": [],
        "slots.meanings.records": np.empty((0, 0), np.int32),
        "slots.meanings.days": np.empty(0),
        "slots.meanings.checked_on": 0.0,
        "relearning.unspent": 0,
        "relearning.rebalanced_at": 0,
        "relearning.place": 0.0,
        "phrases.n_learned": 0,
        "boilerplate.n_learned": 0,
        "editors": {},
    }


_MIGRATIONS = [_from_format_1, _from_format_2]


def migrated(state: State, format_number: int) -> State:
    for migrate in _MIGRATIONS[format_number - 1 :]:
        state = migrate(state)
    return state
