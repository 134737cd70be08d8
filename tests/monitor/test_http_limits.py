"""The HTTP server's limits on connections and time. All clients are on loopback."""

import contextlib
import errno
import select
import socket
import threading
from http.client import HTTPConnection

import pytest
from prometheus_client import CollectorRegistry

from stream_lda.monitor import http
from tests.servers import wait_until


@pytest.fixture
def server():
    """Its dashboard sends 20 MB at /big, and elsewhere hangs as it would on a frozen Redis."""
    thawed = threading.Event()

    def dashboard(environ, respond):
        if environ["PATH_INFO"] != "/big":
            thawed.wait()
        respond("200 OK", [])
        return [bytes(20_000_000 if environ["PATH_INFO"] == "/big" else 1)]

    server = http.HttpServer("127.0.0.1:0", http.routes(CollectorRegistry(), list, list, dashboard))
    server.start()
    yield server
    thawed.set()
    server.stop()


@pytest.fixture
def send(server):
    with contextlib.ExitStack() as clients:

        def connect(data):
            address = "127.0.0.1", server.server_port
            client = clients.enter_context(socket.create_connection(address, timeout=20))
            client.sendall(data)
            return client

        yield connect


def status(server, path):
    with contextlib.closing(HTTPConnection("127.0.0.1", server.server_port, timeout=20)) as client:
        client.request("GET", path)
        return client.getresponse().status


def test_the_probes_answer_while_every_dashboard_request_hangs(server, send):
    for _ in range(http.MAX_CONNECTIONS + 20):
        send(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
    assert [status(server, path) for path in http.MONITORING_PATHS] == [200] * 3


def test_a_client_that_drips_its_request_is_dropped(send, monkeypatch):
    monkeypatch.setattr(http, "CLIENT_SECONDS", 0.3)
    client = send(b"GET /healthz HTTP/1.1\r\nSlow: ")

    def dropped():
        with contextlib.suppress(ConnectionError):
            client.send(b"a")
            return select.select([client], [], [], 0)[0] and client.recv(1) == b""
        return True

    wait_until(dropped, 10)


def test_a_client_that_does_not_take_its_reply_is_dropped(server, send, monkeypatch):
    monkeypatch.setattr(http, "CLIENT_SECONDS", 0.3)
    assert send(b"GET /big HTTP/1.1\r\nHost: localhost\r\n\r\n").recv(12) == b"HTTP/1.1 200"
    wait_until(lambda: not server._server.active_channels, 10)


@pytest.mark.parametrize(
    ("request_bytes", "refusal"),
    [
        (b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000000000\r\n\r\n", b"413"),
        (b"GET / HTTP/1.1\r\nLong: " + b"a" * (64 << 10), b"431"),
        (b"not HTTP\r\n\r\n", b"400"),
    ],
    ids=["body", "header", "junk"],
)
def test_a_request_past_a_limit_is_refused(send, request_bytes, refusal):
    assert send(request_bytes).recv(12).endswith(refusal)


def test_a_taken_port_is_an_error_and_is_free_again_after_a_stop(server):
    address = f"127.0.0.1:{server.server_port}"
    with pytest.raises(OSError, match="in use") as error:
        http.HttpServer(address, list)
    assert error.value.errno == errno.EADDRINUSE
    assert status(server, "/healthz") == 200
    server.stop()
    successor = http.HttpServer(address, list)
    successor.start()
    successor.stop()
