"""`stream-lda run` as a child process."""

import json
import os
import sys
from collections import defaultdict
from collections.abc import Mapping
from http.client import HTTPConnection
from typing import Any

from prometheus_client.parser import text_string_to_metric_families

from stream_lda.demo.process import HOST, Server


def environment_without_settings() -> dict[str, str]:
    return {k: v for k, v in os.environ.items() if not k.upper().startswith("STREAM_LDA_")}


class DaemonProcess(Server):
    """The daemon, run with the given `sections` of settings and a temporary state directory.

    Settings in the user's environment are withheld, because they may name a real deployment. `http`
    is HOST:PORT, and defaults to a free port on loopback.
    """

    name, subcommand = "The daemon", "run"
    start_seconds = 300.0

    def __init__(self, http: str | None = None, **sections: Mapping[str, Any]) -> None:
        host, _, port = (http or f"{HOST}:0").rpartition(":")
        super().__init__(int(port))
        self.host = host
        self.url = f"http://{self.address}"
        self.environment = environment_without_settings() | {
            f"STREAM_LDA_{name.upper()}": json.dumps(values) for name, values in sections.items()
        }
        self.program = [sys.executable, "-m", "stream_lda"]

    def command(self) -> list[str]:
        return [*self.program, self.subcommand, "--http", self.address]

    def get(self, path: str, headers: Mapping[str, str] | None = None) -> tuple[int, str]:
        """Send a GET request to the daemon, and return the reply's status and text."""
        connection = HTTPConnection(self.address, timeout=60)
        try:
            connection.request("GET", path, headers=headers or {})
            reply = connection.getresponse()
            return reply.status, reply.read().decode()
        except OSError as error:
            raise self.failure(f"does not answer ({error})") from None
        finally:
            connection.close()

    def metrics(self) -> dict[str, float]:
        """Return the daemon's Prometheus metrics, by their names without `stream_lda_`.

        A name by itself gives the sum over all labels. `name:value` gives the sum of the samples
        that have a label with that value, as in `consumer_lag:scorer`.
        """
        values: dict[str, float] = defaultdict(float)
        for family in text_string_to_metric_families(self.get("/metrics")[1]):
            for sample in family.samples:
                name = sample.name.removeprefix("stream_lda_")
                for key in (name, *(f"{name}:{label}" for label in sample.labels.values())):
                    values[key] += sample.value
        return dict(values)
