"""For Prometheus. The gauges come from the database, so any web process speaks for all workers."""

import contextlib
import time
from collections.abc import Iterator
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy.exc import SQLAlchemyError

from diffproof_bot.server.store.queue import UNFINISHED
from diffproof_bot.server.store.tables import JobState
from diffproof_bot.server.store.whole import Store


class Metrics(Collector):
    def __init__(self, store: Store) -> None:
        self._store = store
        self._registry = CollectorRegistry()
        self._registry.register(self)
        self._deliveries = Counter(
            "diffproof_deliveries", "Deliveries.", ["forge", "status"], registry=self._registry
        )
        self._seconds = Histogram(
            "diffproof_delivery_seconds", "The time to answer one.", registry=self._registry
        )

    def delivered(self, forge: str, status: int, seconds: float) -> None:
        self._deliveries.labels(forge, status).inc()
        self._seconds.observe(seconds)

    def text(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        stored: list[Metric] = []
        with contextlib.suppress(SQLAlchemyError):
            stored = list(self._stored())
        yield GaugeMetricFamily("diffproof_database_up", "Whether it answers.", bool(stored))
        yield from stored

    def _stored(self) -> Iterator[Metric]:
        counts, now = self._store.queue.counts(), time.time()
        jobs = GaugeMetricFamily("diffproof_jobs", "The jobs that are kept.", labels=["state"])
        for state in get_args(JobState):
            jobs.add_metric([state], counts.get(state, (0, now))[0])
        yield jobs
        oldest = min(counts.get(state, (0, now))[1] for state in UNFINISHED)
        yield GaugeMetricFamily(
            "diffproof_oldest_job_seconds", "Of those unfinished.", now - oldest
        )
        reviews = GaugeMetricFamily(
            "diffproof_reviews", "The reviews that are kept.", labels=["state", "verdict"]
        )
        for labels, count in self._store.reviews.counts().items():
            reviews.add_metric(labels, count)
        yield reviews
        workers = len(self._store.workers.beats())
        yield GaugeMetricFamily("diffproof_workers", "Those not known to be dead.", workers)
