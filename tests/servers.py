"""Servers for tests and benchmarks.

`python -m tests.servers` runs Apache Kafka until Ctrl-C, for trying things by hand.
"""

import argparse
import contextlib
import signal
import time

from stream_lda.demo.brokers import KafkaCluster, KafkaServer, MockKafka
from stream_lda.demo.process import Server, free_port
from stream_lda.demo.redis_servers import FakeRedisServer, RedisServer, local_redis
from stream_lda.errors import StreamLDAError

__all__ = [
    "FakeRedisServer",
    "KafkaCluster",
    "KafkaServer",
    "MockKafka",
    "RedisServer",
    "Server",
    "free_port",
    "local_redis",
    "wait_until",
]


def wait_until(condition, seconds=60.0, what=None):
    """Return the first true value of `condition()`, or fail once `seconds` have passed."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what or condition}")
        time.sleep(0.05)
    return value


def main():
    parser = argparse.ArgumentParser(description="Run Apache Kafka on loopback until Ctrl-C.")
    parser.add_argument("--port", type=int, default=9092)
    port = parser.parse_args().port
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), KafkaServer(port=port) as kafka:
        kafka.create_topic(4, "articles")
        print(f"Apache Kafka is at {kafka.address}, with a topic `articles` of 4 partitions.")
        print("Ctrl-C stops it and removes its data.", flush=True)
        kafka.wait()


if __name__ == "__main__":
    try:
        main()
    except StreamLDAError as error:
        raise SystemExit(str(error)) from None
