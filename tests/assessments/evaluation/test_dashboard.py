"""Tests of the analysis job, the dashboard pages and version promotion."""

import csv
import io
import random
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.automated_scoring.models.flags import Flag
from assessments.automated_scoring.models.scores import MachineScore
from assessments.automated_scoring.services import training
from assessments.evaluation.models.analyses import ANALYSE, PREVIEW
from assessments.evaluation.selectors.analysis import get_analysis
from assessments.evaluation.services import analysis_requests, promotion, subgroups
from assessments.imports.services.imports import ImportOptions, import_synchronously
from assessments.jobs import runner
from assessments.jobs.models import Job
from assessments.ratings.models.ratings import Rating, ResolvedScore
from assessments.ratings.services import plans, rater_statuses, ratings
from assessments.web.dashboard import today_summary
from scoring.errors import InputError
from tests.support.factories import make_prompt, train_and_score
from tests.support.rating_builders import get_essay_quality, import_reads, make_essays, make_version

PAGES = (
    "dashboard",
    "agreement",
    "raters",
    "agreement-report",
    "rated-essays",
    "versions",
    "audit",
)


def run_analysis(prompt):
    analysis_requests.request_analysis(prompt)
    analysis_requests.expedite_analysis(prompt)
    runner.run_due_jobs([ANALYSE])
    assert jobs.filter_jobs_by_subject(ANALYSE, prompt).get().state == "done"
    return get_analysis(prompt.traits.first(), with_subgroups=True)


def create_rated_essays(prompt, count, machine=get_essay_quality):
    trait, essays = prompt.traits.get(), make_essays(prompt, count)
    import_reads(
        trait,
        [
            (record, name, get_essay_quality(record))
            for record in essays
            for name in ("ann", "b/o?")
        ],
    )
    make_version(prompt, {essay: machine(essay) for essay in prompt.submissions.all()})
    return essays


def spread_rating_times(prompt):
    """Set the ratings' times one minute apart per essay, as if they came from the queue."""
    stored_ratings = list(Rating.objects.filter(trait__prompt=prompt))
    for rating in stored_ratings:
        rating.seconds = 60
        rating.created_at = datetime(2020, 1, 1, tzinfo=UTC) + timedelta(
            minutes=rating.submission_id
        )
    Rating.objects.bulk_update(stored_ratings, ["seconds", "created_at"])
    ratings.recompute_resolved_scores(prompt.traits.get())


def get_items_by_kind():
    return {item.kind: item for item in today_summary.get_action_items(Prompt.objects.all())}


def test_pages_render_when_empty_and_have_constant_query_count(
    client, prompt, course_administrator
):
    client.force_login(course_administrator)
    urls = [reverse(name, args=[prompt.pk]) for name in PAGES] + [reverse("today")]

    def capture_queries():
        run_analysis(prompt)
        with CaptureQueriesContext(connection) as captured:
            assert {client.get(url).status_code for url in urls} == {200}
        return [query["sql"].partition(" FROM ")[2][:30] for query in captured]

    capture_queries()
    urls.append(reverse("rater", args=[prompt.pk], query={"name": "b/o?"}))
    make_version(prompt, {})
    create_rated_essays(prompt, 12)
    baseline_queries = capture_queries()
    create_rated_essays(prompt, 120)
    assert capture_queries() == baseline_queries


def test_today_lists_action_items(prompt, trait, course_administrator):
    essays = create_rated_essays(prompt, 36)
    run_analysis(prompt)
    assert get_items_by_kind() == {}
    make_version(prompt, {essay: 7 - get_essay_quality(essay) for essay in essays})
    import_reads(trait, [(essays[0], "cy", "blank")])
    Flag.objects.create(submission=essays[1], kind="repeated", reason="Twice.")
    run_analysis(prompt)
    jobs.request_job(Job.Kind.TRAIN, prompt)
    jobs.filter_jobs_by_subject(Job.Kind.TRAIN, prompt).update(
        state="failed", error="Out of memory."
    )
    items_by_kind = get_items_by_kind()
    assert set(items_by_kind) == {"gates", "adjudication", "flags", "failed_jobs"}
    assert items_by_kind["failed_jobs"].text == "Training: 1 job failed. Out of memory."


def test_rater_drift_and_model_drift_raise_alerts(prompt, trait, course_administrator):
    rng, essays = random.Random(1), make_essays(prompt, 120)
    late = set(essays[70:])

    def draw_rating(essay, shift):
        return trait.scale.round_to_point(
            get_essay_quality(essay) + rng.gauss(shift * (essay in late), 0.35)
        )

    shifts = {"ann": 0, "bo": 0, "cy": 0, "dee": -1}
    import_reads(
        trait,
        [
            (record, name, draw_rating(record, shift))
            for record in essays
            for name, shift in shifts.items()
        ],
    )
    make_version(prompt, {essay: get_essay_quality(essay) for essay in essays})
    run_analysis(prompt)
    assert "rater_drift" not in get_items_by_kind(), "The order of imported ratings is no history"
    spread_rating_times(prompt)
    run_analysis(prompt)
    assert get_items_by_kind()["rater_drift"].text.startswith("dee has drifted down")
    rater_statuses.acknowledge_alerts(prompt, "dee", course_administrator)
    run_analysis(prompt)
    assert "rater_drift" not in get_items_by_kind()
    make_version(prompt, {essay: get_essay_quality(essay) - (essay in late) for essay in essays})
    run_analysis(prompt)
    assert any(
        "points lower" in item.text for item in today_summary.get_action_items(Prompt.objects.all())
    )


