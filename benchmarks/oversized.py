"""Oversized input against the real daemon, under a 2 GiB cap: `python -m benchmarks.oversized`.

Each input waits in a new topic, followed by a real article in each partition, when a daemon with
default settings and a model of synthetic news starts. "Passed" is the time from its being ready
until those articles are scored, which takes reading all the input; the daemon's CPU time is given
too. Another real article is sent then, while the learner may still be at work, and "next" is the
time until that is scored.

The cap is enforced by this program: it reads the kernel's peak of the daemon's resident memory
(VmHWM, which misses no spike) twenty times a second, and kills the daemon when it is over. Linux.
"""

import argparse
import contextlib
import json
import sys
import time

import numpy as np
import redis
from kafka import KafkaAdminClient

from benchmarks import rig
from benchmarks.kafka_wire import Spaces, batch, produce
from stream_lda.demo.newswire import newswire
from stream_lda.demo.redis_servers import RedisServer
from stream_lda.model import TopicModel
from stream_lda.store.state_dir import StateDir

CAP_MEGABYTES = 2 * 2**30 / 1e6
NEXT_SECONDS = 10
N_TOPICS = 100
NEWS = newswire(2000)


def record(article_id, **fields):
    return article_id.encode(), json.dumps({"id": article_id, **fields}).encode()


def real(article_id, number=0):
    return record(article_id, title=NEWS[number]["title"], body=NEWS[number]["body"])


def junk_words(n, seed):
    letters = np.random.default_rng(seed).integers(ord("a"), ord("z") + 1, (n, 9), np.uint8)
    letters[:, -1] = ord(" ")
    return letters.tobytes().decode()


# Each input yields the records of one Kafka batch at a time.


def bomb(times):
    """One record of 950 MB of spaces, in a batch between two real articles."""
    yield [real("before"), *[(b"bomb", Spaces(950_000_000))] * times, real("after", 1)]


def padded(times):
    """3,000 articles padded to 900 KB."""
    for n in range(3000 * times):
        yield [record(f"padded-{n}", body=NEWS[n % len(NEWS)]["body"].ljust(900_000))]


def words(times):
    """2,000 articles of 25,000 distinct words."""
    for n in range(2000 * times):
        yield [record(f"words-{n}", body=junk_words(25_000, n))]


def tokens(times):
    """200 maps of 100,000 distinct tokens."""
    for n in range(200 * times):
        yield [record(f"tokens-{n}", tokens=dict.fromkeys(junk_words(100_000, n).split(), 1))]


def titles(times):
    """600 titles of 900 KB."""
    for n in range(600 * times):
        article = NEWS[n % len(NEWS)]
        title = f"{article['title']} " * (900_000 // (len(article["title"]) + 1))
        yield [record(f"title-{n}", title=title, body=article["body"])]


def fields(times):
    """One record, in the form that `produce` writes, with 4,100 pass-through fields."""
    many = {f"f{n}": "x" for n in range(4100 * times)}
    article = {"stream_lda": 1, "id": "fields", "body": NEWS[0]["body"], "fields": many}
    yield [(b"fields", json.dumps(article, separators=(",", ":")).encode())]


INPUTS = {make.__name__: make for make in (bomb, padded, words, tokens, titles, fields)}


@contextlib.contextmanager
def temporary_topic(kafka):
    topic = kafka.create_topic(rig.PARTITIONS)
    try:
        yield topic
    finally:
        with contextlib.closing(KafkaAdminClient(bootstrap_servers=kafka.address)) as admin:
            admin.delete_topics([topic])


def seconds_until(process, condition):
    """Wait for the condition, and enforce the cap meanwhile."""
    started = time.monotonic()
    while True:
        process.check()
        if rig.peak_megabytes(process) > CAP_MEGABYTES:
            process.kill()
            raise process.failure("was killed at the cap")
        if condition():
            return time.monotonic() - started
        time.sleep(0.05)


def caught_up(process):
    time.sleep(0.2)
    metrics = process.metrics()
    return metrics["learner_active"] and not metrics["consumer_lag"]


def measure(kafka, model, name, times):
    with contextlib.ExitStack() as stack:
        topic = stack.enter_context(temporary_topic(kafka))
        server = stack.enter_context(RedisServer())
        client = stack.enter_context(redis.Redis.from_url(server.url))

        def send(partition, records):
            produce(kafka.address, topic, partition % rig.PARTITIONS, batch(records, "zstd"))

        def have_vectors(*ids):
            return client.exists(*(f"lda:article:{one}" for one in ids)) == len(ids)

        n_records = 0
        for number, records in enumerate(INPUTS[name](times)):
            send(number, records)
            n_records += len(records)
        behind = [f"behind-{partition}" for partition in range(rig.PARTITIONS)]
        for partition, article_id in enumerate(behind):
            send(partition, [real(article_id, 2 + partition)])

        process = rig.daemon_on(kafka, topic, server, N_TOPICS)
        state = StateDir(process.directory / "state")
        state.save(model)
        state.unlock()
        stack.enter_context(process)
        seconds_until(process, lambda: process.get("/readyz")[0] == 200)
        starting_cpu = rig.cpu_seconds(process)
        passed = seconds_until(process, lambda: have_vectors(*behind))
        passing_cpu = rig.cpu_seconds(process) - starting_cpu
        send(0, [real("next", 10)])
        next_seconds = seconds_until(process, lambda: have_vectors("next"))
        seconds_until(process, lambda: caught_up(process))
        metrics = process.metrics()
        scored = round(metrics["articles_published_total"]) - len(behind) - 1
        rejected = round(metrics["articles_rejected_total"])
        return {
            "input": name,
            "times": times,
            "scored": scored,
            "rejected": rejected,
            "passed, s": round(passed, 1),
            "passed, CPU s": round(passing_cpu, 1),
            "next, s": round(next_seconds, 2),
            "all CPU, s": round(rig.cpu_seconds(process)),
            "peak, MB": round(rig.peak_megabytes(process)),
            "Redis, MB": round(client.info("memory")["used_memory"] / 1e6),
            "ok": scored + rejected == n_records and next_seconds <= NEXT_SECONDS,
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--input", nargs="+", choices=INPUTS, default=list(INPUTS))
    parser.add_argument("--times", nargs="+", type=int, default=[1, 10])
    parser.add_argument("--quick", action="store_true", help="only the single records, once")
    options = parser.parse_args()
    if options.quick:
        options.input, options.times = ["bomb", "fields"], [1]
    model = TopicModel(N_TOPICS).partial_fit(article["body"] for article in NEWS)
    rows = []
    with rig.apache_kafka() as kafka:
        for name in options.input:
            for times in options.times:
                rows.append(measure(kafka, model, name, times))
                print(rows[-1], file=sys.stderr, flush=True)
    rig.show("Oversized input under a cap of 2 GiB", rows)
    sys.exit(0 if all(row["ok"] for row in rows) else 1)


if __name__ == "__main__":
    main()
