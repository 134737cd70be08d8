"""The speed and size of the client, the publisher and `serve`'s recorder, on synthetic articles.

judge_readers.py measures how good the recommendations are.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
import timeit
from functools import partial
from itertools import batched

import numpy as np
import psutil
import redis

from stream_lda.articles import Article
from stream_lda.articles.reads import parse_read
from stream_lda.client import TopicStore
from stream_lda.demo.newswire import newswire
from stream_lda.demo.redis_servers import RedisServer
from stream_lda.model import Scores, TopicModel
from stream_lda.model.terms import WEIGHT_STEPS, Terms
from stream_lda.operations.serve.metrics import ServeMetrics
from stream_lda.operations.serve.recorder import Logged, Recorder
from stream_lda.settings import RedisSettings
from stream_lda.store.connection import Database
from stream_lda.store.lease import Lease
from stream_lda.store.publisher import Publisher
from stream_lda.store.registry import Registry
from stream_lda.store.scored import ArticleSummary, ScoredBatch

FRESH = 20_000
N_TOPICS = 100
DAY = 86400


class Site:
    """A model shared under a prefix of its own."""

    def __init__(self, url, prefix, model):
        self.model = model
        self.db = Database(url, prefix, timeout=60)
        lease = Lease(self.db, seconds=600)
        lease.acquire()
        Registry(self.db).commit(model, lease, None)
        self.publisher = Publisher(self.db, RedisSettings())
        self.store = TopicStore(self.db)


def synthetic_batch(random, first, n):
    """An article has one of 2,000 subjects, which gives it a main topic and eight terms."""
    subjects = random.integers(2000, size=n)
    articles = [
        Article(f"a{first + i}", f"A headline of the usual length {i}", "word " * 160, time.time(),
                fields={"section": f"s{subject % 20}", "url": f"https://example.com/{first + i}"})
        for i, subject in enumerate(subjects)
    ]  # fmt: skip
    vectors = 0.6 * random.dirichlet(np.full(N_TOPICS, 0.03), n)
    vectors[np.arange(n), subjects % N_TOPICS] += 0.4
    words = np.exp(random.uniform(np.log(100), np.log(100_000), (n, 48))).astype(np.uint32)  # Zipf
    words[:, :8] = 100_000 + 8 * subjects[:, None] + np.arange(8)
    weights = np.r_[np.full(8, 2.0), np.ones(40)]
    weights = np.tile(WEIGHT_STEPS * weights / np.linalg.norm(weights), (n, 1)).astype(np.uint16)
    scores = Scores(
        vectors.astype(np.float32),
        np.full(n, 80),
        np.full(n, 0.95),
        Terms(words * np.uint32(2654435761), weights),
        ["[]"] * n,
        np.ones(n, bool),
    )
    prints = (
        random.integers(0, 256, (n, 128), np.uint8),
        random.integers(1, 2**63, (n, 12), np.uint64),
    )
    places = [(0, first + i, first + i) for i in range(n)]
    return ScoredBatch(list(map(ArticleSummary.of, articles)), scores, prints, places)


def read_records(random, site, n_readers):
    """30 reads for each reader: half in three topics, and half of the popular articles."""
    topics = [[article.id for article in site.store.latest(k, 100)] for k in range(N_TOPICS)]
    for reader in range(n_readers):
        own = [random.choice(topics[k]) for k in random.choice(random.choice(N_TOPICS, 3), 15)]
        popular = [f"a{int(FRESH ** random.random())}" for _ in range(15)]
        for article in own + popular:
            yield json.dumps({"reader": f"r{reader}", "article": article}).encode()


def copy_readers(site, client, originals, n):
    """Copy profiles under new ids; recording the reads of a million would take an hour."""
    keys, stamp = site.db.keys, int(time.time() - DAY) * 10**6
    stored = [client.mget(keys.reader(f"r{i}"), keys.taste(f"r{i}")) for i in range(originals)]
    for some in batched(range(originals, n), 500):
        names = [name for i in some for name in (keys.reader(f"r{i}"), keys.taste(f"r{i}"))]
        values = [value for i in some for value in stored[i % originals]]
        client.mset(dict(zip(names, values, strict=True)))
        client.zadd(keys.readers, {f"r{i}": stamp + i for i in some})


def seconds(client, action, items):
    """For each item, the action's CPU time in this process and in Redis, and its wall time."""

    def clocks():
        info = client.info("cpu")
        return np.array([time.process_time(), info["used_cpu_user"] + info["used_cpu_sys"]])

    spent = []
    for item in items:
        start = clocks()
        began = time.perf_counter()
        action(item)
        wall = time.perf_counter() - began
        spent.append([*(clocks() - start), wall])
    return np.array(spent)


