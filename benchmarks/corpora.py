"""The real corpora, from the folder that STREAM_LDA_CORPORA names."""

import gzip
import json
import os
from pathlib import Path


def path(name):
    """A corpus is NAME.jsonl.gz, or a folder NAME of such files."""
    if "STREAM_LDA_CORPORA" not in os.environ:
        raise SystemExit("Set STREAM_LDA_CORPORA to the folder of corpora; see docs/benchmarks.md.")
    root = Path(os.environ["STREAM_LDA_CORPORA"])
    return root / name if (root / name).is_dir() else root / f"{name}.jsonl.gz"


def files(name):
    found = path(name)
    return sorted(found.glob("*.jsonl.gz")) if found.is_dir() else [found]


def load(name):
    articles = []
    for file in files(name):
        with gzip.open(file) as lines:
            articles.extend(map(json.loads, lines))
    return articles


def texts(name):
    return [f"{article['title']}\n{article['body']}" for article in load(name)]
