"""A real Prometheus scrapes the daemon and `serve`, and answers the Grafana dashboard's queries."""

import json
import math
import shutil
from pathlib import Path
from string import Template
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest
import yaml

from stream_lda.demo.daemon import DaemonProcess
from stream_lda.demo.newswire import newswire
from stream_lda.demo.reader import ServeProcess
from tests.deploy.feed import kafka_settings, send
from tests.servers import Server, wait_until

DEPLOY = Path(__file__).parents[2] / "deploy"
DASHBOARD = json.loads((DEPLOY / "grafana/dashboards/stream-lda.json").read_text())
QUERIES = [target["expr"] for panel in DASHBOARD["panels"] for target in panel.get("targets", [])]
JOBS = {"job": "stream-lda", "serve": "stream-lda-serve"}  # by the dashboard's variable


class Prometheus(Server):
    """With the shipped configuration, but for the targets and the pace."""

    name = "Prometheus"

    def __init__(self, *targets):
        super().__init__()
        self.targets = targets

    def command(self):
        config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
        config["global"] = {"scrape_interval": "500ms", "evaluation_interval": "500ms"}
        config["rule_files"] = [str(DEPLOY / "prometheus" / file) for file in config["rule_files"]]
        for job, target in zip(config["scrape_configs"], self.targets, strict=True):
            job["static_configs"] = [{"targets": [target]}]
        (self.directory / "prometheus.yml").write_text(yaml.safe_dump(config))
        options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
        return ["prometheus", *options, f"--web.listen-address={self.address}"]

    def is_ready(self):
        return "ready to receive web requests" in self.log.read_text()

    def ask(self, path, **parameters):
        url = f"http://{self.address}/api/v1/{path}?{urlencode(parameters)}"
        with build_opener(ProxyHandler({})).open(url) as reply:
            return json.load(reply)["data"]

    def values(self, query):
        query = Template(query).substitute(JOBS, __rate_interval="1m")
        return [float(series["value"][1]) for series in self.ask("query", query=query)["result"]]

    def unanswered(self, queries):
        return [query for query in queries if not any(map(math.isfinite, self.values(query)))]


@pytest.mark.skipif(not shutil.which("prometheus"), reason="needs prometheus on PATH")
def test_every_panel_and_rule_has_data(kafka, redis_url):
    topic, articles = kafka.create_topic(), newswire(600)
    send(kafka, topic, articles[:300])
    daemon = DaemonProcess(
        kafka=kafka_settings(kafka, topic),
        redis={"url": redis_url},
        model={"n_topics": 15, "max_wait_seconds": 0.5},
    )
    reads = {"reads_topic": kafka.create_topic()}
    serve = ServeProcess(kafka=kafka_settings(kafka, topic) | reads, redis={"url": redis_url})
    with Prometheus(daemon.address, serve.address) as prometheus, daemon, serve:
        published = "stream_lda_articles_published_total"
        wait_until(lambda: prometheus.values(published) == [300])
        send(kafka, topic, articles[300:])
        wait_until(lambda: prometheus.values(published) == [600])

        rules = prometheus.ask("rules")["groups"][0]["rules"]
        queries = QUERIES + [rule["name"] for rule in rules if rule["type"] == "recording"]
        try:
            wait_until(lambda: serve.get("/stories") and not prometheus.unanswered(queries), 20)
        except TimeoutError:
            pytest.fail(f"no data for {prometheus.unanswered(queries)}")
        assert len(QUERIES) > 20
        assert {rule["health"] for rule in rules} == {"ok"}

        variables = {one["name"]: one["query"] for one in DASHBOARD["templating"]["list"]}
        for name, job in JOBS.items():
            metric = variables[name].removeprefix("label_values(").removesuffix(", job)")
            assert prometheus.ask("label/job/values", **{"match[]": metric}) == [job]
