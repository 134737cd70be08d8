"""Retake docs/dashboard.png: the real daemon on the synthetic newswire, seen in Chromium."""

import argparse
import contextlib
import json
import time
from pathlib import Path

from kafka import KafkaProducer

from benchmarks import rig
from stream_lda.demo.daemon import DaemonProcess
from stream_lda.demo.newswire import newswire
from stream_lda.demo.redis_servers import RedisServer
from tests.dashboard.chromium import chromium

ARTICLES_PER_SECOND = 100  # slowly enough for throughput and lag to have a history


def feed(kafka, topic, articles):
    with contextlib.closing(KafkaProducer(bootstrap_servers=kafka.address)) as producer:
        for article in articles:
            producer.send(topic, json.dumps(article).encode())
            time.sleep(1 / ARTICLES_PER_SECOND)
        producer.flush()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", default=Path(__file__).parents[1] / "docs" / "dashboard.png")
    output = parser.parse_args().output
    with rig.apache_kafka() as kafka, RedisServer() as redis_server, chromium() as browser:
        topic = kafka.create_topic()
        with DaemonProcess(
            kafka={"brokers": kafka.address, "topic": topic, "group": topic},
            redis={"url": redis_server.url},
            model={"n_topics": 20, "batch_size": 128, "max_wait_seconds": 2},
        ) as daemon:
            feed(kafka, topic, newswire(days=1.9))  # so that its story broke within the last day
            page = browser.new_page(viewport={"width": 1600, "height": 1000}, color_scheme="dark")
            page.goto(daemon.url)
            page.wait_for_selector("[data-state=live] #big-list .story")
            page.screenshot(path=output)
    print(f"Wrote {output}")


if __name__ == "__main__":
    main()
