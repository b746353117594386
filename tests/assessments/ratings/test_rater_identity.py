"""Tests that raters are identified by account id, independently of the username."""

from datetime import UTC, datetime

import pytest
from django.urls import reverse

from assessments.assignments.models.prompts import Prompt
from assessments.evaluation.models.analyses import ANALYSE, StoredTraitAnalysis
from assessments.evaluation.selectors.analysis import get_analysis
from assessments.evaluation.services import analysis_requests
from assessments.grading.selectors.exports import build_score_table
from assessments.jobs import runner
from assessments.ratings.models.ratings import ResolvedScore
from assessments.ratings.selectors.admission import get_admission
from assessments.ratings.selectors.rater_names import find_rater_key, get_rater_names
from assessments.ratings.services import anchors, rater_statuses, ratings
from assessments.ratings.services.rating_queue import acquire_lease, submit_rating
from assessments.web.dashboard import today_summary
from tests.support.factories import make_user
from tests.support.rating_builders import import_reads, make_essays, open_double_reading


def rename_account(account, username):
    account.username = username
    account.save()


def run_analysis(prompt):
    analysis_requests.request_analysis(prompt)
    analysis_requests.expedite_analysis(prompt)
    runner.run_due_jobs([ANALYSE])


def get_essay_counts(trait):
    profiles = get_analysis(trait, with_subgroups=False)["raters"]
    return {profile["rater"]: profile["n"] for profile in profiles}


def export_reads(prompt):
    header, rows = build_score_table([prompt])
    return [row[header.index("human_reads")] for row in rows]


def test_renamed_rater_has_single_history(prompt, trait, raters, administrator_client):
    ann, bo, _ = raters
    first, second = make_essays(prompt, 2)
    ratings.rate_submission(first, ann, {trait: 2})
    ratings.rate_submission(first, bo, {trait: 3})
    run_analysis(prompt)
    rename_account(ann, "anna")
    assert get_essay_counts(trait) == {"anna": 1, "bo": 1}
    ratings.rate_submission(first, ann, {trait: 4})
    ratings.rate_submission(second, ann, {trait: 5})
    run_analysis(prompt)
    assert get_essay_counts(trait) == {"anna": 2, "bo": 1}
    assert export_reads(prompt) == ["anna 4; bo 3", "anna 5"]
    page = administrator_client.get(
        reverse("rated-essays", args=[prompt.pk]), {"rater": "anna"}
    ).text
    assert "anna <strong>4</strong>" in page and "anna <strong>5</strong>" in page
    url = reverse("rater", args=[prompt.pk])
    statuses = [
        administrator_client.get(url, {"name": name}).status_code for name in ("anna", "ann", "")
    ]
    assert statuses == [200, 404, 404]


def test_api_returns_current_username(prompt, course_administrator, post_rating):
    (essay,) = make_essays(prompt, 1)
    rename_account(course_administrator, "principal")
    assert post_rating(essay, 3).json()["ratings"][0]["rater_name"] == "principal"


def test_renamed_rater_cannot_give_second_read(prompt, trait, raters):
    make_essays(prompt, 1)
    open_double_reading(prompt)
    submit_rating(acquire_lease(prompt, raters[0]), {trait: 3})
    rename_account(raters[0], "anna")
    assert acquire_lease(prompt, raters[0]) is None
    assert acquire_lease(prompt, raters[1]).partner == raters[0]


def test_rename_preserves_qualification_and_suspension(prompt, trait, course_administrator, raters):
    ann = raters[0]
    first, second = (
        anchors.save_anchor(essay, course_administrator, "qualification", {trait: 3})
        for essay in make_essays(prompt, 2)
    )
    anchors.answer_qualification(first, ann, 1, {trait: 3})
    rename_account(ann, "anna")
    anchors.answer_qualification(second, ann, 1, {trait: 3})
    rater_statuses.suspend_rater(prompt, "anna", course_administrator, "Drift")
    rename_account(ann, "annie")
    rater_status = get_admission(prompt, ann).rater_status
    assert (rater_status.qualified, rater_status.suspended) == (True, True)


def test_drift_alert_uses_current_username(prompt, trait, course_administrator, raters):
    make_essays(prompt, 1)
    run_analysis(prompt)
    alert = {"kind": "rater_drift", "text": "has drifted.", "rater": raters[0].pk, "since": 1}
    StoredTraitAnalysis.objects.update(alerts=[alert])
    rename_account(raters[0], "anna")
    item, waiting = today_summary.get_action_items(Prompt.objects.all())
    assert waiting.text == "1 essay waits for a grade."
    assert (item.text, item.rater) == ("anna has drifted.", "anna")
    rater_statuses.suspend_rater(prompt, "anna", course_administrator, "Drift")
    assert today_summary.get_action_items(Prompt.objects.all()) == [waiting]


def test_imported_label_equal_to_username_is_distinct_rater(
    prompt, trait, course_administrator, raters
):
    (essay,) = make_essays(prompt, 1)
    import_reads(trait, [(essay, "ann", 2)])
    open_double_reading(prompt)
    submit_rating(acquire_lease(prompt, raters[0]), {trait: 3})
    run_analysis(prompt)
    assert get_essay_counts(trait) == {"ann": 1, "ann (no account)": 1}
    assert export_reads(prompt) == ["ann (no account) 2; ann 3"]
    since = datetime(2000, 1, 1, tzinfo=UTC)
    rater_statuses.suspend_rater(prompt, "ann (no account)", course_administrator, "Harsh", since)
    assert ResolvedScore.objects.get().reads == [[raters[0].pk, 3]]
    assert not get_admission(prompt, raters[0]).rater_status.suspended


@pytest.mark.parametrize("label", ["ann", "ann (no account)", "dee", "dee (no account)", "1"])
def test_display_names_convert_back_to_their_keys(raters, label):
    keys = [raters[0].pk, label]
    assert [find_rater_key(get_rater_names(keys)[key]) for key in keys] == keys


def test_reused_username_inherits_no_rater_data(
    course, prompt, trait, course_administrator, raters
):
    make_essays(prompt, 1)
    open_double_reading(prompt)
    submit_rating(acquire_lease(prompt, raters[0]), {trait: 3})
    rater_statuses.qualify_rater(prompt, "ann", course_administrator)
    rater_statuses.suspend_rater(prompt, "ann", course_administrator, "Drift")
    run_analysis(prompt)
    label = f"ann (deleted account {raters[0].pk})"
    raters[0].delete()
    successor = make_user("ann", course=course, role="rater")
    assert (get_essay_counts(trait), export_reads(prompt)) == ({label: 1}, [f"{label} 3"])
    assert get_admission(prompt, successor).rater_status.pk is None
    submit_rating(acquire_lease(prompt, successor), {trait: 4})
    assert export_reads(prompt) == [f"{label} 3; ann 4"]