def test_analysis_confirms_single_reads_when_gates_pass(
    prompt, trait, course_administrator, raters
):
    (essay,) = make_essays(prompt, 1)
    create_rated_essays(prompt, 36)
    plans.save_plan(prompt, course_administrator, {"machine_reads": True, "second_read_share": 0})
    plans.set_window(prompt, course_administrator, True)
    ratings.rate_submission(essay, raters[2], {trait: get_essay_quality(essay)})
    assert ResolvedScore.objects.get(submission=essay).needs == "stand_in"
    run_analysis(prompt)
    assert ResolvedScore.objects.values_list("basis", "needs").get(submission=essay) == (
        "confirmed",
        "",
    )


def test_subgroups_require_administrator_and_minimum_size(
    client, prompt, course_administrator, teacher
):
    essays = create_rated_essays(prompt, 36)
    groups = ["Basque"] * 20 + ["basque "] * 7 + ["Manx"] * 9
    rows = (f"{essay.external_id};X;{group}" for essay, group in zip(essays, groups, strict=True))
    table = "\n".join(["ID;Name;Language", *rows, "nobody;X;Manx"]).encode()
    assert subgroups.import_subgroups(prompt, course_administrator, "groups.csv", table) == (36, 1)
    run_analysis(prompt)

    def get_visible_labels(user):
        client.force_login(user)
        names = ("agreement", "agreement-report", "rsmtool", "subgroups", "audit")
        text = "".join(client.get(reverse(name, args=[prompt.pk])).text for name in names)
        for group in ("Basque", "Manx"):
            query = {"category": "Language", "group": group}
            listed = client.get(reverse("rated-essays", args=[prompt.pk], query=query))
            text += group * (
                "/essays/" + str(essays[0 if group == "Basque" else -1].pk) + "/" in listed.text
            )
        return {word for word in ("Language", "Basque", "Manx") if word in text}

    assert (get_visible_labels(course_administrator), get_visible_labels(teacher)) == (
        {"Language", "Basque"},
        set(),
    )
    with pytest.raises(InputError, match="row 3: an earlier row gives another"):
        subgroups.import_subgroups(
            prompt, course_administrator, "groups.csv", b"id,Year\ne1,7\ne1,8\n"
        )


def test_rsmtool_export_uses_rater_scale(client, course, course_administrator):
    summed = {
        "minimum": 2,
        "maximum": 12,
        "rater_minimum": 1,
        "rater_maximum": 6,
        "resolution": "sum",
    }
    prompt = make_prompt(course, traits={"Overall": summed})
    twice, once = make_essays(prompt, 2)
    import_reads(prompt.traits.get(), [(twice, "ann", 3), (twice, "bo", 4), (once, "ann", 5)])
    make_version(prompt, {twice: 7.2, once: 13})
    client.force_login(course_administrator)
    assert list(csv.reader(io.StringIO(client.get(reverse("rsmtool", args=[prompt.pk])).text))) == [
        ["spkitemid", "sc1", "sc2", "system"],
        ["e0", "3", "4", "3.6"],
        ["e1", "5", "", "6"],
    ]


def test_analysis_fits_raters_imported_without_texts(course):
    rows = (
        f"{n},{name},{n % 4 + 1 + kind},{(n + kind) % 3 + 1}"
        for n in range(40)
        for name, kind in (("ann", 0), ("bo", 1))
    )
    table = "\n".join(["id,rater,score,style", *rows]).encode()
    prompt = import_synchronously(course, "ratings.csv", table, ImportOptions()).prompts.get()
    ann, bo = run_analysis(prompt)["raters"]
    assert ann["severity"]["low"] > 0 > bo["severity"]["high"] and ann["halo"]["r"]["n"] == 40
    assert list(prompt.jobs.values_list("kind", flat=True)) == [ANALYSE]


def test_promotion_in_open_window_requires_preview(client, trained_prompt, course_administrator):
    prompt, trait = trained_prompt, trained_prompt.traits.get()
    prompt.refresh_from_db()
    first = prompt.active_version
    plans.set_window(prompt, course_administrator, True)
    for essay in prompt.submissions.all()[:18]:
        ratings.rate_submission(essay, course_administrator, {trait: 6}, final=True)
    train_and_score()
    prompt.refresh_from_db()
    candidate = prompt.versions.first()
    assert candidate != first == prompt.active_version
    with pytest.raises(InputError, match="Wait for the preview"):
        promotion.promote_version(candidate, course_administrator)

    def get_current_scores():
        return dict(MachineScore.objects.filter_current().values_list("submission", "score"))

    client.force_login(course_administrator)
    original = get_current_scores()
    for version, button in ((candidate, "Promote version 2"), (first, "Roll back to version 1")):
        before, url = get_current_scores(), reverse("compare-version", args=[version.pk])
        client.get(url)
        runner.run_due_jobs([PREVIEW])
        page = client.get(url)
        assert button in page.text and get_current_scores() == before
        previewed_scores = {
            record.submission_id: record.score for record in page.context["changed"].rows
        }
        client.post(reverse("promote-version", args=[version.pk]))
        runner.run_due_jobs([Job.Kind.SCORE])
        assert previewed_scores and get_current_scores() == before | previewed_scores
    assert get_current_scores() == original
    promotions = prompt.audit_entries.filter(actor=course_administrator, action="model")
    assert promotions[0].summary == "Version 1 began to score, in place of version 2"


def test_scale_change_activates_new_version_in_open_window(prompt, trait, course_administrator):
    essays = make_essays(prompt, 12)
    import_reads(trait, [(essay, "ann", get_essay_quality(essay)) for essay in essays])
    training.request_training(prompt)
    train_and_score()
    plans.save_plan(prompt, course_administrator, {}, "sum")
    plans.set_window(prompt, course_administrator, True)
    train_and_score()
    prompt.refresh_from_db()
    assert prompt.active_version.number == 2
