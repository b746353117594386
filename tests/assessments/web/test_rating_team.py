"""Tests of rater invitations, anchors in bulk, severity alerts and the list of versions."""

import pytest
from django.test import Client
from django.urls import reverse
from lxml import html

from assessments.automated_scoring.models.flags import Flag
from assessments.courses.services import code_redemption, courses
from assessments.evaluation.models.analyses import ANALYSE
from assessments.evaluation.services import analysis_requests
from assessments.jobs import runner
from assessments.ratings.models.plans import Anchor
from assessments.ratings.selectors.anchor_suggestions import suggest_anchors
from assessments.ratings.services import anchors, rater_statuses
from scoring.errors import InputError
from tests.support.factories import make_course, make_user
from tests.support.forms import extract_page_text, get_form_values
from tests.support.rating_builders import get_essay_quality, import_reads, make_essays, make_version


@pytest.fixture
def client(teacher):
    client = Client()
    client.force_login(teacher, "django.contrib.auth.backends.ModelBackend")
    return client


def invite_rater(client, course):
    data = {"first_name": "Rae", "last_name": "Ito"}
    return client.post(reverse("rater-invite", args=[course.pk]), data, follow=True)


def test_invited_rater_is_enrolled_once_and_can_redeem_a_reissued_code(client, course):
    [(user, first_code)] = invite_rater(client, course).context["codes"].items()
    assert "already a rater" in extract_page_text(invite_rater(client, course))
    assert course.enrolments.get(role="rater").user == user
    code = client.post(reverse("account-code", args=[user.pk])).context["codes"][user]
    with pytest.raises(InputError):
        code_redemption.get_user_by_code(first_code)
    assert code_redemption.redeem_code(code, "a long password") == user
    assert client.post(reverse("account-code", args=[user.pk])).status_code == 404


def test_inviter_cannot_take_over_a_rater_of_another_course(client, course):
    [(user, code)] = invite_rater(client, course).context["codes"].items()
    courses.add_colleague(make_course(), user.username, "rater")
    assert client.post(reverse("account-code", args=[user.pk])).status_code == 404
    with pytest.raises(InputError):
        code_redemption.get_user_by_code(code)
    existing = make_user(course=course, role="rater")
    assert client.post(reverse("account-code", args=[existing.pk])).status_code == 404


def test_suggestions_span_a_skewed_scale_and_omit_flagged_essays(prompt):
    essays = make_essays(prompt, 60)
    raw_scores = [1, 1.2, 1.4, 2, 2.2, 3, 5, 5.2, 5.7, 5.8, 6, *[4] * 49]
    scores = dict(zip(essays, raw_scores, strict=True))
    make_version(prompt, scores)
    Flag.objects.create(submission=essays[0], kind="off_topic")
    suggestions = suggest_anchors(prompt)
    selected = [scores[essay] for essay, _ in suggestions]
    assert (len(selected), selected) == (15, sorted(selected))
    assert 1 < selected[0] <= 1.4 and selected[-1] >= 5.7
    for use in ("example", "qualification", "check"):
        use_scores = [scores[essay] for essay, other in suggestions if other == use]
        assert min(use_scores) <= 2.2 and max(use_scores) >= 5


@pytest.fixture
def bulk_form(client, prompt):
    """The URL of the bulk page, its values with every essay scored, and those essays."""
    make_essays(prompt, 45)
    url, trait = reverse("choose-anchors", args=[prompt.pk]), prompt.traits.get()
    essays = [essay for essay, _ in suggest_anchors(prompt)]
    values = get_form_values(client.get(url), "essay", essay=[essay.pk for essay in essays])
    values |= {f"{essay.pk}-trait{trait.pk}": get_essay_quality(essay) for essay in essays}
    return url, values, essays


def test_one_submission_creates_every_scored_anchor_and_is_idempotent(client, prompt, bulk_form):
    url, values, essays = bulk_form
    trait = prompt.traits.get()
    del values[f"{essays[0].pk}-trait{trait.pk}"]
    values[f"{essays[1].pk}-use"] = "none"
    for _ in range(2):
        assert client.post(url, values).status_code == 302
    stored = {anchor.submission: anchor.get_agreed_score(trait) for anchor in Anchor.objects.all()}
    assert stored == {essay: get_essay_quality(essay) for essay in essays[2:]}


def test_incomplete_essay_saves_nothing_and_keeps_the_input(client, prompt, bulk_form):
    url, values, essays = bulk_form
    del values[f"{essays[3].pk}-trait{prompt.traits.get().pk}"]
    response = client.post(url, values | {f"{essays[3].pk}-note": "A clear thesis"})
    assert f"Complete or leave out: {essays[3].external_id}." in extract_page_text(response)
    assert "A clear thesis" in extract_page_text(response)
    assert len(html.fromstring(response.content).xpath("//input[@checked]")) == 14
    assert not Anchor.objects.exists()


def test_stale_page_does_not_overwrite_a_colleague_anchor(client, prompt, teacher, bulk_form):
    url, values, essays = bulk_form
    anchors.save_anchor(essays[5], teacher, "practice", {prompt.traits.get(): 2})
    assert "was given agreed scores meanwhile" in extract_page_text(client.post(url, values))
    assert Anchor.objects.get().use == "practice"


def test_today_names_a_harsh_rater_until_suspended(client, prompt, teacher):
    def get_page_text(name, *args):
        analysis_requests.request_analysis(prompt)
        analysis_requests.expedite_analysis(prompt)
        runner.run_due_jobs([ANALYSE])
        return extract_page_text(client.get(reverse(name, args=args)))

    reads = [
        (essay, name, max(1, get_essay_quality(essay) - shift - (index % 7 == rater_index)))
        for index, essay in enumerate(make_essays(prompt, 60))
        for rater_index, (name, shift) in enumerate({"ann": 0, "bo": 0, "cy": 1}.items())
    ]
    import_reads(prompt.traits.get(), reads)
    assert "cy is steadily harsh: about 0.8 points below the median" in get_page_text("today")
    rater_statuses.suspend_rater(prompt, "cy", teacher, "Harsh")
    assert "steadily" not in get_page_text("today")
    raters_text = get_page_text("raters", prompt.pk)
    assert raters_text.count("points below the midpoint") == 1
    assert "Lenient by" not in raters_text and "points above the midpoint" not in raters_text


def test_versions_page_shows_the_active_version_first_and_folds_the_rest(client, prompt):
    for number in range(1, 8):
        make_version(prompt, {}, active=number == 3)
    page = html.fromstring(client.get(reverse("versions", args=[prompt.pk])).content)
    visible, folded = (
        [link.text[-1] for link in page.xpath(f"//main//{element}//tbody/tr/th/a")]
        for element in ("section", "details")
    )
    assert (visible, folded) == (["3", "7"], ["6", "5", "4", "2", "1"])
