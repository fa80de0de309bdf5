"""What the server counts, for Prometheus."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "annobert_requests", "Requests answered.", ["route", "status"], registry=registry
        )
        self.seconds = Histogram(
            "annobert_request_seconds", "Time to answer.", ["route"], registry=registry
        )
        self.batch_texts = Histogram(
            "annobert_batch_texts",
            "Texts in each batch.",
            buckets=[2**power for power in range(9)],
            registry=registry,
        )
        self.waiting = Gauge(
            "annobert_waiting_texts", "Work in the queue, as short texts.", registry=registry
        )
        self.reloads = Counter("annobert_reloads", "New models.", ["result"], registry=registry)
        self.feedback = Counter("annobert_feedback", "Decisions stored.", registry=registry)
