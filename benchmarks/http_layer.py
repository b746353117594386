"""Overhead of the authenticated HTTP layer over direct model calls, for one short text."""

import argparse
import json
import os
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from statistics import median, quantiles

from benchmarks.data import read_rows
from tests.support.installation import LocalInstallation, wait_until

CALL_COUNT, ROUND_COUNT, CLIENT_COUNT = 1000, 10, 4


def run(data_directory: Path, arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks http_layer")
    parser.add_argument("--examples", type=int, default=10, help="the most for each label")
    max_examples = parser.parse_args(arguments).examples
    rows = read_rows(data_directory / "banking77" / "messages.csv")
    with tempfile.TemporaryDirectory() as directory, LocalInstallation(Path(directory)) as site:
        site.attach_current_process()
        from django.contrib.auth.models import User

        from assessments.accounts.services import tokens
        from assessments.jobs import runner
        from assessments.short_texts.models import (
            TRAIN_SHORT_TEXTS,
            ShortTextResponse,
            ShortTextTask,
        )
        from assessments.short_texts.services import task_models, tasks
        from scoring.estimators.classification.classifier import Classifier
        from scoring.estimators.classification.examples import Message

        user, label_counts = User.objects.create_user("developer"), Counter[str]()
        examples = []
        for row in rows:
            label_counts[row["label"]] += 1
            if label_counts[row["label"]] <= max_examples and row["split"] == "train":
                examples.append(ShortTextResponse(text=row["text"], label=row["label"]))
        task = tasks.create_task(
            ShortTextTask(kind=ShortTextTask.Kind.TEXT, name="Banking", owner=user), examples
        )
        runner.run_due_jobs([TRAIN_SHORT_TEXTS])
        classifier = task_models.load_version(task.versions.get(), is_question=False)
        assert isinstance(classifier, Classifier)
        secret = tokens.create_token(user, "Benchmark", ["classify"])
        server = site.start_process_group("--only", "web", "--no-demo")
        wait_until(site.get_health_status, "the server", poll_interval=0.2)

        def connect_client() -> Callable[[str], None]:
            return _make_request_function(
                site.port, secret, f"/api/v1/label-sets/{task.pk}/classify/"
            )

        # Neither process has seen these texts, so there are no cache hits.
        texts = list(dict.fromkeys(row["text"] for row in rows if row["split"] == "test"))
        classify_text, direct_cpu, served_cpu, latencies = connect_client(), 0.0, 0.0, []
        classify_text("Warming up")
        classifier.predict([Message("Warming up")])
        for number in range(ROUND_COUNT):
            batch = texts[number:CALL_COUNT:ROUND_COUNT]
            started = time.process_time()
            for text in batch:
                classifier.predict([Message(text)])
            direct_cpu += time.process_time() - started
            started = _read_cpu_seconds(server.pid)
            latencies += _measure_latencies(classify_text, batch)
            served_cpu += _read_cpu_seconds(server.pid) - started
        print(
            f"Processor time a message: bare model {1000 * direct_cpu / CALL_COUNT:.1f} ms, served "
            f"{1000 * served_cpu / CALL_COUNT:.1f} ms. "
            f"HTTP adds {served_cpu / direct_cpu - 1:.2f} of the model's."
        )
        _print_latencies("One client", latencies)
        batches = [
            texts[CALL_COUNT + number : 2 * CALL_COUNT : CLIENT_COUNT]
            for number in range(CLIENT_COUNT)
        ]
        with ThreadPoolExecutor(CLIENT_COUNT) as executor:
            client_latencies = executor.map(
                lambda batch: _measure_latencies(connect_client(), batch), batches
            )
            _print_latencies(
                f"{CLIENT_COUNT} clients",
                [latency for batch in client_latencies for latency in batch],
            )


def _make_request_function(port: int, secret: str, path: str) -> Callable[[str], None]:
    connection = HTTPConnection("127.0.0.1", port, timeout=120)
    headers = {"Authorization": f"Bearer {secret}", "Content-Type": "application/json"}

    def post_text(text: str) -> None:
        connection.request("POST", path, json.dumps({"text": text}).encode(), headers)
        response = connection.getresponse()
        body = response.read()
        assert response.status == 200, body

    return post_text


def _measure_latencies(post_text: Callable[[str], None], texts: Sequence[str]) -> list[float]:
    latencies = []
    for text in texts:
        started = time.perf_counter()
        post_text(text)
        latencies.append(1000 * (time.perf_counter() - started))
    return latencies


def _read_cpu_seconds(pid: int) -> float:
    """Return the user and system CPU seconds of process `pid`, from Linux's /proc."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _print_latencies(title: str, latencies: Sequence[float]) -> None:
    p95 = quantiles(latencies, n=20)[-1]
    print(f"{title}: median {median(latencies):.1f} ms, 95th percentile {p95:.1f} ms")
