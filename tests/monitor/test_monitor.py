"""The metric catalogue, its page in the manual, and the HTTP server."""

import re
import socket
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client import CollectorRegistry, Histogram

from stream_lda.articles import REASONS
from stream_lda.monitor.http import HttpServer, routes
from stream_lda.monitor.metrics import LATENCY_BOUNDS, PREFIX, BatchHistogram, Metrics

PAGE = Path(__file__).parents[2] / "docs" / "metrics.md"


def test_the_manual_lists_exactly_the_catalogue():
    exported = {
        (
            family.name.removeprefix(PREFIX) + "_total" * (family.type == "counter"),
            family.type,
            family.documentation,
        )
        for family in Metrics().registry.collect()
        if family.name.startswith(PREFIX)
    }
    page = PAGE.read_text()
    rows = re.findall(
        r"^\| `(\w+)(?:\{\w+\})?` \| (counter|gauge|histogram) \| (.*) \|$", page, re.M
    )
    assert set(rows) == exported
    assert all(f"`{reason}`" in page for reason in REASONS)


@given(st.lists(st.lists(st.sampled_from(LATENCY_BOUNDS[:-1]) | st.floats(0, 1e5))))
def test_the_batch_histogram_agrees_with_prometheus_clients(batches):
    ours = BatchHistogram("wait_seconds", "", LATENCY_BOUNDS)
    theirs = Histogram("wait_seconds", "", buckets=LATENCY_BOUNDS, registry=CollectorRegistry())
    for batch in batches:
        ours.observe(np.array(batch, float))
        for seconds in batch:
            theirs.observe(seconds)

    def samples(metric):
        (family,) = metric.collect()
        return {
            (s.name, *s.labels.values()): s.value for s in family.samples if "created" not in s.name
        }

    assert samples(ours) == pytest.approx(samples(theirs))


def test_probes_metrics_and_the_dashboard_answer_beside_a_silent_client():
    def dashboard(environ, respond):
        respond("200 OK", [])
        return [f"dashboard at {environ['PATH_INFO']}".encode()]

    def get(path):
        connection = HTTPConnection("127.0.0.1", server.server_port, timeout=30)
        connection.request("GET", path)
        with connection.getresponse() as reply:
            return reply.status, reply.read().decode()

    server = HttpServer(
        "127.0.0.1:0", routes(Metrics().registry, list, lambda: ["no model"], dashboard)
    )
    server.start()
    try:
        with socket.create_connection(("127.0.0.1", server.server_port)):
            assert get("/healthz") == (200, "ok\n")
            assert get("/readyz") == (503, "no model\n")
            assert "stream_lda_heldout_perplexity NaN" in get("/metrics")[1]
            assert get("/api/topics") == (200, "dashboard at /api/topics")
    finally:
        server.stop()
