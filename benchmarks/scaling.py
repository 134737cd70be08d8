"""One scorer against two on a backlog, and from their costs, where each part becomes the limit.

Each scorer is held to a core of its own, and is timed from the moment that it has loaded the
model. Kafka and Redis run wherever there is room, so with two cores they take from the scorers.
"""

import argparse
import contextlib
import os
import time

import redis

from benchmarks import corpora, rig
from stream_lda.demo.daemon import DaemonProcess
from stream_lda.store.connection import Database
from stream_lda.store.lease import Lease
from stream_lda.store.registry import Registry
from tests.servers import KafkaServer, RedisServer, wait_until


def replica(kafka, topic, server, n_topics, role, group):
    return DaemonProcess(
        kafka={"brokers": kafka.address, "topic": topic, "group": group},
        redis={"url": server.url},
        model={"n_topics": n_topics},
        daemon={"role": role},
    )


def learn(kafka, topic, n_topics):
    """The model of the backlog, and the wall and CPU seconds that the learner took over it."""
    with RedisServer() as server, replica(kafka, topic, server, n_topics, "learner", "none") as d:
        wait_until(lambda: d.metrics()["learner_active"], 300)
        began, used = time.monotonic(), rig.cpu_seconds(d)
        wait_until(lambda: d.get("/readyz")[0] == 200, 3600)
        wall, cpu = time.monotonic() - began, rig.cpu_seconds(d) - used
        with Database(server.url) as db:
            return Registry(db).load()[0], wall, cpu


def score(kafka, topic, ids, model, n_scorers):
    """For one article: the wall seconds, and the CPU seconds of the scorers, Redis and Kafka."""
    cores = sorted(os.sched_getaffinity(0))
    with RedisServer() as server, contextlib.ExitStack() as stack:
        scorers = []
        for number in range(n_scorers):
            scorer = replica(kafka, topic, server, model.n_topics, "scorer", f"of-{n_scorers}")
            scorer.program[:0] = ["taskset", "-c", str(cores[number % len(cores)])]
            scorers.append(stack.enter_context(scorer))
        wait_until(
            lambda: all(
                0 < s.metrics()["consumer_lag"] <= len(ids) / n_scorers + 4 for s in scorers
            )
        )
        db = stack.enter_context(Database(server.url))
        (lease := Lease(db)).acquire()
        Registry(db).commit(model, lease, None)
        wait_until(lambda: all(s.metrics()["model_version"] for s in scorers))

        def readings():
            published = sum(s.metrics()["articles_published_total"] for s in scorers)
            cpu = sum(map(rig.cpu_seconds, scorers)), *map(rig.cpu_seconds, (server, kafka))
            return published, time.monotonic(), *cpu

        client = stack.enter_context(redis.Redis.from_url(server.url))
        before = readings()
        rig.wait_for_vectors(scorers[0], client, ids)
        count, *seconds = (now - then for now, then in zip(readings(), before, strict=True))
        rig.check_vectors(client, ids, model.n_topics)
    return [spent / count for spent in seconds]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", default="allsides")
    parser.add_argument("--topics", type=int, default=100)
    parser.add_argument("--times", type=int, default=3, help="multiply the input")
    parser.add_argument("--quick", action="store_true", help="only the first 5,000 articles")
    options = parser.parse_args()
    articles = corpora.load(options.corpus)[: 5000 if options.quick else None]
    with KafkaServer() as kafka:
        topic, ids = rig.fill_topic(kafka, rig.multiply(articles, options.times))
        model, learner_wall, learner_cpu = learn(kafka, topic, options.topics)
        runs = {n: score(kafka, topic, ids, model, n) for n in (1, 2)}

    rows = [
        {
            "scorers": n,
            "articles/s": f"{1 / wall:,.0f}",
            "against one": f"{runs[1][0] / wall:.2f}x",
            **{
                f"{name} µs": f"{1e6 * s:.0f}"
                for name, s in zip(("scorer", "Redis", "Kafka"), cpu, strict=True)
            },
        }
        for n, (wall, *cpu) in runs.items()
    ]
    rig.show(
        f"{options.corpus}: {len(ids):,} articles, {options.topics} topics; CPU an article", rows
    )
    _, scorer_cpu, redis_cpu, kafka_cpu = runs[2]
    limits = {
        "the learner, as measured here": learner_wall / len(ids),
        "the learner, on one core": learner_cpu / len(ids),
        "Redis, whose one thread takes all of a prefix": redis_cpu,
        "Kafka, a core (it serves each record twice)": 2 * kafka_cpu,
    }
    rows = [
        {"limit": name, "articles/s": f"{1 / cost:,.0f}", "in scorers": f"{scorer_cpu / cost:.1f}"}
        for name, cost in limits.items()
    ]
    rig.show("Estimated from those costs, leaving out the network and the disks", rows)


if __name__ == "__main__":
    main()
