"""Tests of saving and removing anchor essays."""

import pytest
from django.urls import reverse

from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.selectors import training_inputs
from assessments.grading.selectors.release_policy import build_release_summary
from assessments.grading.services import grades
from assessments.ratings.models.plans import Anchor
from assessments.ratings.models.ratings import ResolvedScore
from assessments.ratings.services import anchors, ratings
from assessments.ratings.services.rating_queue import acquire_lease
from tests.support import factories
from tests.support.forms import get_form_values
from tests.support.rating_builders import make_essays, open_double_reading

TEXT = "Orchards need bees,\nand so do we."


def paste_anchor(client, prompt, **changes):
    """Paste TEXT, and return the URL and the data with which the next page would be saved."""
    page = client.post(reverse("anchors", args=[prompt.pk]), {"text": TEXT})
    return reverse("save-pasted-anchor", args=[prompt.pk]), get_form_values(page, "use", **changes)


@pytest.mark.parametrize(("reads", "expected"), [([], []), ([2], [(2, "single", "sample")])])
def test_anchor_removal_withdraws_agreed_score(
    prompt, trait, course_administrator, raters, reads, expected
):
    (essay,) = make_essays(prompt, 1)
    open_double_reading(prompt)
    for read in reads:
        ratings.rate_submission(essay, raters[0], {trait: read})
    anchors.remove_anchor(
        anchors.save_anchor(essay, course_administrator, "check", {trait: 6}), course_administrator
    )
    assert list(ResolvedScore.objects.values_list("value", "basis", "needs")) == expected
    assert grades.release_ready_grades(prompt, None, course_administrator).ready == []
    assert acquire_lease(prompt, raters[1]).submission == essay


def test_pasted_text_is_stored_only_with_scores(prompt, trait, administrator_client):
    url, data = paste_anchor(administrator_client, prompt)
    refused = administrator_client.post(url, data)
    assert not Submission.with_hidden.exists()
    data = get_form_values(refused, "use", **{f"trait{trait.pk}": "4"})
    assert [administrator_client.post(url, data).status_code for _ in range(2)] == [302, 302]
    assert Submission.with_hidden.get().text == TEXT
    assert Anchor.objects.get().get_agreed_score(trait) == 4


def test_pasted_anchor_is_used_in_training_and_excluded_from_grades(
    trained_prompt, trait, course_administrator, raters, administrator_client
):
    administrator_client.post(
        *paste_anchor(administrator_client, trained_prompt, **{f"trait{trait.pk}": "4"})
    )
    essay = Anchor.objects.get().submission
    factories.train_and_score()
    trained_prompt.refresh_from_db()
    examples = {
        example.id: example
        for example in training_inputs.load_snapshot(trained_prompt.active_version)[1]
    }
    assert examples[essay.external_id].scores == {"Overall": 4}
    summary = build_release_summary(trained_prompt)
    assert len(summary.ready) + len(summary.held) == 36
    assert not essay.jobs.exists() and not essay.resolved_scores.exists()
    for route in ("prompt", "grades", "rated-essays"):
        assert (
            essay.external_id
            not in administrator_client.get(reverse(route, args=[trained_prompt.pk])).text
        )
    assert administrator_client.post(reverse("release", args=[essay.pk])).status_code == 404
    assert (
        "Orchards need bees,"
        in administrator_client.get(reverse("briefing", args=[trained_prompt.pk])).text
    )
    administrator_client.post(reverse("anchor", args=[essay.pk]), {"delete": ""})
    assert not Submission.with_hidden.filter(pk=essay.pk).exists()