def write_plainly(client, batch):
    """A hash, an expiry, an index entry and an event; no order of edits, and no duplicates."""
    pipeline = client.pipeline(transaction=False)
    for article, vector in zip(batch.articles, batch.scores.vectors, strict=True):
        key, topic = f"plain:article:{article.id}", int(vector.argmax())
        pipeline.hset(key, mapping={"vector": vector.tobytes(), "title": article.title})
        pipeline.expire(key, 35 * DAY)
        pipeline.zadd(f"plain:topic:{topic}", {article.id: article.published_at})
        pipeline.xadd("plain:events", {"id": article.id, "topic": topic}, maxlen=100_000)
    pipeline.execute()


def speed(url, n_readers):
    """Rows of what was measured, and the result. Times are by the clock unless they say CPU."""
    random, client = np.random.default_rng(0), redis.Redis.from_url(url)
    model = TopicModel(n_topics=N_TOPICS).partial_fit([a["body"] for a in newswire(n=1000)])
    site = Site(url, "speed", model)
    store, writer = site.store, TopicStore(url, "speed")

    def each(what, action, items, per_item=1):
        here, there, wall = seconds(client, action, items).mean(0) / per_item
        return what, f"{duration(wall)}; CPU {duration(here)} here, {duration(there)} in Redis"

    def spread(what, action, items):
        median, worst = np.percentile(seconds(client, action, items)[:, 2], [50, 99])
        return what, f"{duration(median)}; {duration(worst)} at the 99th percentile"

    batches = [synthetic_batch(random, first, 2000) for first in range(0, FRESH, 2000)]
    yield each("publish an article", partial(site.publisher.publish, model), batches, 2000)
    yield each("the same, plainly", partial(write_plainly, client), batches[:2], 2000)

    client.slowlog_reset()
    client.config_set("slowlog-log-slower-than", 1000)
    client.config_set("slowlog-max-len", 100_000)
    originals = 3000
    values = list(read_records(random, site, originals))
    random.shuffle(values)
    recorder = Recorder(writer, time.time, ServeMetrics(), time)

    def record(some):
        recorder.record(writer.model(), [Logged(parse_read(v), time.time()) for v in some])

    yield each("a read in `serve`, without Kafka", record, list(batched(values, 1000)), 1000)
    readers = [f"r{i}" for i in range(1000)]
    yield each("record_read", lambda reader: writer.record_read(reader, "a19999"), readers)
    yield each(f"recommend over {FRESH:,}, first call", store.recommend, readers[:1])
    yield spread("recommend", store.recommend, readers)
    yield spread("recommend, where", partial(store.recommend, where={"section": "s1"}), readers)
    yield spread("similar", store.similar, [f"a{i}" for i in range(300)])

    before = client.info("memory")["used_memory"]
    copy_readers(site, client, originals, n_readers)
    added = client.info("memory")["used_memory"] - before
    yield "a reader in Redis", f"{added / (n_readers - originals):,.0f} bytes"
    before = psutil.Process().memory_info().rss
    yield each(f"audience over {n_readers:,}, first call", store.audience, ["a0"])
    added = psutil.Process().memory_info().rss - before
    yield "a reader in the process", f"{added / n_readers:,.0f} bytes"
    yield spread("audience", store.audience, [f"a{i}" for i in range(10_000, 10_020)])
    sizes = []
    yield spread(
        "push_audience",
        lambda article: sizes.append(len(store.push_audience(article))),
        [f"a{i}" for i in range(10_000, 10_100)],
    )
    yield "its readers", f"{np.median(sizes):,.0f}; at most {max(sizes):,}"
    slow = [e["duration"] for e in client.slowlog_get(100_000) if b"EVAL" in e["command"][:4]]
    yield "the longest script, by the clock", duration(max(slow, default=1000) / 1e6)

    def python(code):
        def run():
            return subprocess.run([sys.executable, "-c", code], check=True)

        return statistics.median(timeit.repeat(run, number=1, repeat=5))

    bare = python("pass")
    yield "import, by the clock", duration(python("import stream_lda.client") - bare)
    yield "import numpy and redis", duration(python("import numpy, redis") - bare)


def duration(seconds):
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.1f} {unit}"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--quick", action="store_true", help="50,000 readers, not a million")
    n_readers = 50_000 if parser.parse_args().quick else 1_000_000
    with RedisServer() as server:
        for what, result in speed(server.url, n_readers):
            print(f"{what:40} {result}", flush=True)


if __name__ == "__main__":
    main()
