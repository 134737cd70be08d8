"""Local Kafka-protocol brokers: Apache Kafka itself, and a stand-in that needs no Java."""

import base64
import contextlib
import ctypes
import os
import shutil
import subprocess
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import xxhash
from filelock import FileLock
from kafka import KafkaAdminClient

from stream_lda.demo.process import HOST, Server, free_port
from stream_lda.errors import StreamLDAError

POM = Path(__file__).with_name("kafka.pom.xml")
COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies"
QUICK_JVM = ("-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData")
READY_LINE = "Kafka Server started"


def unique_topic() -> str:
    return f"articles-{uuid.uuid4().hex[:12]}"


def kafka_jars() -> Path:
    """Return the folder of Kafka's jars in the user's cache. Maven fills it the first time."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "stream-lda"
    jars = cache / f"kafka-{xxhash.xxh32_hexdigest(POM.read_bytes())}"
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / "kafka.lock"):
        if not jars.exists():
            partial = jars.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            _run("mvn", "-q", "-B", "-f", POM, COPY_JARS, f"-DoutputDirectory={partial}")
            partial.rename(jars)
    return jars


def _run(*command: str | Path) -> None:
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if result.returncode:
        output = (result.stdout + result.stderr)[-2000:]
        raise StreamLDAError(f"{command[0]} failed while setting up Apache Kafka:\n{output}")


class KafkaCluster:
    """An Apache Kafka that is already running at `address`."""

    real = True

    def __init__(self, address: str) -> None:
        self._address = address
        self.client_options: dict[str, Any] = {}

    def create_topic(self, partitions: int = 1, name: str | None = None, **config: Any) -> str:
        """Create a topic and return its name. In `config`, underscores stand for dots."""
        name = name or unique_topic()
        configs = {key.replace("_", "."): str(value) for key, value in config.items()}
        topic = {"num_partitions": partitions, "replication_factor": 1, "configs": configs}
        admin = KafkaAdminClient(bootstrap_servers=self._address, **self.client_options)
        with contextlib.closing(admin):
            admin.create_topics({name: topic}, wait_for_metadata=True)
        return name

    @property
    def address(self) -> str:
        return self._address


class KafkaServer(Server, KafkaCluster):
    """One Apache Kafka broker in KRaft mode, with a plain-text listener at `address`.

    `config` adds or overrides broker properties.
    """

    name = "Apache Kafka"
    format_options: Sequence[str] = ()  # further arguments for the tool that formats the storage

    def __init__(
        self, config: Mapping[str, object] | None = None, *, port: int | None = None
    ) -> None:
        Server.__init__(self, port)
        KafkaCluster.__init__(self, self.address)
        self._earlier_starts = 0
        controller = f"{HOST}:{free_port()}"
        self.config = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{controller}",
            "advertised.listeners": f"PLAINTEXT://{self.address}",
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
            "log.dirs": (self.directory / "data").as_posix(),
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "log.cleaner.dedupe.buffer.size": 8 << 20,
            # A killed broker cannot register again until its old session has run out.
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 6000,
            **(config or {}),
        }

    @staticmethod
    def available() -> bool:
        return bool(shutil.which("java") and shutil.which("mvn"))

    def command(self) -> list[str]:
        if not self.available():
            raise StreamLDAError("Apache Kafka needs Java 25 and Maven 3.10 on PATH")
        properties = self.directory / "server.properties"
        lines = (f"{key}={value}\n" for key, value in self.config.items())
        properties.write_text("".join(lines))
        java = ["java", *QUICK_JVM, "-cp", str(kafka_jars() / "*")]
        if not (self.directory / "data").exists():
            cluster = base64.b32encode(uuid.uuid4().bytes).decode()[:21] + "A"
            options = ["-t", cluster, "-c", str(properties), *self.format_options]
            _run(*java, "kafka.tools.StorageTool", "format", *options)
        self._earlier_starts = self._starts_logged()
        return [*java, "kafka.Kafka", str(properties)]

    def is_ready(self) -> bool:
        # The port opens well before the broker serves requests.
        return self._starts_logged() > self._earlier_starts

    def _starts_logged(self) -> int:
        return self.log.read_bytes().count(READY_LINE.encode()) if self.log.exists() else 0


class MockKafka:
    """librdkafka's mock broker, which runs on a thread of this process.

    It keeps only the last 5 MB of a partition. It has no look-up of offsets by time, no
    transactions and no topic settings.
    """

    name = "librdkafka's mock broker"
    real = False

    def __init__(self) -> None:
        try:
            from confluent_kafka import cimpl
        except ImportError:
            raise StreamLDAError(
                "no Kafka broker: install the `demo` extra, or Java 25 and Maven 3.10"
            ) from None
        self.client_options: dict[str, Any] = {"api_version": (2, 3)}
        # The Python wrapper cannot create the broker's topics; its C API (rdkafka_mock.h) can.
        self._library = ctypes.CDLL(cimpl.__file__)

    def _call(self, function: str, *arguments: object, returns: Any = ctypes.c_int) -> Any:
        call = self._library[f"rd_kafka_{function}"]
        call.restype = returns
        result = call(*arguments)
        return ctypes.c_void_p(result) if returns is ctypes.c_void_p else result

    def __enter__(self) -> Self:
        pointer, error = ctypes.c_void_p, ctypes.create_string_buffer(512)
        size = ctypes.c_size_t(len(error))
        config = self._call("conf_new", returns=pointer)
        self._call("conf_set", config, b"log_level", b"0", error, size)
        self._client = self._call("new", 0, config, error, size, returns=pointer)
        self._cluster = self._call("mock_cluster_new", self._client, 1, returns=pointer)
        self._call("mock_group_initial_rebalance_delay_ms", self._cluster, 0)
        address = self._call("mock_cluster_bootstraps", self._cluster, returns=ctypes.c_char_p)
        self.address: str = address.decode()
        return self

    def __exit__(self, *_: object) -> None:
        self._call("mock_cluster_destroy", self._cluster)
        self._call("destroy", self._client)

    def create_topic(self, partitions: int = 1, name: str | None = None) -> str:
        name = name or unique_topic()
        if code := self._call("mock_topic_create", self._cluster, name.encode(), partitions, 1):
            raise StreamLDAError(f"the mock broker could not create a topic: error {code}")
        return name
