"""What a dashboard left open costs the daemon.

The first table times the application alone, in its worst case: a new model version at every
poll. "Stall" is the longest that another thread waited for the GIL, beside the same reading
with no page open. The second table runs the real daemon through a backlog, with and without a
page. A thread makes the page's requests, since a browser would take its cores from the daemon.
"""

import argparse
import contextlib
import json
import statistics
import threading
import time
from functools import partial
from http.client import HTTPConnection

import numpy as np
import redis
from werkzeug.test import Client

from benchmarks import corpora, rig
from stream_lda.articles import Article, parse_time
from stream_lda.dashboard import activity
from stream_lda.demo.redis_servers import RedisServer
from stream_lda.model import TopicModel
from tests.dashboard.newsroom import Newsroom, learn

POLL_SECONDS = 5


def poll(get):
    """The requests of one refresh, as in assets/main.js."""
    if json.loads(get("/api/status"))["model_id"]:
        get("/api/model")
        get("/api/latest?n=24")
        get("/api/news")


@contextlib.contextmanager
def repeating(action, seconds):
    def loop():
        while not stopped.is_set():
            action()
            stopped.wait(seconds)

    stopped, thread = threading.Event(), threading.Thread(target=loop)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()


def longest_stall(work):
    beats = []
    with repeating(lambda: beats.append(time.perf_counter()), 0.001):
        result = work()
    return result, np.diff(beats).max() - 0.001


def application_alone(articles, n_topics, n_polls):
    model = learn(TopicModel(n_topics), articles, step=256)
    with RedisServer() as server, Newsroom(server.url, model) as newsroom:
        newsroom.publish(articles)
        now = int(time.time() // activity.PERIOD)
        full = np.array([(now - i, 1, 0) for i in range(activity.KEPT, 0, -1)], activity.SAMPLE)
        newsroom.store.db.call(
            "RPUSH", newsroom.store.db.keys.activity, *map(np.void.tobytes, full)
        )
        client = Client(newsroom.app)

        def leave_open():
            costs = []
            for number in range(n_polls):
                model.rename(0, f"version {number}")
                began = time.thread_time()
                poll(lambda path: client.get(path).data)
                costs.append(time.thread_time() - began)
                time.sleep(POLL_SECONDS)
            return costs

        _, idle_stall = longest_stall(partial(time.sleep, POLL_SECONDS))
        costs, stall = longest_stall(leave_open)
    return {
        "topics": n_topics,
        "first poll, CPU ms": f"{1000 * costs[0]:.0f}",
        "later polls, CPU ms": f"{1000 * statistics.mean(costs[1:]):.0f}",
        "of one core": f"{statistics.mean(costs[1:]) / POLL_SECONDS:.2%}",
        "stall ms": f"{1000 * stall:.1f}",
        "idle stall ms": f"{1000 * idle_stall:.1f}",
    }


def fetch(address, path):
    with contextlib.closing(HTTPConnection(address, timeout=60)) as connection:
        connection.request("GET", path)
        return connection.getresponse().read()


def backlog(kafka, topic, ids, is_open):
    """The daemon's wall and CPU seconds, from when it serves HTTP until the last vector."""
    with (
        RedisServer() as server,
        redis.Redis.from_url(server.url) as client,
        rig.daemon_on(kafka, topic, server, 100) as daemon,
    ):
        page = repeating(partial(poll, partial(fetch, daemon.address)), POLL_SECONDS)
        began, used = time.monotonic(), rig.cpu_seconds(daemon)
        with page if is_open else contextlib.nullcontext():
            rig.wait_for_vectors(daemon, client, ids)
            return time.monotonic() - began, rig.cpu_seconds(daemon) - used


def daemon_with_and_without(records, rounds):
    runs = {False: [], True: []}
    with rig.apache_kafka() as kafka:
        topic, ids = rig.fill_topic(kafka, records)
        for _ in range(rounds):
            for is_open, times in runs.items():
                times.append(backlog(kafka, topic, ids, is_open))
    closed_wall, closed_cpu = np.median(runs[False], axis=0)
    for is_open, times in runs.items():
        wall, cpu = np.median(times, axis=0)
        yield {
            "page": "open" if is_open else "closed",
            "articles/s": f"{len(ids) / wall:,.0f}",
            "vs closed": f"{closed_wall / wall:.3f}",
            "CPU s": f"{cpu:.1f}",
            "CPU vs closed": f"{cpu / closed_cpu:.3f}",
            "spread of runs": f"{np.ptp(times, axis=0)[0] / wall:.1%}",
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="Less input, and one round.")
    quick = parser.parse_args().quick
    records = corpora.load("allsides")[-6000 if quick else 0 :]
    articles = [
        Article(one["id"], one["title"], one["body"], parse_time(one["published_at"]))
        for one in records[-12_000:]
    ]
    sizes, n_polls = ((100,), 3) if quick else ((20, 100, 500), 10)
    rig.show("One open page", [application_alone(articles, k, n_polls) for k in sizes])
    rows = list(daemon_with_and_without(records, 1 if quick else 5))
    rig.show(f"A backlog of {len(records):,} allsides articles, 100 topics (medians)", rows)


if __name__ == "__main__":
    main()
