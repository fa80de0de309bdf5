"""What the server counts, for Prometheus."""

import os

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.multiprocess import MultiProcessCollector

# Where this names a folder, every worker keeps its counts there.
SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"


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
            "annobert_waiting_texts",
            "Work in the queue, as short texts.",
            multiprocess_mode="livesum",
            registry=registry,
        )
        self.reloads = Counter("annobert_reloads", "New models.", ["result"], registry=registry)
        self.feedback = Counter("annobert_feedback", "Decisions stored.", registry=registry)
        self.inbox_posts = Counter(
            "annobert_inbox_posts", "Posts that the inbox was given.", ["result"], registry=registry
        )

    def text(self) -> bytes:
        """With several workers, the counts are the sums of them all."""
        if SHARED_FOLDER not in os.environ:
            return generate_latest(self.registry)
        MultiProcessCollector(shared := CollectorRegistry())
        return generate_latest(shared)
