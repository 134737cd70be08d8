#!/usr/bin/env python3
"""Score the recommender through the real daemon and client, beside plain TF-IDF.

    judge_readers.py --brokers HOST:PORT cold|warm
    judge_readers.py --brokers HOST:PORT pushes CORPUS

Give it a Kafka that you started. It makes its own topic, and its own `redis-server`.

`cold` and `warm` use real readers, from $STREAM_LDA_CORPORA/readers. `cold` hides every read of a
fifth of the articles and ranks only those, as for news that nobody has read yet. `warm` hides a
fifth of the reads and ranks everything. The figure is recall at 20, over 1,000 readers.

`pushes` replays the last 8,000 articles of a dated CORPUS, a day at a time, to 60 simulated
readers. Each has one broad interest (a label) and two narrow ones (names), and reads some
articles about them. It asks for at most three pushes a day.

per_day         pushes for a reader in a day, as a mean; most_in_a_day is the worst case.
precision       the share of pushes that are about one of the reader's interests.
narrow_reached  the share of narrow interests in the news that got at least one push.

There `tfidf` scores an article by the reader's three nearest reads, and with hindsight sends
each reader the best, as many as the product did.
"""

import argparse
import contextlib
import csv
import gzip
import json
import os
import re
import socket
import subprocess
import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Callable
from itertools import groupby
from pathlib import Path
from typing import Any, Self

import numpy as np
import redis
import scipy.sparse as sp
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer

from stream_lda.client import TopicStore

Article = dict[str, Any]
READERS = Path(os.environ.get("STREAM_LDA_CORPORA", "corpora")) / "readers"
PER_DAY = 3
SETTINGS = """
[feed]
fields = { section = "section" }
[model]
max_wait_seconds = 0.5
[redis]
new_within_seconds = 1e10  # an archive counts as news
"""


def load(path: Path) -> list[Article]:
    files = sorted(path.glob("*.jsonl.gz")) if path.is_dir() else [path]
    return [json.loads(line) for file in files for line in gzip.open(file)]


def until(condition: Callable[[], Any], what: str) -> None:
    deadline = time.monotonic() + 300
    while time.monotonic() < deadline:
        with contextlib.suppress(redis.ConnectionError):
            if condition():
                return
        time.sleep(0.05)
    raise TimeoutError(f"waited for {what}")


class Site(contextlib.ExitStack):
    """A topic, a Redis and the daemon, which starts with the first articles."""

    def __init__(self, brokers: str) -> None:
        super().__init__()
        self.brokers = brokers

    def __enter__(self) -> Self:
        super().__enter__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        (self.folder / "settings.toml").write_text(SETTINGS)
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = str(probe.getsockname()[1])
        self._start("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "")
        url, topic = f"redis://127.0.0.1:{port}", f"judge-{uuid.uuid4().hex}"
        self.redis, self.running = redis.Redis.from_url(url), False
        until(self.redis.ping, "Redis")
        self.store = TopicStore(url, max_fresh=100_000)
        self.flags = ["--config", "settings.toml", "--brokers", self.brokers]
        self.flags += ["--kafka-topic", topic, "--group", topic, "--redis-url", url]
        return self

    def _start(self, *command: str) -> None:
        log = self.enter_context((self.folder / "log").open("a"))
        process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)
        self.callback(process.wait)
        self.callback(process.kill)

    def publish(self, articles: list[Article]) -> None:
        lines = "".join(json.dumps(article) + "\n" for article in articles)
        (self.folder / "articles.jsonl").write_text(lines)
        create = [] if self.running else ["--create-topic", "1"]
        produce = ["stream-lda", "produce", "articles.jsonl", *self.flags, *create]
        subprocess.run(produce, cwd=self.folder, check=True, capture_output=True)
        if not self.running:
            self._start("stream-lda", "run", *self.flags, "--http", "127.0.0.1:0")
            self.running = True
        until(lambda: self.redis.exists(f"lda:article:{articles[-1]['id']}"), "the vectors")


def libraries(site: Site, cold: bool) -> dict[str, float]:
    articles, random = load(READERS / "citeulike.jsonl.gz"), np.random.default_rng(0)
    with gzip.open(READERS / "citeulike_reads.csv.gz", "rt") as file:
        reads = np.array([(int(r["reader"]), int(r["article"])) for r in csv.DictReader(file)])
    random.shuffle(reads)
    unread = random.random(len(articles)) < 0.2
    hide = unread[reads[:, 1]] if cold else random.random(len(reads)) < 0.2
    shape = reads[:, 0].max() + 1, len(articles)
    known, hidden = (
        sp.csr_matrix((np.ones(len(part)), tuple(part.T)), shape)
        for part in (reads[~hide], reads[hide])
    )
    both = np.flatnonzero((known.getnnz(1) > 0) & (hidden.getnnz(1) > 0))
    candidates = np.flatnonzero(unread) if cold else np.arange(len(articles))
    options = {"among": [str(article) for article in candidates]} if cold else {}

    site.publish([articles[i] for i in random.permutation(len(articles))])
    for reader, article in reads[~hide]:
        site.store.record_read(str(reader), str(article))
    counts = DictVectorizer().fit_transform(article["tokens"] for article in articles)
    words = TfidfTransformer(sublinear_tf=True).fit_transform(counts)
    pool, recalls = words[candidates], []
    for reader in random.choice(both, 1000, replace=False):
        ours = [int(i) for i, _ in site.store.recommend(str(reader), n=20, **options)]
        cosines = pool @ (known[reader] @ words).toarray().ravel()
        cosines[np.isin(candidates, known[reader].indices)] = -1
        theirs = candidates[np.argsort(-cosines)[:20]]
        recalls.append([np.isin(hidden[reader].indices, top).mean() for top in (ours, theirs)])
    means = np.mean(recalls, axis=0).round(3).tolist()
    return dict(zip(("stream_lda", "tfidf"), means, strict=True))


