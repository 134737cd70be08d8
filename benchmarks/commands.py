"""Every command that reads a corpus or a deployment, on a small input and a large one.

Times are wall seconds with start-up, from one run each. The commands that need servers work on a
deployment that has scored the same articles. `serve` is timed from its first applied read to its
last, on a backlog of ten reads for each article, by as many readers as there are articles.
"""

import argparse
import json
import random
import tempfile
import time
from pathlib import Path

import redis
from confluent_kafka import Producer

from benchmarks import corpora, rig
from benchmarks.feeds import timed
from stream_lda.demo.reader import ServeProcess
from stream_lda.demo.redis_servers import RedisServer

READS_PER_ARTICLE = 10


def seconds(*arguments):
    return f"{timed(['-m', 'stream_lda', *arguments], 2)[0]:.1f}"


def on_files(file, folder):
    model = "--model", folder / "model"
    return {
        "train": seconds("train", file, "--output", model[1]),
        "infer": seconds("infer", file, *model),
        "topics": seconds("topics", *model),
        "report": seconds("report", file, *model, "--output", folder / "report.html"),
        "evaluate": seconds("evaluate", file, "--state-dir", folder / "empty"),
    }


def reads_per_second(kafka, topic, server, ids):
    reads_topic, n_reads = kafka.create_topic(rig.PARTITIONS), READS_PER_ARTICLE * len(ids)
    settings = {"bootstrap.servers": kafka.address, "queue.buffering.max.messages": n_reads}
    producer, rng = Producer(settings), random.Random(0)
    for _ in range(n_reads):
        reader = f"reader-{rng.randrange(len(ids))}"
        value = json.dumps({"reader": reader, "article": rng.choice(ids)})
        producer.produce(reads_topic, value, reader)
    producer.flush()
    topics = {"topic": topic, "reads_topic": reads_topic, "group": reads_topic}
    with ServeProcess(kafka={"brokers": kafka.address, **topics}, redis={"url": server.url}) as s:
        while not (first := s.metrics().get("serve_reads_total", 0)):
            time.sleep(0.02)
        began = time.monotonic()
        while s.metrics()["serve_reads_total"] < n_reads:
            time.sleep(0.1)
        return f"{(n_reads - first) / (time.monotonic() - began):,.0f}"


def on_servers(kafka, file, ids, folder):
    topic = kafka.create_topic(rig.PARTITIONS)
    with RedisServer() as server, redis.Redis.from_url(server.url) as client:
        flags = "--brokers", kafka.address, "--kafka-topic", topic, "--redis-url", server.url
        flags += "--state-dir", folder / "state"
        row = {"produce": seconds("produce", file, *flags)}
        with rig.daemon_on(kafka, topic, server, 100) as daemon:
            while client.zcard("lda:articles") < len(ids):
                daemon.check()
                time.sleep(0.2)
        row |= {name: seconds(name, *flags) for name in ("stories", "check", "rescore")}
        row["serve, reads/s"] = reads_per_second(kafka, topic, server, ids)
        return row | {"retract": seconds("retract", ids[0], *flags)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", nargs="+", default=["bbc", "allsides"])
    parser.add_argument("--quick", action="store_true", help="only 2,000 articles of each")
    options, rows = parser.parse_args(), []
    timed(["-m", "stream_lda.warm_up"], 2)
    with rig.apache_kafka() as kafka:
        for corpus in options.corpus:
            articles = corpora.load(corpus)[: 2000 if options.quick else None]
            ids = [article["id"] for article in articles]
            with tempfile.TemporaryDirectory() as name:
                folder, file = Path(name), Path(name, "articles.jsonl")
                file.write_text("".join(json.dumps(article) + "\n" for article in articles))
                row = on_files(file, folder) | on_servers(kafka, file, ids, folder)
            rows.append({"corpus": corpus, "articles": f"{len(ids):,}"} | row)
    rig.show("Wall seconds", rows)


if __name__ == "__main__":
    main()
