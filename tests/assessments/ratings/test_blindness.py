"""Tests of name masking, and of the data that a rater can access."""

import re

import pytest
from django.urls import reverse
from hypothesis import given, settings
from hypothesis import strategies as st

from assessments.assignments.models.source_files import SourceFile
from assessments.automated_scoring.models.flags import Flag
from assessments.ratings.selectors.blind_view import get_masked_text
from assessments.ratings.services import anchors, plans, ratings
from assessments.ratings.services.rating_queue import acquire_lease
from scoring.text.masking import mask_names
from tests.support.factories import generate_essay_text, make_submission, make_user
from tests.support.rating_builders import make_essays, make_version

PEOPLE = {
    "writer": ["Will O'Brien"],
    "others": ["Rose Núñez", "Abe Lincoln", "An Do"],
    "identifiers": ["wob2041", "essay"],
    "task": "What did Lincoln achieve?",
}


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("My essay is by will o’brien, I mean.", "My essay is by [name], I mean."),
        ("Will we go? They will, said Will.", "Will we go? They will, said [name]."),
        ("I gave Rose a rose, and NUNEZ another.", "I gave [name] a rose, and [name] another."),
        ("Lincoln won, says Abe Lincoln.", "Lincoln won, says [name]."),
        ("An apple fell. Do tell An Do that.", "An apple fell. Do tell [name] that."),
        ("Write to w.b@school.example or WOB2041.", "Write to [name] or [name]."),
        ("Bees matter.\n\n- will", "Bees matter.\n\n- [name]"),
        ("by will\r\nBees matter.", "by [name]\r\nBees matter."),
        ("Bees matter.\nname: sam unknown", "Bees matter.\nname: [name]"),
        ("By noon\nthey will fly.", "By noon\nthey will fly."),
        ("Name: Sam Unknown\n\nBees matter a lot.", "[name header]\n\nBees matter a lot."),
    ],
)
def test_masking_replaces_names_and_preserves_common_words(text, masked):
    assert mask_names(text, **PEOPLE) == masked


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text(max_size=30), st.text(max_size=30), st.sampled_from([str, str.upper, str.lower]))
def test_full_name_is_masked_in_any_context(before, after, case):
    assert "brien" not in mask_names(f"{before} {case('Will O Brien')} {after}", **PEOPLE).lower()


def test_roster_names_and_file_name_are_masked(course, prompt):
    classmate = make_user(course=course)
    classmate.first_name, classmate.last_name = "Tomás", "Ek"
    classmate.save()
    essay = make_submission(prompt, "I am Noor, and I told Tomas to open haddad_noor.docx for me.")
    SourceFile.objects.create(submission=essay, file_name="class/haddad_noor.docx")
    assert get_masked_text(essay) == "I am [name], and I told [name] to open [name] for me."


def test_calibrate_and_queue_mask_all_writer_identifiers(
    client, course, prompt, course_administrator, raters
):
    writer = make_user("mquintero", course=course)
    writer.first_name, writer.last_name = "Marisol", "Quintero"
    writer.save()
    body = f"{generate_essay_text(6)} Wasps are cheats. See mq_bees_v2 for more.\n\nmquintero"
    text = f"Marisol Quintero\nMr. Hale\nPeriod 3\n\n{body}"
    essay = make_submission(prompt, text, student=writer)
    SourceFile.objects.create(submission=essay, file_name="mq_bees_v2.docx")
    span = [text.index("Wasps"), text.index(" See")]
    Flag.objects.create(submission=essay, kind="other", reason="By Quintero.", spans=[span])
    plans.set_window(prompt, course_administrator, True)
    client.force_login(raters[0])
    queue_page = client.get(reverse("lease", args=[acquire_lease(prompt, raters[0]).pk])).text
    client.force_login(course_administrator)
    calibrate_page = client.get(reverse("essay-calibrate", args=[essay.pk])).text
    for page in (queue_page, calibrate_page):
        assert "[name header]" in page
        assert not re.search("marisol|quintero|mr. hale|mq_bees", page, re.IGNORECASE)
    assert re.search(r"<mark[^>]*>Wasps are cheats\.</mark>", calibrate_page)


def test_rater_cannot_access_other_scores_or_leases(
    client, prompt, trait, course_administrator, raters
):
    hidden, essay = make_essays(prompt, 2)
    check = anchors.save_anchor(hidden, course_administrator, "check", {trait: 2}, "A secret note")
    make_version(prompt, {essay: 5.4321})
    plans.save_plan(prompt, course_administrator, {"second_read_share": 100, "check_share": 0})
    plans.set_window(prompt, course_administrator, True)
    ratings.rate_submission(essay, raters[1], {trait: 6})
    lease = acquire_lease(prompt, raters[0])
    client.force_login(raters[0])
    page = client.get(reverse("lease", args=[lease.pk])).text
    assert essay.text[:20] in page and "checked" not in page and "The readers gave" not in page
    assert "A secret note" not in client.get(reverse("briefing", args=[prompt.pk])).text
    forbidden_routes = {"practice": check.pk, "essay": essay.pk, "anchor": hidden.pk}
    forbidden_routes |= dict.fromkeys(("rated-essays", "rsmtool", "audit", "anchors"), prompt.pk)
    assert {
        client.get(reverse(name, args=[pk])).status_code for name, pk in forbidden_routes.items()
    } == {404}
    client.force_login(raters[2])
    assert client.get(reverse("lease", args=[lease.pk])).status_code == 404


def test_only_the_last_score_can_be_corrected(client, prompt, trait, raters):
    make_essays(prompt, 3)
    plans.save_plan(prompt, None, {"second_read_share": 0})
    plans.set_window(prompt, None, True)
    client.force_login(raters[0])
    first = client.post(reverse("next-lease", args=[prompt.pk])).url
    second = client.post(first, {f"trait{trait.pk}": "2"}).url
    assert client.post(first, {f"trait{trait.pk}": "3"}).url == second
    assert "valid choice" in client.post(second, {f"trait{trait.pk}": "7"}).text
    client.post(second, {"code": "other_language"})
    assert "no longer yours" in client.post(first, {f"trait{trait.pk}": "6"}, follow=True).text
    assert [score.code or score.value for score in trait.resolved_scores.order_by("pk")] == [
        3,
        "other_language",
    ]
