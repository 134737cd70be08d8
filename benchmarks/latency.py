"""How quickly the daemon answers: produce to Redis under load, idle cost, restart and imports.

An article's latency runs from the producer's `send` to the time that Redis stamps on its
event, which is written with its vector. Redis counts whole milliseconds; they are rounded up.
The daemon has default settings, and learns and snapshots meanwhile.
"""

import argparse
import gc
import json
import math
import statistics
import subprocess
import sys
import time
from itertools import islice

import numpy as np
import redis
from confluent_kafka import Producer

from benchmarks import corpora, rig
from stream_lda.demo.redis_servers import RedisServer


def send_steadily(kafka, topic, articles, rate):
    """Returns when each article was handed to the producer, by id.

    The producer is librdkafka's, which leaves the most of this machine to the programs under test.
    """
    values = [json.dumps(article | {"published_at": None}).encode() for article in articles]
    sent = {}
    producer = Producer({"bootstrap.servers": kafka.address, "linger.ms": 0, "log_level": 3})
    producer.list_topics(topic, timeout=30)
    gc.freeze()  # or a collection here, over the whole corpus, would count as latency
    began = time.monotonic()
    for number, (article, value) in enumerate(zip(articles, values, strict=True)):
        time.sleep(max(0, began + number / rate - time.monotonic()))
        sent[article["id"]] = time.time()
        producer.produce(topic, value, article["id"].encode(), partition=number % rig.PARTITIONS)
        producer.poll(0)
    if unsent := producer.flush(30):
        raise RuntimeError(f"{unsent} articles did not reach Kafka")
    return sent


def under_load(kafka, topic, daemon, client, articles, rate):
    before = daemon.metrics()
    sent = send_steadily(kafka, topic, articles, rate)
    after = daemon.metrics()
    rig.wait_for_vectors(daemon, client, list(sent))
    waits = [
        int(entry.split(b"-")[0]) + 1 - 1000 * sent[event[b"id"].decode()]
        for entry, event in client.xrange("lda:events")
        if event.get(b"id", b"").decode() in sent
    ]
    seconds = max(sent.values()) - min(sent.values())
    risen = {name: after[name] - before.get(name, 0) for name in after}
    return {
        "articles/s": f"{len(sent) / seconds:,.0f}",
        "sent": f"{len(sent):,}",
        "with an event": f"{len(waits):,}",
        **{f"p{p} ms": f"{np.percentile(waits, p):.1f}" for p in (50, 90, 99, 99.9)},
        "max ms": f"{max(waits):.0f}",
        "learned": f"{risen['articles_learned_total']:,.0f}",
        "snapshots": f"{risen['snapshots_total']:.0f}",
        "cores used": f"{risen['process_cpu_seconds_total'] / seconds:.2f}",
        "words": f"{after['vocabulary_size']:,.0f}",
        "peak MB": f"{rig.peak_megabytes(daemon):.0f}",
    }


def idle_share(daemon, seconds):
    rig.wait_until_quiet(daemon)
    before = rig.cpu_seconds(daemon)
    time.sleep(seconds)
    return (rig.cpu_seconds(daemon) - before) / seconds


def seconds_to_restart(daemon):
    """How long SIGTERM takes, and then the launch until /readyz passes."""
    began = time.monotonic()
    daemon.stop()
    stopped = time.monotonic()
    daemon.start()
    while daemon.get("/readyz")[0] != 200:
        time.sleep(0.02)
    return stopped - began, time.monotonic() - stopped


def seconds_to_run(*arguments):
    """The median of five runs of Python with these arguments, its own start included."""
    times = []
    for _ in range(5):
        began = time.monotonic()
        subprocess.run([sys.executable, *arguments], stdout=subprocess.DEVNULL, check=True)
        times.append(time.monotonic() - began)
    return statistics.median(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--corpus", default="allsides")
    add("--topics", type=int, default=100)
    add("--rate", nargs="+", type=int, default=[200, 1000], help="articles a second")
    add("--seconds", type=int, default=70, help="at each rate")
    add("--quick", action="store_true", help="a small first model, and 5 seconds at each rate")
    options = parser.parse_args()
    seconds = 5 if options.quick else options.seconds
    subprocess.run([sys.executable, "-m", "stream_lda.warm_up"], check=True)

    # The first model learns the corpus itself, so the live articles are splices of it.
    archive = corpora.load(options.corpus)[: 2000 if options.quick else None]
    wanted = sum(options.rate) * seconds
    spliced = rig.multiply(archive, 1 + math.ceil(wanted / len(archive)))
    known = {article["id"] for article in archive}
    live = (article for article in spliced if article["id"] not in known)
    with rig.apache_kafka() as kafka, RedisServer() as server:
        client = redis.Redis.from_url(server.url)
        topic, ids = rig.fill_topic(kafka, archive)
        with rig.daemon_on(kafka, topic, server, options.topics, max_events=2 * wanted) as daemon:
            rig.wait_for_vectors(daemon, client, ids)
            rig.wait_until_quiet(daemon)
            rows = [
                under_load(kafka, topic, daemon, client, list(islice(live, rate * seconds)), rate)
                for rate in options.rate
            ]
            rig.show(f"{options.corpus}, {options.topics} topics: produce to Redis", rows)
            print(f"idle: {idle_share(daemon, min(seconds, 30)):.2%} of a core")
            stop, start = seconds_to_restart(daemon)
            print(f"stop: {stop:.2f} s; start until ready, with the group join: {start:.2f} s")
    print(f"python alone: {seconds_to_run('-c', 'pass'):.3f} s")
    print(f"stream-lda --help: {seconds_to_run('-m', 'stream_lda', '--help'):.3f} s")
    print(f"importing the client: {seconds_to_run('-c', 'import stream_lda.client'):.3f} s")


if __name__ == "__main__":
    main()
