"""What the end-to-end benchmarks share: servers, input, and readings of a process (Linux)."""

import contextlib
import html
import json
import os
import random
import re
import time
from collections import defaultdict
from itertools import batched
from pathlib import Path

import numpy as np
import psutil
from kafka import KafkaProducer
from rich import box
from rich.console import Console
from rich.table import Table

from stream_lda.demo.brokers import KafkaCluster, KafkaServer
from stream_lda.demo.daemon import DaemonProcess

PARTITIONS = 4


def apache_kafka():
    """The broker at STREAM_LDA_TEST_KAFKA, or else a new one."""
    address = os.environ.get("STREAM_LDA_TEST_KAFKA")
    return contextlib.nullcontext(KafkaCluster(address)) if address else KafkaServer()


def daemon_on(kafka, topic, redis_server, n_topics, **redis_settings):
    """Return an unstarted daemon with default settings, in a consumer group of its own."""
    return DaemonProcess(
        kafka={"brokers": kafka.address, "topic": topic, "group": f"{topic}-{time.time_ns()}"},
        redis={"url": redis_server.url, **redis_settings},
        model={"n_topics": n_topics},
    )


def multiply(articles, times):
    """Follow each article with `times - 1` others that the daemon will not take for repeats.

    Each joins a quarter of the article to quarters of three others with the same label, so
    lengths and subjects stay much as they were. The vocabulary does not grow as real text's would.
    """
    rng, by_label = random.Random(0), defaultdict(list)
    for article in articles:
        by_label[tuple(article["labels"][:1])].append(article)

    def quarter(article):
        text = f" {article['body']} " * 2
        start = text.index(" ", rng.randrange(len(text) // 2))
        return text[start : text.index(" ", start + len(text) // 8)]

    for article in articles:
        yield article
        for copy in range(1, times):
            others = rng.choices(by_label[tuple(article["labels"][:1])], k=3)
            body = "".join(map(quarter, [article, *others]))
            yield article | {"id": f"{article['id']}+{copy}", "body": body}


def as_html(article):
    """The body as a publishing system sends it: paragraphs, each with a link and emphasis."""
    words = html.escape(article["body"]).split()
    paragraphs = (
        f'<p class="story-body__text">{" ".join(words[i : i + 20])} '
        f'<a href="https://news.example/{i}">{" ".join(words[i + 20 : i + 23])}</a> '
        f"<em>{' '.join(words[i + 23 : i + 25])}</em> {' '.join(words[i + 25 : i + 50])}</p>"
        for i in range(0, len(words), 50)
    )
    return article | {"body": f'<div class="story-body">{"".join(paragraphs)}</div>'}


def fill_topic(kafka, articles):
    """Deal the articles over a new topic's partitions in turn. Returns the topic and the ids."""
    topic, ids = kafka.create_topic(PARTITIONS), []
    producer = KafkaProducer(bootstrap_servers=kafka.address, batch_size=1 << 19, linger_ms=20)
    with contextlib.closing(producer):
        for number, article in enumerate(articles):
            ids.append(article["id"])
            value = json.dumps(article, ensure_ascii=False).encode()
            producer.send(topic, value, ids[-1].encode(), partition=number % PARTITIONS)
            if number % 5000 == 4999:  # the producer's buffer has no bound of its own
                producer.flush()
        producer.flush()
    return topic, ids


def wait_for_vectors(process, client, ids):
    """Wait for the vector of each partition's last article, as a partition is written in order."""
    last = [f"lda:article:{article_id}" for article_id in ids[-PARTITIONS:]]
    while client.exists(*last) < len(last):
        process.check()
        time.sleep(0.05)


def check_vectors(client, ids, n_topics):
    """Raise unless every article has `n_topics` weights, none negative, that sum to 1."""
    for batch in batched(ids, 2000):
        pipeline = client.pipeline(transaction=False)
        for article_id in batch:
            pipeline.hget(f"lda:article:{article_id}", "vector")
        for article_id, data in zip(batch, pipeline.execute(), strict=True):
            vector = np.frombuffer(data or b"", "<f4")
            if not (len(vector) == n_topics and vector.min() >= 0 and abs(vector.sum() - 1) < 1e-3):
                raise AssertionError(f"article {article_id} has no valid vector")


def cpu_seconds(process):
    """Return the user and system time that the process and its ended children have used."""
    times = psutil.Process(process.pid).cpu_times()
    return times.user + times.system + times.children_user + times.children_system


def peak_megabytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024 / 1e6


def wait_until_quiet(process):
    """Wait until the process uses under 5% of a core for two seconds. Return when that began."""
    since, used = time.monotonic(), cpu_seconds(process)
    while time.monotonic() - since < 2:
        process.check()
        time.sleep(0.05)
        if cpu_seconds(process) - used > 0.1:
            since, used = time.monotonic(), cpu_seconds(process)
    return since


def show(title, rows):
    """Print dicts that have the same keys as a table."""
    table = Table(*rows[0], title=title, box=box.MARKDOWN, title_justify="left")
    for row in rows:
        table.add_row(*map(str, row.values()))
    Console(width=200).print(table)
