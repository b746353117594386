"""API limits, on a real server and workers. A trial's time includes the jobs that it queues."""

import json
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.client import RetryingClient
from benchmarks.limits.trials import (
    MAX_MEMORY_BYTES,
    TIMEOUT_SECONDS,
    Outcome,
    ProseGenerator,
    Trial,
    generate_gibberish,
)
from tests.support.installation import LocalInstallation, wait_until

TRAIT = {"name": "Overall", "minimum": 0, "maximum": 5}


@dataclass(frozen=True)
class ApiLimit:
    name: str
    size: int
    path: str
    build_body: Callable[[int], object]


def run_trials(
    prose: ProseGenerator, exceed_options: Sequence[bool], name_filter: str
) -> Iterator[Trial]:
    with tempfile.TemporaryDirectory() as directory, LocalInstallation(Path(directory)) as site:
        site.attach_current_process()
        if not (
            selected_limits := [
                limit for limit in _iterate_limits(prose) if name_filter in limit.name
            ]
        ):
            return
        client = RetryingClient.from_installation(site)
        server = psutil.Process(site.start_process_group("--no-demo").pid)
        site.wait_until_healthy()
        processes = [server, *server.children()]
        for process in processes:
            process.rlimit(psutil.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
        _create_resources(client, prose)
        for limit in selected_limits:
            yield from (
                _run_trial(limit, exceeds_limit, client, processes)
                for exceeds_limit in exceed_options
            )


def _create_resources(client: RetryingClient, prose: ProseGenerator) -> None:
    """Create a course, a corpus, a prompt with a model, a question and a label set."""
    client.request_json("courses/", {"name": "Limits"})
    client.request_json("corpora/", {"name": "Limits"})
    client.request_json("prompts/", {"course": 1, "title": "Limits", "traits": [TRAIT]})
    client.request_json(
        "submissions/batch/", {"prompt": 1, "essays": _wrap_texts(prose.take_essays(30))}
    )
    client.request_json("questions/", {"references": [prose(200)], "scale": {"maximum": 2}})
    examples = [
        {"text": text[:80], "label": "ab"[n % 2]} for n, text in enumerate(prose.take_essays(20))
    ]
    client.request_json("label-sets/", {"examples": examples})
    _wait_for_jobs()


def _wrap_texts(texts: Sequence[str]) -> list[dict[str, str]]:
    return [{"text": text} for text in texts]


def _iterate_limits(prose: ProseGenerator) -> Iterator[ApiLimit]:
    from django.conf import settings

    from assessments.api import comparisons, corpora, short_text_tasks
    from assessments.assignments.services import rubrics, submissions
    from assessments.short_texts.services import prediction
    from corpora.limits import MAX_SOURCE_CHARACTERS
    from scoring.estimators.classification.examples import MAX_MESSAGE_CHARACTERS
    from scoring.estimators.short_answer.question import MAX_REFERENCES
    from scoring.task import MAX_TEXT_CHARACTERS
    from scoring.uses import recall, relevance

    def make_texts(count: int, length: int = 60) -> list[str]:
        text = prose(count * length)
        return [text[start : start + length] for start in range(0, len(text), length)]

    def make_padded_body(size: int) -> bytes:
        return json.dumps({"text": "Hello"}).encode().ljust(size)

    def make_nested_body(depth: int) -> bytes:
        # There is no documented depth limit: any nested value of `text` must be rejected.
        return b'{"text": %b"Hello"%b}' % (b"[" * 100_000 * depth, b"]" * 100_000 * depth)

    def make_rubric_body(count: int) -> object:
        traits = [TRAIT | {"name": f"Trait {n}"} for n in range(count)]
        return {"course": 1, "title": "Traits", "traits": traits}

    def make_examples_body(count: int) -> object:
        return {
            "examples": [{"text": t, "label": "ab"[len(t.split()) % 2]} for t in make_texts(count)]
        }

    def make_similarity_body(size: int) -> object:
        return {"first": prose(size // 2), "second": prose(size - size // 2)}

    classify_path, score_path = "label-sets/2/classify/", "questions/1/score/"
    max_message, max_essay = MAX_MESSAGE_CHARACTERS, MAX_TEXT_CHARACTERS
    for row in (
        ("a body", settings.DATA_UPLOAD_MAX_MEMORY_SIZE, classify_path, make_padded_body),
        ("nesting", 0, classify_path, make_nested_body),
        ("a message", max_message, classify_path, lambda n: {"text": generate_gibberish(n)}),
        ("a short answer", max_message, score_path, lambda n: {"text": generate_gibberish(n)}),
        ("an essay", max_essay, "submissions/", lambda n: {"prompt": 1, "text": prose(n)}),
        ("a draft", max_essay, "prompts/1/feedback/", lambda n: {"text": prose(n)}),
        (
            "essays at once",
            submissions.MAX_BATCH_SIZE,
            "submissions/batch/",
            lambda n: {"prompt": 1, "essays": _wrap_texts(prose.take_essays(n))},
        ),
        (
            "a batch of messages",
            prediction.MAX_TEXTS,
            "label-sets/2/classify-batch/",
            lambda n: {"messages": _wrap_texts(make_texts(n))},
        ),
        (
            "a batch of answers",
            prediction.MAX_TEXTS,
            "questions/1/score-batch/",
            lambda n: {"answers": _wrap_texts(make_texts(n))},
        ),
        (
            "examples at once",
            short_text_tasks.MAX_TEXTS_PER_REQUEST,
            "label-sets/",
            make_examples_body,
        ),
        (
            "reference answers",
            MAX_REFERENCES,
            "questions/",
            lambda n: {"references": make_texts(n, max_message), "scale": {"maximum": 2}},
        ),
        ("traits", rubrics.MAX_TRAITS, "prompts/", make_rubric_body),
        (
            "a source",
            MAX_SOURCE_CHARACTERS,
            "corpora/1/documents/",
            lambda n: {"title": "Book", "text": prose(n)},
        ),
        (
            "documents at once",
            corpora.MAX_DOCUMENTS,
            "corpora/",
            lambda n: {
                "name": "A",
                "documents": [{"title": "A", "text": t} for t in make_texts(n)],
            },
        ),
        ("texts to compare", comparisons.MAX_CHARACTERS, "similarity/", make_similarity_body),
        (
            "references for relevance",
            relevance.MAX_REFERENCES,
            "relevance/",
            lambda n: {"references": make_texts(n, 1400), "sources": make_texts(100, 1400)},
        ),
        (
            "readings",
            comparisons.MAX_TEXTS,
            "reading-matches/",
            lambda n: {"readings": make_texts(n, 700), "essays": make_texts(200, 700)},
        ),
        (
            "sentences to recall",
            recall.MAX_SENTENCES,
            "recall/",
            lambda n: {"source": "Bees carry pollen. " * n, "retellings": make_texts(200, 1000)},
        ),
    ):
        yield ApiLimit(f"API: {row[0]}", *row[1:])


def _wait_for_jobs() -> str:
    """Wait for due jobs, then delete those that failed or were retried and return their errors."""
    from django.db.models.functions import Now

    from assessments.jobs.models import Job

    unfinished = Job.objects.filter(state__in=("pending", "running"), due_at__lte=Now())
    wait_until(lambda: not unfinished.exists(), "the jobs", TIMEOUT_SECONDS, poll_interval=0.2)
    failed_jobs = Job.objects.filter(state="failed") | Job.objects.filter(attempts__gt=1)
    errors = [job.error or f"{job} needed another attempt." for job in failed_jobs]
    failed_jobs.delete()
    return " ".join(errors)


def _run_trial(
    limit: ApiLimit, exceeds_limit: bool, client: RetryingClient, processes: list[psutil.Process]
) -> Trial:
    body = limit.build_body(limit.size + exceeds_limit)
    for process in processes:
        # Writing 5 resets the process's peak resident set size (VmHWM).
        Path(f"/proc/{process.pid}/clear_refs").write_text("5")
    started = time.perf_counter()
    status, response_body = client.request_json(limit.path, body)
    failure = "" if exceeds_limit else _wait_for_jobs()
    seconds = time.perf_counter() - started
    outcome: Outcome = "accepted" if status < 400 else "refused" if status < 500 else "broke"
    message = failure or (response_body["detail"] if status >= 400 else "")
    megabytes = max(map(_read_peak_megabytes, processes))
    return Trial(
        limit.name, exceeds_limit, "broke" if failure else outcome, seconds, megabytes, message
    )


def _read_peak_megabytes(process: psutil.Process) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024
