"""Dashboard and rating queue latency at 10,000 and 100,000 ratings, and ELLIPSE import time."""

import argparse
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from benchmarks.page_timing import Timings, create_installation, measure_best_time
from tests.support.installation import LocalInstallation, run_in_subprocess
from tests.support.simulated_raters import format_rater_name, simulate_session

if TYPE_CHECKING:
    from django.test import Client

    from assessments.assignments.models.prompts import Prompt

RATING_COUNTS = (10_000, 100_000)
SECOND_READ_SHARE = 0.25
UNRATED_COUNT = 200
TEXT = "Bees carry pollen from one orchard to the next, and so they feed us all. " * 25


def _create_simulated_prompt(rating_count: int) -> Prompt:
    """Create a prompt with 12 simulated raters, synthetic machine scores and an open window."""
    from assessments.assignments.models.audit import AuditEntry
    from assessments.assignments.models.prompts import Prompt, Trait
    from assessments.assignments.models.submissions import Submission
    from assessments.automated_scoring.models.scores import MachineScore
    from assessments.automated_scoring.models.versions import ModelVersion
    from assessments.courses.models import Course
    from assessments.evaluation.models.subgroups import Membership
    from assessments.ratings.models.ratings import Rating
    from assessments.ratings.services import plans
    from corpora.models import StoredSpace

    session = simulate_session(
        0, essays=round(rating_count / (1 + SECOND_READ_SHARE)), second_reads=SECOND_READ_SHARE
    )
    course = Course.objects.create(name="Simulated")
    prompt = Prompt.objects.create(course=course, title="Simulated")
    trait = Trait.objects.create(prompt=prompt, minimum=1, maximum=6)
    essays = Submission.objects.bulk_create(
        Submission(prompt=prompt, external_id=str(n), text=TEXT if n < 0 else "Bees.")
        for n in (*session.machine, *range(-UNRATED_COUNT, 0))
        if isinstance(n, int)
    )
    space = StoredSpace.objects.create(fingerprint="none", k=1, term_count=1)
    counts = {"essay_count": len(essays), "graded_count": len(essays), "training_seconds": 0}
    version = ModelVersion.objects.create(prompt=prompt, number=1, space=space, **counts)
    Prompt.objects.update(active_version=version, version_pinned=True)
    score_fields = {"trait": trait, "version": version}
    MachineScore.objects.bulk_create(
        MachineScore(
            submission=essay, raw=raw, score=trait.scale.round_to_point(raw), **score_fields
        )
        for essay, raw in zip(essays, session.machine.values(), strict=False)
    )
    rated = [essays[int(str(read.essay))] for read in session.reads]
    Rating.objects.bulk_create(
        Rating(submission=essay, trait=trait, rater_name=read.rater, value=read.score, seconds=90)
        for essay, read in zip(rated, session.reads, strict=True)
    )
    AuditEntry.objects.bulk_create(
        AuditEntry(prompt=prompt, submission=essay, action="rating", summary="Read")
        for essay in rated
    )
    Membership.objects.bulk_create(
        Membership(submission=essay, category="Campus", group=f"Campus {essay.pk % 4}")
        for essay in essays
    )
    plans.save_plan(prompt, None, {"second_read_share": 0})
    plans.set_window(prompt, None, True)
    return Prompt.objects.get()


def _create_superuser_client() -> Client:
    from django.contrib.auth.models import User
    from django.test import Client

    client = Client(headers={"host": "127.0.0.1"})
    client.force_login(User.objects.create_superuser("chief"))
    return client


def _run_analysis(prompt: Prompt) -> None:
    from assessments.evaluation.models.analyses import ANALYSE
    from assessments.evaluation.services import analysis_requests
    from assessments.jobs import runner

    analysis_requests.expedite_analysis(prompt)
    runner.run_due_jobs([ANALYSE])


def measure_pages(site: LocalInstallation, rating_count: int) -> Timings:
    site.attach_current_process()
    from django.db import connection
    from django.urls import reverse

    prompt, client = _create_simulated_prompt(rating_count), _create_superuser_client()
    if connection.vendor == "postgresql":
        # Autovacuum would have updated the planner statistics before this many ratings arrived.
        connection.cursor().execute("ANALYZE")
    timings = {"the worker's analysis": measure_best_time(lambda: _run_analysis(prompt), 1)}
    cell = {"compared": 1, "human_low": 3, "human_high": 3, "machine_low": 4, "machine_high": 4}
    routes = ("dashboard", "agreement", "raters", "agreement-report", "versions", "audit")
    pages = {"today": reverse("today")} | {
        route: reverse(route, args=[prompt.pk]) for route in routes
    }
    pages["one rater"] = reverse("rater", args=[prompt.pk], query={"name": format_rater_name(3)})
    pages["a cell's essays"] = reverse("rated-essays", args=[prompt.pk], query=cell)
    pages["a rater's essays"] = reverse(
        "rated-essays", args=[prompt.pk], query={"rater": format_rater_name(3)}
    )

    def get_page(url: str) -> None:
        if (status := client.get(url).status_code) != 200:
            raise RuntimeError(f"{url} answered {status}")

    for label, url in pages.items():
        timings[label] = measure_best_time(partial(get_page, url))
    leases = [client.post(reverse("next-lease", args=[prompt.pk]))["Location"]]

    def rate_next_essay() -> None:
        leases.append(client.post(leases[-1], {f"trait{prompt.traits.get().pk}": 3})["Location"])
        get_page(leases[-1])

    return timings | {"rate an essay and get the next": measure_best_time(rate_next_essay)}


def measure_ellipse_import(site: LocalInstallation, table_path: Path) -> Timings:
    site.attach_current_process()
    from assessments.courses.models import Course
    from assessments.evaluation.selectors.analysis import get_analysis
    from assessments.imports.services.imports import ImportOptions, import_synchronously

    course, content = Course(name="ELLIPSE"), table_path.read_bytes()
    timings = {
        "import": measure_best_time(
            lambda: import_synchronously(course, table_path.name, content, ImportOptions()), 1
        )
    }
    prompt = course.prompts.get()
    timings["analysis"] = measure_best_time(lambda: _run_analysis(prompt), 1)
    analyses = [get_analysis(trait, with_subgroups=False) or {} for trait in prompt.traits.all()]
    print(f"ELLIPSE: {len(analyses)} traits, {len(analyses[0]['raters'])} raters", flush=True)
    return timings


def run(data_directory: Path, arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks dashboard")
    parser.add_argument("--postgres", action="store_true", help="in place of SQLite")
    parser.add_argument("--only", choices=("pages", "ellipse"))
    options = parser.parse_args(arguments)
    if options.only != "ellipse":
        results = []
        for size in RATING_COUNTS:
            with create_installation(options.postgres) as site:
                results.append(run_in_subprocess(measure_pages, site, size))
        heading = "ms at " + " and ".join(f"{size:,}" for size in RATING_COUNTS)
        print(f"{'':32}{heading:26}ratio  queries")
        for label, (small, small_query_count) in results[0].items():
            large, large_query_count = results[1][label]
            times = f"{1000 * small:10,.0f}{1000 * large:12,.0f}{large / small:9.1f}"
            print(f"{label:32}{times}  {small_query_count}, {large_query_count}")
    if options.only != "pages":
        with create_installation(options.postgres) as site:
            timings = run_in_subprocess(
                measure_ellipse_import, site, data_directory / "raters" / "ellipse.csv"
            )
        print(", ".join(f"{label} {seconds:.1f} s" for label, (seconds, _) in timings.items()))