def interests(articles: list[Article], texts: list[str]) -> tuple[list[np.ndarray], ...]:
    """Which articles are about each label, and about each name that a few articles repeat."""
    labels = np.array([(article["labels"] or [""])[0] for article in articles])
    broad = [labels == label for label, n in Counter(labels).items() if label and 60 <= n <= 600]
    lower = Counter(word for text in texts for word in set(re.findall(r"\b[a-z]{4,}\b", text)))
    about: dict[str, list[int]] = {}
    for i, text in enumerate(texts):
        for name, n in Counter(re.findall(r"\b[A-Z][a-z]{3,}\b", text)).items():
            if n >= 3 and lower[name.lower()] < 3:
                about.setdefault(name, []).append(i)
    narrow = [rows for _, rows in sorted(about.items()) if 12 <= len(rows) <= 60]
    return broad, [np.isin(np.arange(len(texts)), rows) for rows in narrow]


def pushes(site: Site, corpus: Path, last: int = 8000, first: int = 2000) -> dict[str, Any]:
    articles = list({a["body"]: a for a in load(corpus) if a["published_at"]}.values())[-last:]
    texts = [f"{article['title']}\n{article['body']}" for article in articles]
    words = TfidfVectorizer(stop_words="english", sublinear_tf=True).fit_transform(texts)
    (broad, narrow), random = interests(articles, texts), np.random.default_rng(0)
    tastes = np.array([[*random.choice(broad, 1), *random.choice(narrow, 2)] for _ in range(60)])
    # A reader reads the first two articles of an interest, and a quarter of the rest.
    read = (tastes & ((tastes.cumsum(2) <= 2) | (random.random(tastes.shape) < 0.25))).any(1)
    sent, cosines = np.zeros_like(read), np.zeros(read.shape)
    known_narrow = np.zeros_like(tastes[:, 1:])  # articles of an interest the reader has shown

    rest = groupby(range(first, len(articles)), lambda i: articles[i]["published_at"][:10])
    days, most = [list(range(first)), *(list(rows) for _, rows in rest)], 0
    for rows in days:
        keep = "id", "title", "body", "published_at"
        site.publish([{key: articles[i][key] for key in keep} for i in rows])
        if start := rows[0]:
            for i in rows:
                for reader, *_ in site.store.push_audience(articles[i]["id"], per_day=PER_DAY):
                    sent[int(reader), i] = True
            most = max(most, int(sent[:, rows].sum(1).max()))
            today = (words[rows] @ words[:start].T).toarray()
            for reader, history in enumerate(read[:, :start]):
                cosines[reader, rows] = np.sort(today[:, history])[:, -3:].sum(1)
            shown = tastes[:, 1:, :start].sum(2, keepdims=True) >= 2
            known_narrow[:, :, rows] = tastes[:, 1:, rows] & shown
        for reader, i in np.argwhere(read[:, rows]):
            site.store.record_read(str(reader), articles[rows[i]]["id"])

    def measure(chosen: np.ndarray) -> dict[str, float]:
        reached = (known_narrow & chosen[:, None]).any(2).sum() / known_narrow.any(2).sum()
        precision = (chosen & tastes.any(1)).sum() / max(chosen.sum(), 1)
        return {"precision": round(float(precision), 3), "narrow_reached": round(float(reached), 3)}

    ranks = np.argsort(np.argsort(-cosines, axis=1), axis=1)
    return {
        "per_day": round(float(sent.sum(1).mean()) / (len(days) - 1), 2),
        "most_in_a_day": most,
        "stream_lda": measure(sent),
        "tfidf": measure(ranks < sent.sum(1, keepdims=True)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--brokers", required=True)
    parser.add_argument("mode", choices=["cold", "warm", "pushes"])
    parser.add_argument("corpus", type=Path, nargs="?")
    args = parser.parse_args()
    if args.mode == "pushes" and not args.corpus:
        parser.error("`pushes` needs a corpus")
    with Site(args.brokers) as site:
        result = pushes(site, args.corpus) if args.corpus else libraries(site, args.mode == "cold")
    print(json.dumps(result))


if __name__ == "__main__":
    main()
