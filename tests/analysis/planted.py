"""Synthetic articles drawn from a known number of topics."""

import json
from collections import Counter

import numpy as np


def planted(n_articles, n_topics, seed=0, n_words=1000, length=80, first_id=0):
    """Records with `tokens`, labelled by their largest topic. The topics ignore `first_id`."""
    topics = np.random.default_rng(seed).dirichlet(np.full(n_words, 0.03), n_topics)
    random = np.random.default_rng([seed, first_id])
    records = []
    for number, mix in enumerate(random.dirichlet(np.full(n_topics, 0.1), n_articles), first_id):
        words = Counter(random.choice(n_words, length, p=mix @ topics).tolist())
        tokens = {f"w{word}": count for word, count in words.items()}
        records.append({"id": f"a{number}", "tokens": tokens, "labels": [f"t{mix.argmax()}"]})
    return records


def write(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return str(path)
