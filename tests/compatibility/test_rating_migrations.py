"""The data migration, on rows in the states that version 0.1.0 left."""

from importlib import import_module

import pytest
from django.contrib.auth.models import User
from django.db import connection

from assessments.assignments.models.submissions import Submission
from assessments.assignments.services import submissions
from assessments.grading.models import Grade
from assessments.grading.services import grades
from assessments.jobs.models import Job
from assessments.ratings.models.plans import Anchor
from assessments.ratings.models.ratings import Rating, ResolvedScore
from assessments.ratings.services import anchors, plans, ratings
from assessments.ratings.services.ratings import RESOLVED_FIELDS
from tests.support.migration_state import get_historical_apps
from tests.support.rating_builders import make_essays

SUMMED = {"minimum": 2, "maximum": 12, "rater_minimum": 1, "rater_maximum": 6, "resolution": "sum"}


@pytest.fixture(scope="module")
def run_repair():
    migration_name = "0013_repair_resolved_scores"
    apps, later_apps = get_historical_apps(migration_name), get_historical_apps()
    repair = import_module(f"assessments.migrations.{migration_name}").repair_resolved_scores
    link_raters = import_module("assessments.migrations.0021_link_accounts").link_raters

    def apply_migrations():
        # At that migration, every rating still holds its rater's username.
        for account in User.objects.all():
            Rating._base_manager.filter(rater=account).update(rater_name=account.username)
        repair(apps, connection.schema_editor())
        link_raters(later_apps)

    return apply_migrations


def get_scores():
    return list(ResolvedScore.objects.order_by("submission").values_list(*RESOLVED_FIELDS))


@pytest.mark.parametrize("rule", [{}, SUMMED])
@pytest.mark.parametrize("share", [0, 100])
def test_removed_anchors_are_resolved_by_resolution_rule(
    prompt, course_administrator, raters, run_repair, rule, share
):
    prompt.traits.update(**{"step": 1, **rule})
    trait = prompt.traits.get()
    read_sets = [[], [2], [2, 3], [2, 5], ["blank"], ["blank", 4]]
    plans.save_plan(prompt, course_administrator, {"second_read_share": share})
    plans.set_window(prompt, course_administrator, True)
    *essays, retained = make_essays(prompt, len(read_sets) + 1)
    for essay, reads in zip(essays, read_sets, strict=True):
        for rater, score in zip(raters, reads, strict=False):
            ratings.rate_submission(essay, rater, {trait: score})
    anchors.save_anchor(retained, course_administrator, "example", {trait: 6})
    expected = get_scores()
    for essay in essays:
        anchors.save_anchor(essay, course_administrator, "example", {trait: 6}).delete()
    assert get_scores() != expected
    run_repair()
    assert get_scores() == expected
    ratings.recompute_resolved_scores(trait)
    assert get_scores() == expected


def test_corrected_rating_clears_blind_value(prompt, trait, course_administrator, run_repair):
    for essay, correction in zip(make_essays(prompt, 2), (4, 1), strict=True):
        ratings.rate_submission(essay, course_administrator, {trait: 1}, final=True)
        ratings.rate_submission(
            essay, course_administrator, {trait: correction}, final=True, saw_machine=True
        )
    ResolvedScore.objects.update(blind_value=1)
    Job.objects.update(state="done")
    run_repair()
    scores = ResolvedScore.objects.order_by("submission").values_list("value", "blind_value")
    assert list(scores) == [(4, None), (1, 1)]
    assert prompt.jobs.get(kind="analyse").state == "pending"


def test_pasted_anchors_are_hidden_from_submissions(
    prompt, trait, course_administrator, administrator_client, run_repair
):
    external_ids = ("anchor-s0123456789ab", "anchor-sba9876543210", "anchor-paper")
    saved, unsaved, ordinary = (
        submissions.create_submission(prompt, f"Text of {external_id}", external_id=external_id)
        for external_id in external_ids
    )
    anchors.save_anchor(saved, course_administrator, "example", {trait: 5})
    ratings.rate_submission(unsaved, course_administrator, {trait: 3})
    grades.release_grade(saved, course_administrator)
    run_repair()
    assert list(prompt.submissions.all()) == [ordinary]
    assert (Submission.with_hidden.count(), Anchor.objects.get().get_agreed_score(trait)) == (3, 5)
    assert not (get_scores() or Grade.objects.exists() or Rating.objects.filter(withdrawn=False))
    assert [job.submission for job in Job.objects.filter(kind="score")] == [ordinary]
    assert (
        f"/essays/{unsaved.pk}/anchor/"
        in administrator_client.get(f"/prompts/{prompt.pk}/anchors/").text
    )
