"""CPU time of one essay's complete plagiarism check, at two index sizes a factor of 10 apart."""

import itertools
import time
from pathlib import Path

import psutil
from django.db import connection, transaction

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.models.submissions import Submission
from assessments.assignments.selectors import scoring_tasks
from assessments.automated_scoring.services import plagiarism, plagiarism_index
from assessments.courses.models import Course
from benchmarks.data import load_asap
from benchmarks.load.texts import generate_essays
from scoring.text.analysis import analyse_text
from tests.support.installation import LocalInstallation

QUERY_COUNT = 100


def measure_part(site: LocalInstallation, data_directory: Path, essay_count: int) -> None:
    essay_set = load_asap(data_directory)[0]
    course = Course.objects.create(name="Index")
    prompt = Prompt.objects.create(course=course, title="Computers", text=essay_set.task.prompt)
    Trait.objects.create(prompt=prompt, minimum=2, maximum=12)
    matcher = plagiarism.fit_cached_matcher(scoring_tasks.build_task(prompt), ())
    new, real = (
        essay_set.essays[: 2 * QUERY_COUNT],
        [essay.text for essay in essay_set.essays[2 * QUERY_COUNT :]],
    )
    texts = itertools.chain(real, generate_essays(essay_set.essays[2 * QUERY_COUNT :]))
    costs = []
    for size, queries in ((essay_count // 10, new[:QUERY_COUNT]), (essay_count, new[QUERY_COUNT:])):
        while (missing := size - prompt.submissions.count()) > 0:
            batch = itertools.islice(texts, min(missing, 1000))
            rows = [Submission(prompt=prompt, text=text, compared=True) for text in batch]
            Submission.objects.bulk_create(rows)
            keys = {
                row.pk: matcher.compute_fingerprints(analyse_text(row.text, "en")) for row in rows
            }
            plagiarism_index.index_and_query(prompt.pk, (prompt.pk,), keys)
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE")
        _check_plagiarism(prompt, "This fills the caches.")
        before = _read_cpu_seconds()
        for essay in queries:
            _check_plagiarism(prompt, essay.text)
        costs.append((_read_cpu_seconds() - before) / QUERY_COUNT)
        hit_count = sum(
            row.pk in _check_plagiarism(prompt, _take_first_half(row.text))
            for row in rows[-QUERY_COUNT:]
        )
        print(
            f"Against {size:,} essays: {costs[-1] * 1000:.1f} ms of CPU;",
            f"found {hit_count} of {QUERY_COUNT} copies of half of a lately stored essay",
            flush=True,
        )
    print(f"Ratio {costs[1] / costs[0]:.2f}")


def _take_first_half(text: str) -> str:
    return text[: len(text) // 2]


def _check_plagiarism(prompt: Prompt, text: str) -> set[int | None]:
    """Store `text` as a submission, check it, and return the ids of the matched submissions."""
    result = plagiarism.check_submissions(
        prompt, [Submission.objects.create(prompt=prompt, text=text)]
    )
    with transaction.atomic():
        plagiarism.store_result(result)
    return {match.other_id for match in result.new_matches}


def _read_cpu_seconds() -> float:
    """Return the CPU seconds of this process plus those of its PostgreSQL backend, if any."""
    if connection.vendor == "sqlite":
        return time.process_time()
    server = psutil.Process(connection.connection.get_backend_pid())
    return time.process_time() + sum(server.cpu_times()[:2])
