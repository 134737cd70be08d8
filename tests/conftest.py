"""Fixtures that every area shares: Kafka, Redis and the real corpora."""

import gc
import os
from pathlib import Path

import pytest
import redis
from hypothesis import HealthCheck, settings

from tests.servers import (
    KafkaCluster,
    KafkaServer,
    MockKafka,
    RedisServer,
    local_redis,
)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile("brief", settings.get_profile("seeded"), max_examples=5)
settings.load_profile("seeded")  # unless the command line names the other

# A test that uses one of these needs Kafka, starts a program of its own, or reads a corpus.
SLOW_FIXTURES = {"kafka", "needs_java", "needs_redis", "browser", "demo", "tool", "corpora"}


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: left out of `make test-floors` and `test-bounds`")


def pytest_collection_finish():
    """Spare the garbage collector the imported modules, as the `stream-lda` command does."""
    gc.freeze()
    gc.set_threshold(20_000)


def pytest_itemcollected(item):
    if SLOW_FIXTURES.intersection(item.fixturenames):
        item.add_marker("slow")


def fail_a_skip_in_ci(report):
    """CI installs everything, so a skip there would hide a test that never runs."""
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"no test may be skipped in CI. {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_a_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_a_skip_in_ci((yield))


@pytest.fixture(scope="session", autouse=True)
def _no_settings_from_the_shell():
    """A developer's own settings must not point a test at a real deployment."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name == "STREAM_LDA_CONFIG" or (name.startswith("STREAM_LDA_") and "__" in name):
                patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def kafka():
    """The broker at STREAM_LDA_TEST_KAFKA, else Apache Kafka if it can run, else the stand-in."""
    if address := os.environ.get("STREAM_LDA_TEST_KAFKA"):
        yield KafkaCluster(address)
        return
    with KafkaServer() if KafkaServer.available() else SkippingMockKafka() as broker:
        yield broker


class SkippingMockKafka(MockKafka):
    def create_topic(self, partitions=1, name=None, **config):
        if config:
            pytest.skip("topic settings need Apache Kafka: install Java 25 and Maven 3.10")
        return super().create_topic(partitions, name)


@pytest.fixture(scope="session")
def real_kafka(kafka):
    """The session's broker, for tests that the stand-in cannot serve."""
    if not kafka.real:
        pytest.skip("needs Apache Kafka: install Java 25 and Maven 3.10")
    return kafka


@pytest.fixture(scope="session")
def needs_java():
    """For tests that start a `KafkaServer` of their own."""
    if not KafkaServer.available():
        pytest.skip("needs Apache Kafka: install Java 25 and Maven 3.10")


@pytest.fixture(scope="session")
def needs_redis():
    """For tests that start a `RedisServer` of their own."""
    if not RedisServer.available():
        pytest.skip("needs redis-server or valkey-server on PATH")


@pytest.fixture(scope="session")
def redis_server():
    with local_redis() as server:
        yield server


@pytest.fixture
def redis_url(redis_server):
    """An empty database on the session's server."""
    with redis.Redis.from_url(redis_server.url) as client:
        client.flushdb()
    return redis_server.url


@pytest.fixture
def real_redis(needs_redis):
    """A running `RedisServer` that the test may stop, fill or reconfigure."""
    with RedisServer() as server:
        yield server


@pytest.fixture(scope="session")
def corpora():
    if not os.environ.get("STREAM_LDA_CORPORA"):
        pytest.skip("needs the real corpora: set STREAM_LDA_CORPORA (see docs/benchmarks.md)")
    return Path(os.environ["STREAM_LDA_CORPORA"])
