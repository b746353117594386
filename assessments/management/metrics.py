"""Prometheus metrics, read from the database, so that one process reports for every machine."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import timedelta

from django.db import connection
from django.db.models import Count, F, Min
from django.db.models.functions import Now
from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import GaugeMetricFamily

from assessments import jobs
from assessments.jobs.kinds import JOB_KINDS
from assessments.jobs.models import Job
from assessments.jobs.status import get_live_workers

RECENT_WINDOW = timedelta(minutes=5)
QUANTILES = (0.5, 0.95, 1.0)
INCOMPLETE_STATES = (Job.State.PENDING, Job.State.RUNNING, Job.State.FAILED)


def serve_metrics(host: str, port: int) -> None:
    registry = CollectorRegistry()
    registry.register(JobMetricsCollector())
    start_http_server(port, host, registry)


class JobMetricsCollector:
    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            yield from (
                _collect_worker_counts(),
                _collect_job_counts(),
                _collect_queue_ages(),
                *_collect_timings(),
            )
        finally:
            # Each scrape runs in its own thread, with its own connection.
            connection.close()


def _create_gauge(name: str, description: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"secondreader_{name}", description, labels=labels)


def _collect_worker_counts() -> GaugeMetricFamily:
    gauge = _create_gauge("workers", "Workers with a recent heartbeat.", "queue")
    live_counts = Counter(get_live_workers().values_list("queue", flat=True))
    for queue in jobs.QUEUES:
        gauge.add_metric([queue], live_counts[queue])
    return gauge


def _collect_job_counts() -> GaugeMetricFamily:
    gauge = _create_gauge("jobs", "Jobs that are pending, running or failed.", "kind", "state")
    rows = (
        Job.objects.filter(state__in=INCOMPLETE_STATES)
        .values_list("kind", "state")
        .annotate(Count("pk"))
    )
    counts = {(kind, state): count for kind, state, count in rows}
    for kind in JOB_KINDS:
        for state in INCOMPLETE_STATES:
            gauge.add_metric([kind, state.value], counts.get((kind, state.value), 0))
    return gauge


def _collect_queue_ages() -> GaugeMetricFamily:
    gauge = _create_gauge("queue_age_seconds", "How long the oldest due job has waited.", "kind")
    for kind in JOB_KINDS:
        age = jobs.get_due_jobs(kind).aggregate(age=Now() - Min("due_at"))["age"]
        gauge.add_metric([kind], age.total_seconds() if age else 0)
    return gauge


def _collect_timings() -> tuple[GaugeMetricFamily, ...]:
    help_suffix = "of the jobs done in the last five minutes."
    done_gauge = _create_gauge("recent_jobs", f"The number {help_suffix}", "kind")
    retry_gauge = _create_gauge("recent_retries", f"The failed attempts {help_suffix}", "kind")
    wait_gauge = _create_gauge(
        "wait_seconds", f"From due to claimed, {help_suffix}", "kind", "quantile"
    )
    run_gauge = _create_gauge(
        "run_seconds", f"From claimed to stored, {help_suffix}", "kind", "quantile"
    )
    recent_jobs = Job.objects.filter(finished_at__gte=Now() - RECENT_WINDOW, state=Job.State.DONE)
    by_kind = defaultdict(list)
    for kind, *values in recent_jobs.values_list(
        "kind", "attempts", F("started_at") - F("due_at"), F("finished_at") - F("started_at")
    ):
        by_kind[kind].append(values)
    for kind, rows in by_kind.items():
        attempts, wait_times, run_times = map(sorted, zip(*rows, strict=True))
        done_gauge.add_metric([kind], len(rows))
        retry_gauge.add_metric([kind], sum(attempts) - len(rows))
        for gauge, durations in ((wait_gauge, wait_times), (run_gauge, run_times)):
            for quantile in QUANTILES:
                duration = durations[round(quantile * (len(durations) - 1))]
                gauge.add_metric([kind, f"{quantile:g}"], duration.total_seconds())
    return done_gauge, retry_gauge, wait_gauge, run_gauge
