"""The snapshot bytes that Redis receives in an hour of a fast feed, and what fewer snapshots cost.

A model that knows the corpus learns an hour of splices of it, in the corpus's order, on a clock
that is moved by hand. The daemon's own code decides when to save it, and Redis counts the bytes.
Before each minibatch is learned, the snapshot that scorers then have is judged on a part of it.
"""

import argparse
import contextlib
import math
import tempfile
import time
from itertools import batched, islice
from pathlib import Path
from statistics import geometric_mean

import redis

from benchmarks import corpora, rig
from stream_lda.demo.redis_servers import RedisServer
from stream_lda.model import TopicModel
from stream_lda.monitor.metrics import Metrics, value
from stream_lda.settings import Settings
from stream_lda.store.connection import Database
from stream_lda.store.lease import Lease
from stream_lda.store.registry import Registry
from stream_lda.store.state_dir import StateDir
from stream_lda.stream.shared_model import SharedModel
from stream_lda.stream.snapshots import SnapshotWriter
from tests.stream.test_stepping import ManualClock

JUDGED_ARTICLES = 128  # of each minibatch


class Deployment(contextlib.ExitStack):
    """A Redis and a state directory, to which a model is saved under one `snapshot_seconds`."""

    def __init__(self, seconds, model, clock):
        super().__init__()
        url = self.enter_context(RedisServer()).url
        directory = StateDir(Path(self.enter_context(tempfile.TemporaryDirectory())))
        settings = Settings(daemon={"snapshot_seconds": seconds})
        db, self.metrics = Database(url, "lda"), Metrics(())
        lease = Lease(db, seconds=86_400)
        lease.acquire()
        self.shared = SharedModel(settings, Registry(db), self.metrics, clock)
        self.writer = SnapshotWriter(
            settings, db, directory, lease, self.shared, self.metrics, clock
        )
        self.writer.commit(model)
        self.client = redis.Redis.from_url(url)
        self.client.config_resetstat()
        self.seconds, self.cpu_seconds, self.perplexities = seconds, 0.0, []

    def save_if_due(self, model):
        began = time.process_time()
        if self.writer.due(model):
            self.writer.commit(model)
        self.cpu_seconds += time.process_time() - began

    def row(self):
        return {
            "snapshot_seconds": f"{self.seconds:g}",
            "snapshots": f"{value(self.metrics.snapshots) - 1:.0f}",
            "MB to Redis": f"{self.client.info()['total_net_input_bytes'] / 1e6:,.0f}",
            "CPU s": f"{self.cpu_seconds:.1f}",
            "scorers' perplexity": f"{geometric_mean(self.perplexities):,.0f}",
        }


def learn(model, articles, clock):
    bags = model.tokenizer.bags([f"{a['title']}\n{a['body']}" for a in articles])
    ids, times = [article["id"] for article in articles], [clock.time()] * len(articles)
    return model.learn(bags, ids, times, relearn=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--corpus", default="allsides")
    add("--rate", type=int, default=100, help="articles a second")
    add(
        "--snapshot-seconds",
        nargs="+",
        type=float,
        default=[30, Settings().daemon.snapshot_seconds],
    )
    add("--quick", action="store_true", help="a small first model, and two minutes of the feed")
    options = parser.parse_args()
    archive = corpora.load(options.corpus)[: 2000 if options.quick else None]
    seconds = 120 if options.quick else 3600
    wanted, known = seconds * options.rate, {article["id"] for article in archive}
    spliced = rig.multiply(archive, 1 + math.ceil(wanted / len(archive)))
    feed = islice((article for article in spliced if article["id"] not in known), wanted)

    model, clock, replaced = TopicModel(), ManualClock(), 0
    for articles in batched(archive, model.settings.batch_size):
        learn(model, articles, clock)
    with contextlib.ExitStack() as stack:
        deployments = [
            stack.enter_context(Deployment(interval, model, clock))
            for interval in options.snapshot_seconds
        ]
        for articles in batched(feed, model.settings.batch_size):
            judged = articles[:: math.ceil(len(articles) / JUDGED_ARTICLES)]
            bags = model.tokenizer.bags([article["body"] for article in judged])
            for deployment in deployments:
                deployment.perplexities.append(deployment.shared.model.heldout(bags).perplexity)
            for _ in range(len(articles)):
                clock.sleep(1 / options.rate)
                for deployment in deployments:
                    deployment.save_if_due(model)
            replaced += len(learn(model, articles, clock).replaced)
        title = f"{options.corpus}, {seconds} s at {options.rate} articles a second"
        rig.show(f"{title}, {replaced} topics replaced", [one.row() for one in deployments])


if __name__ == "__main__":
    main()
