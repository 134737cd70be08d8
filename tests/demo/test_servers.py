"""The local servers, the stand-ins among them, and the rule that CI allows no skip."""

import os
import random
import subprocess
import sys
from contextlib import closing

import pytest
import redis
from kafka import KafkaProducer

from stream_lda.errors import StreamLDAError
from tests.servers import FakeRedisServer, MockKafka, RedisServer


def test_the_mock_broker_makes_the_partitions_asked_for():
    with MockKafka() as broker:
        topic = broker.create_topic(3)
        options = {"bootstrap_servers": broker.address, **broker.client_options}
        with closing(KafkaProducer(**options)) as producer:
            assert producer.partitions_for(topic) == {0, 1, 2}


def test_fakeredis_carries_a_value_the_size_of_a_snapshot():
    value = random.Random(0).randbytes(12 << 20)
    with FakeRedisServer() as server, redis.Redis.from_url(server.url) as client:
        client.eval("redis.call('SET', KEYS[1], ARGV[1])", 1, "snapshot", value)
        assert client.get("snapshot") == value
        with pytest.raises(redis.ResponseError):
            client.incr("snapshot")
        assert client.ping()


def test_a_server_restarts_on_its_data_and_leaves_nothing_behind(needs_redis):
    with RedisServer({"appendonly": "yes"}) as server:
        redis.Redis.from_url(server.url).set("kept", "yes")
        server.restart()
        assert redis.Redis.from_url(server.url).get("kept") == b"yes"
    assert not server.running
    assert not server.directory.exists()


def test_a_server_that_cannot_start_says_why(needs_redis):
    server = RedisServer({"no-such-directive": 1})
    with pytest.raises(StreamLDAError, match="no-such-directive"), server:
        pass
    assert not server.directory.exists()


def test_a_port_in_use_is_not_mistaken_for_the_new_server(real_redis):
    with pytest.raises(StreamLDAError, match="in use"), RedisServer(port=real_redis.port):
        pass


@pytest.mark.parametrize(("ci", "summary"), [("true", "1 failed, 1 error"), ("", "2 skipped")])
def test_a_skip_fails_only_in_ci(ci, summary, tmp_path, pytestconfig):
    (tmp_path / "test_module.py").write_text("import pytest\npytest.importorskip('missing')")
    (tmp_path / "test_one.py").write_text("import pytest\ndef test(): pytest.skip('no server')")
    options = ["-q", "-p", "tests.conftest", "--continue-on-collection-errors", "-W", "ignore"]
    environment = os.environ | {"CI": ci, "PYTHONPATH": str(pytestconfig.rootpath)}
    command = [sys.executable, "-m", "pytest", *options]
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.stdout.splitlines()[-1].startswith(summary)
