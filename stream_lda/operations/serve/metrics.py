"""Every metric that `serve` exports."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from stream_lda.monitor.metrics import PREFIX

READ_FATES = ("counted", "ignored", "waiting", "unknown_article", "rejected")
REQUEST_BOUNDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5)


class ServeMetrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        name = f"{PREFIX}serve_".__add__
        self.reads = Counter(
            name("reads"), "What became of records on the reads topic.", ["fate"], registry=registry
        )
        self.reads_lag = Gauge(
            name("reads_lag"), "Offsets that this replica has yet to read.", registry=registry
        )
        self.rebuilds = Counter(
            name("rebuilds"), "Times that Redis had lost reads, which were read again.",
            registry=registry,
        )  # fmt: skip
        self.pushes = Counter(name("pushes"), "Pushes that were chosen.", registry=registry)
        self.requests = Histogram(
            name("request_seconds"), "The time taken to answer.", ["path", "status"],
            registry=registry, buckets=REQUEST_BOUNDS,
        )  # fmt: skip
        self.outages = Counter(
            name("outages"), "Steps that had to be tried again.", ["service"], registry=registry
        )
        for fate in READ_FATES:
            self.reads.labels(fate)
        for service in ("kafka", "redis"):
            self.outages.labels(service)
