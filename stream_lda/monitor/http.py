"""The HTTP server: /metrics, /healthz and /readyz, and the dashboard at every other path."""

import logging
import socket
import threading
from collections.abc import Callable, Iterable
from socketserver import TCPServer, ThreadingMixIn
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from prometheus_client import CollectorRegistry, make_wsgi_app

log = logging.getLogger(__name__)

Probe = Callable[[], list[str]]
"""Returns what is wrong: nothing when all is well."""


def routes(
    registry: CollectorRegistry, health: Probe, readiness: Probe, dashboard: WSGIApplication
) -> WSGIApplication:
    paths: dict[str, WSGIApplication] = {
        "/metrics": make_wsgi_app(registry),
        "/healthz": _probe(health),
        "/readyz": _probe(readiness),
    }
    return lambda environ, respond: paths.get(environ["PATH_INFO"], dashboard)(environ, respond)


def _probe(probe: Probe) -> WSGIApplication:
    def app(environ: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        problems = probe()
        status = "503 Service Unavailable" if problems else "200 OK"
        respond(status, [("Content-Type", "text/plain; charset=utf-8")])
        return ["".join(f"{line}\n" for line in problems or ["ok"]).encode()]

    return app


class _Handler(WSGIRequestHandler):
    timeout = 10  # a client that falls silent gives its thread back

    def log_message(self, format: str, *args: Any) -> None:
        """Keep scrapes and probes out of the log."""


class HttpServer(ThreadingMixIn, WSGIServer):
    """Binds at once, raising OSError if it cannot, and answers from `start` until `stop`."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, address: str, app: WSGIApplication) -> None:
        host, _, port = address.rpartition(":")
        if ":" in host:
            self.address_family = socket.AF_INET6
        super().__init__((host.strip("[]"), int(port)), _Handler)
        self.set_app(app)
        self.url = f"http://{host}:{self.server_port}"

    def server_bind(self) -> None:
        # Without the base class's reverse look-up of the host, which can take seconds.
        TCPServer.server_bind(self)
        self.server_name, self.server_port = self.socket.getsockname()[:2]
        self.setup_environ()

    def handle_error(self, request: Any, client_address: Any) -> None:
        log.debug("an HTTP request was cut short", exc_info=True)

    def start(self) -> None:
        threading.Thread(target=self.serve_forever, name="http", daemon=True).start()

    def stop(self) -> None:
        self.shutdown()
        self.server_close()
