"""`stream-lda run` beside the plain pipeline: a backlog in Apache Kafka, into Redis.

Each program is timed from its launch until the last vector is in Redis, and then every vector
is checked. "Start-up" is what the same program takes to settle on an empty topic; the "net"
columns leave it out. Kafka, Redis and the program share the machine's cores.
"""

import argparse
import os
import subprocess
import sys
import time
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import median

import redis

from benchmarks import corpora, rig
from stream_lda.demo.daemon import DaemonProcess
from stream_lda.demo.process import Server
from stream_lda.demo.redis_servers import RedisServer

TOPICS_ONLY = "stream_lda, no keywords or stories"


class PlainProcess(Server):
    name = "The plain pipeline"

    def __init__(self, kafka, topic, redis_server, n_topics):
        super().__init__()
        # Its loop has one thread; idle BLAS threads would only add to its CPU time.
        self.environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        self.arguments = [
            *("--brokers", kafka.address, "--topic", topic, "--redis-url", redis_server.url),
            *("--group", f"{topic}-{time.time_ns()}", "--n-topics", str(n_topics)),
        ]

    def command(self):
        return [sys.executable, str(Path(__file__).with_name("plain.py")), *self.arguments]

    def is_ready(self):
        return True


def daemon_on_one_core(*arguments):
    daemon = rig.daemon_on(*arguments)
    daemon.program = ["taskset", "-c", str(max(os.sched_getaffinity(0))), *daemon.program]
    return daemon


def daemon_with_topics_only(*arguments):
    daemon = rig.daemon_on(*arguments)
    daemon.program = [sys.executable, "-P", str(Path(__file__).with_name("topics_only.py"))]
    return daemon


@dataclass
class Run:
    cpu: float
    wall: float
    net_cpu: float
    net_wall: float
    redis_cpu: float
    redis_bytes: float
    megabytes: float
    learned: int


def start_up(program, kafka, n_topics):
    topic = kafka.create_topic(rig.PARTITIONS)
    with RedisServer() as server:
        began = time.monotonic()
        with program(kafka, topic, server, n_topics) as process:
            wall = rig.wait_until_quiet(process) - began
            return rig.cpu_seconds(process), wall


def medians(entrants, kafka, n_topics):
    """The programs take turns, because a shared machine's speed drifts from minute to minute."""
    starts = {name: start_up(program, kafka, n_topics) for name, (program, *_) in entrants.items()}
    runs = {name: [] for name in entrants}
    for turn in range(max(n_runs for *_, n_runs in entrants.values())):
        for name, (program, backlog, n_runs) in entrants.items():
            if turn < n_runs:
                runs[name].append(run := measure(program, kafka, backlog, n_topics, starts[name]))
                print(f"{name}: {run.cpu:.1f} CPU s, {run.wall:.1f} s", flush=True)
    return {
        name: Run(*map(median, zip(*map(astuple, own), strict=True))) for name, own in runs.items()
    }


def measure(program, kafka, backlog, n_topics, start):
    (topic, ids), (start_cpu, start_wall) = backlog, start
    with RedisServer() as server, redis.Redis.from_url(server.url) as client:
        began = time.monotonic()
        with program(kafka, topic, server, n_topics) as process:
            rig.wait_for_vectors(process, client, ids)
            wall, cpu = time.monotonic() - began, rig.cpu_seconds(process)
            redis_cpu, megabytes = rig.cpu_seconds(server), rig.peak_megabytes(process)
            learned = len(ids)
            if isinstance(process, DaemonProcess):
                learned = int(process.metrics()["articles_learned_total"])
        rig.check_vectors(client, ids, n_topics)
        used = client.info("memory")["used_memory"]
    return Run(cpu, wall, cpu - start_cpu, wall - start_wall, redis_cpu, used, megabytes, learned)


def row(name, run, n_articles):
    return {
        "program": name,
        "CPU s": f"{run.cpu:.1f}",
        "net CPU s": f"{run.net_cpu:.1f}",
        "wall s": f"{run.wall:.1f}",
        "net wall s": f"{run.net_wall:.1f}",
        "net articles/s": f"{n_articles / run.net_wall:,.0f}",
        "Redis CPU s": f"{run.redis_cpu:.1f}",
        "Redis MB": f"{run.redis_bytes / 1e6:.0f}",
        "peak MB": f"{run.megabytes:.0f}",
        "learned": f"{run.learned:,}",
    }


def compare(kafka, corpus, options):
    articles = corpora.load(corpus)[: 3000 if options.quick else None]
    backlog = rig.fill_topic(kafka, rig.multiply(articles, options.times))
    n_runs, peer_runs = (1, 1) if options.quick else (options.runs, options.peer_runs)
    entrants = {"stream_lda": (rig.daemon_on, backlog, n_runs)}
    if options.peer_runs:
        entrants["plain pipeline"] = PlainProcess, backlog, peer_runs
    if options.one_core:
        entrants["stream_lda, one core"] = daemon_on_one_core, backlog, n_runs
    if options.topics_only:
        entrants[TOPICS_ONLY] = daemon_with_topics_only, backlog, n_runs
    if options.html:
        pages = rig.fill_topic(kafka, map(rig.as_html, rig.multiply(articles, options.times)))
        entrants["stream_lda, HTML bodies"] = rig.daemon_on, pages, n_runs
    n_articles = len(backlog[1])
    for n_topics in options.topics:
        runs = medians(entrants, kafka, n_topics)
        title = f"{corpus}: {n_articles:,} articles, {n_topics} topics, every vector valid"
        rig.show(title, [row(name, run, n_articles) for name, run in runs.items()])
        ours = runs.pop("stream_lda")
        if bare := runs.pop(TOPICS_ONLY, None):
            print(
                f"keywords and stories cost {1 - bare.net_wall / ours.net_wall:.0%} of the net "
                f"throughput, {1 - bare.net_cpu / ours.net_cpu:.0%} of the net CPU time and "
                f"{1 - bare.redis_cpu / ours.redis_cpu:.0%} of Redis's"
            )
        for name, run in runs.items():
            with_redis = (run.cpu + run.redis_cpu) / (ours.cpu + ours.redis_cpu)
            print(
                f"{name} / stream_lda: CPU {run.cpu / ours.cpu:.2f}x "
                f"(net {run.net_cpu / ours.net_cpu:.2f}x, with Redis's {with_redis:.2f}x), "
                f"wall {run.wall / ours.wall:.2f}x "
                f"(net {run.net_wall / ours.net_wall:.2f}x)",
                flush=True,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--corpus", nargs="+", default=["allsides"])
    add("--topics", nargs="+", type=int, default=[100])
    add("--times", type=int, default=1, help="multiply the input with spliced, distinct articles")
    add("--html", action="store_true", help="also run the daemon with every body as HTML")
    add("--one-core", action="store_true", help="also run the daemon held to one core")
    add("--topics-only", action="store_true", help="also run it without keywords and stories")
    add("--runs", type=int, default=3, help="of the daemon, whose medians are shown")
    add("--peer-runs", type=int, default=1, help="of the plain pipeline, which takes minutes")
    add("--quick", action="store_true", help="only the first 3,000 articles, and one run")
    options = parser.parse_args()
    subprocess.run([sys.executable, "-m", "stream_lda.warm_up"], check=True)
    with rig.apache_kafka() as kafka:
        for corpus in options.corpus:
            compare(kafka, corpus, options)


if __name__ == "__main__":
    main()
