"""The workspace's drafts, comment operations, undo, suggestions and query counts."""

from unittest.mock import Mock

import pytest
from django.db import connection
from django.urls import reverse

from assessments.automated_scoring.models.flags import Flag
from assessments.automated_scoring.selectors import training_inputs
from assessments.core import signals
from assessments.courses.models import Enrolment
from assessments.grading.models import AcceptedEssay, BankComment, GradingDraft
from assessments.grading.selectors.accepted_essays import find_accepted_ids
from assessments.grading.selectors.grading_states import get_grading_states
from assessments.grading.selectors.release_policy import ReleasePolicy
from assessments.grading.selectors.review_queue import get_review_queue
from assessments.grading.services import grades
from assessments.grading.services.annotations import AnnotationContent, save_annotation
from assessments.jobs import runner
from assessments.jobs.models import Job
from assessments.suggestions.models import SUGGESTION_JOB_KIND
from tests.support.factories import make_prompt, make_submission, make_user
from tests.support.fixtures.grading import create_client
from tests.support.forms import extract_page_text, get_form_values, submit_form
from tests.support.privacy_builders import make_student
from tests.support.rating_builders import make_version
from tests.support.workspace import RUBRIC, list_comments, post_payload, store_suggestions
from tests.support.workspace_class import list_next_essay_urls, make_half_graded_class


@pytest.fixture
def essay(course, student):
    prompt = make_prompt(course, traits=RUBRIC)
    row = make_submission(prompt, "Bees carry pollen.", student=student)
    make_version(prompt, {row: 3}, low=2, high=4)
    return row


@pytest.fixture
def fields(essay):
    """The names of the score fields."""
    return [f"score{trait.pk}" for trait in essay.prompt.traits.all()]


@pytest.fixture
def colleague_client(course):
    return create_client(make_user("colleague", course=course, role="teacher"))


def save_draft(client, url, values, revision="1-1", base_revision=""):
    payload = {"values": values, "revision": revision, "base_revision": base_revision}
    return post_payload(client, url, key="grade", **payload).json()


def change_comment(client, essay, old=None, new=None, blind=False):
    contents = {
        name: text and {"start": 0, "end": 4, "text": text}
        for name, text in {"old": old, "new": new}.items()
    }
    return post_payload(client, f"/essays/{essay.pk}/comments/", blind=blind, **contents).json()


def test_next_essay_takes_no_more_queries_in_a_larger_class(course, teacher, teacher_client):
    query_counts = []
    for essay_count in (30, 180):
        prompt = make_half_graded_class(course, teacher, essay_count)
        for url in list_next_essay_urls(prompt).values():
            wrapper = Mock(side_effect=lambda execute, *arguments: execute(*arguments))
            with connection.execute_wrapper(wrapper):
                assert 'id="grading"' in teacher_client.get(url, follow=True).text
            query_counts.append(wrapper.call_count)
    # Under 30 blind grades, Calibrate also decides whether a spot check is due.
    assert 10 < query_counts[3] <= query_counts[0] and query_counts[1:3] == query_counts[4:]


def test_review_queue_prefilter_agrees_with_the_release_policy(course, teacher):
    prompt = make_half_graded_class(course, teacher, 30)
    essays, traits = list(prompt.submissions.all()), list(prompt.traits.all())
    Flag.objects.create(submission=essays[6], kind="copied")
    essays[7].reviews.update(accepted={str(traits[0].pk): 3})
    essays[8].reviews.update(accepted={str(trait.pk): 9 for trait in traits})
    for essay in essays[20:25]:
        AcceptedEssay.from_scores(essay, dict.fromkeys(traits, 3), teacher).save()
    Enrolment.objects.filter(user=essays[22].student).update(exempt_from_machine=True)
    policy = ReleasePolicy(prompt, prompt.submissions.values("pk"))
    expected = {s.essay for s in get_grading_states(prompt, essays) if policy.needs_review(s)}
    assert set(get_review_queue(prompt)) == expected >= {*essays[6:9], *essays[21:23]}
    assert find_accepted_ids(prompt) >= {essay.pk for essay in essays[5:] if essay not in expected}


def test_previous_and_next_follow_surnames_within_the_class(prompt, teacher_client):
    group = prompt.course.groups.create(name="A")
    names = ("Al Zhou", "Zoe Adler", "Max Kahn", "Other Brown")
    zhou, adler, kahn, other = (
        make_submission(prompt, student=make_student(prompt.course, name.split()[0], name))
        for name in names
    )
    Enrolment.objects.filter(role="student").exclude(user=other.student).update(group=group)
    query = f"?class={group.pk}"
    for essay, step, expected in ((adler, "next", kahn), (adler, "previous", zhou)):
        response = teacher_client.get(f"/essays/{essay.pk}/{step}/{query}")
        assert response.url == f"/essays/{expected.pk}/{query}"
    assert "2 of 3" in teacher_client.get(f"/essays/{kahn.pk}/progress/{query}").text


def test_draft_is_private_and_counts_for_nothing(essay, fields, teacher_client, colleague_client):
    url = f"/essays/{essay.pk}/calibrate/"
    values = {fields[0]: "4", "comment": "Half done.", "follows": "7"}
    assert save_draft(teacher_client, url, values)["total"] == {
        "label": "8 of 16",
        "note": "2 to score",
    }
    save_draft(teacher_client, url, values | dict.fromkeys(fields, "4"), "1-2")
    restored = get_form_values(teacher_client.get(url), "comment")
    assert (restored[fields[2]], restored["comment"].strip()) == ("4", "Half done.")
    assert not restored.get("follows")
    assert "Half done." not in colleague_client.get(url).text
    assert not training_inputs.get_training_essays(essay.prompt)[essay.pk].scores
    assert list(get_review_queue(essay.prompt)) == [essay]


def test_score_drafted_in_review_is_not_offered_as_a_blind_one(essay, fields, teacher_client):
    save_draft(teacher_client, f"/essays/{essay.pk}/", {fields[0]: "4", "comment": "Kept."})
    values = get_form_values(teacher_client.get(f"/essays/{essay.pk}/calibrate/"), "comment")
    assert fields[0] not in values and values["comment"].strip() == "Kept."


def test_draft_rejects_a_second_tab_and_ignores_a_late_request(essay, teacher_client):
    url = f"/essays/{essay.pk}/"
    save_draft(teacher_client, url, {"comment": "Second."}, "1-2")
    save_draft(teacher_client, url, {"comment": "First."}, "1-1")
    assert save_draft(teacher_client, url, {"comment": "Other tab."}, "2-1") == {
        "conflict": {"revision": "1-2", "values": {"comment": "Second."}}
    }
    save_draft(teacher_client, url, {"comment": "Other tab."}, "2-2", "1-2")
    assert GradingDraft.objects.get().values == {"comment": "Other tab."}
    submit_form(teacher_client, url, "comment")
    assert "conflict" in save_draft(teacher_client, url, {"comment": "Late."}, "1-3", "1-2")


def test_restored_draft_names_what_a_colleague_saved_meanwhile(
    essay, fields, teacher_client, colleague_client
):
    url = f"/essays/{essay.pk}/"
    save_draft(teacher_client, url, {fields[0]: "4"})
    assert "Saving replaces" not in teacher_client.get(url).text
    stale_values = get_form_values(teacher_client.get(url), "comment")
    submit_form(colleague_client, url, "comment", **{fields[0]: "1"})
    assert "Saving replaces: Claim 1." in extract_page_text(teacher_client.post(url, stale_values))
    assert "Saving replaces: Claim 1." in extract_page_text(teacher_client.get(url))


@pytest.mark.parametrize("payload", ["", "[]", '{"user": "x"}', "[" * 100_000])
@pytest.mark.parametrize("suffix", ["", "comments/", "suggestions/"])
def test_malformed_payload_is_refused(essay, teacher_client, suffix, payload):
    response = teacher_client.post(f"/essays/{essay.pk}/{suffix}", {"workspace": payload})
    assert response.status_code == 422 and response.json()["error"]


def test_page_of_another_user_saves_nothing(essay, teacher, colleague_client):
    new = {"start": 0, "end": 4, "text": "Mine."}
    url = f"/essays/{essay.pk}/comments/"
    response = post_payload(colleague_client, url, user=teacher.pk, blind=False, new=new)
    assert (response.status_code, list_comments(essay)) == (409, [])


def test_concurrent_edits_keep_both_texts_and_a_retry_adds_none(
    essay, teacher_client, colleague_client
):
    change_comment(teacher_client, essay, new="First.")
    for _ in range(2):
        assert not change_comment(teacher_client, essay, "First.", "Mine.")["is_conflict"]
    assert change_comment(colleague_client, essay, "First.", "Theirs.")["is_conflict"]
    change_comment(colleague_client, essay, old="First.")
    assert list_comments(essay) == [("Bees", "Mine."), ("Bees", "Theirs.")]


def test_blind_page_has_no_suggestion_and_no_comment_of_a_colleague(
    essay, teacher, teacher_client, colleague_client
):
    store_suggestions(essay, {"carry": "Open suggestion."})
    save_annotation(essay, teacher, AnnotationContent(0, 4, "Kept suggestion.", "key9"))
    change_comment(colleague_client, essay, new="A colleague's view.")
    content = str(change_comment(teacher_client, essay, new="My own.", blind=True))
    content += teacher_client.get(f"/essays/{essay.pk}/calibrate/").text
    content += post_payload(teacher_client, f"/essays/{essay.pk}/suggestions/prefetch/").text
    assert "My own." in content
    for secret in ("Open suggestion", "Kept suggestion", "s view", "Machine:", '/suggestions/"'):
        assert secret not in content


@pytest.mark.parametrize("sees_suggestions", [False, True])
def test_correction_is_blind_unless_suggestions_were_loaded(
    essay, fields, teacher_client, sees_suggestions
):
    url = f"/essays/{essay.pk}/calibrate/"
    submit_form(teacher_client, url, "comment", **dict.fromkeys(fields, "2"))
    change_comment(teacher_client, essay, new="Good.", blind=True)
    for fragment_url in (f"{url}list/", reverse("calibration-trust", args=[essay.prompt_id])):
        assert "student" not in teacher_client.get(fragment_url).text
    if sees_suggestions:
        post_payload(teacher_client, f"/essays/{essay.pk}/suggestions/")
    submit_form(teacher_client, url, "comment", **{fields[0]: "4"})
    assert essay.ratings.last().saw_machine == sees_suggestions


@pytest.mark.parametrize("event", ["nothing", "release", "colleague"])
def test_undo_restores_the_earlier_review_unless_it_is_too_late(
    essay, fields, teacher, teacher_client, colleague_client, event
):
    url = f"/essays/{essay.pk}/"
    submit_form(teacher_client, url, "comment", **{fields[0]: "1"})
    page = submit_form(teacher_client, url, "comment", comment="Typed.", **{fields[0]: "4"})
    if event == "release":
        grades.release_grade(essay, teacher)
    if event == "colleague":
        submit_form(colleague_client, url, "comment")
    teacher_client.post(f"{url}review/undo/", get_form_values(page, "version"))
    assert essay.resolved_scores.get().value == (1 if event == "nothing" else 4)
    assert get_form_values(teacher_client.get(url), "comment")["comment"].strip() == "Typed."


def test_worker_precomputes_suggestions_and_follows_an_exemption(prompt, student, teacher_client):
    text = (
        "🐝 Bees carry pollen.\r\nThey make hunny for the winter. I want to die and it is unfare."
    )
    essay = make_submission(prompt, text, student=student)

    def load_suggestions():
        result = post_payload(teacher_client, f"/essays/{essay.pk}/suggestions/").json()
        return result["status"], [text[row["start"] : row["end"]] for row in result["suggestions"]]

    signals.maintenance_started.send(None)
    assert Job.objects.get(kind=SUGGESTION_JOB_KIND).priority == Job.Priority.BULK
    runner.run_due_jobs([SUGGESTION_JOB_KIND])
    status, passages = load_suggestions()
    assert status == "done" and "hunny" in passages
    assert not any("die" in passage or "unfare" in passage for passage in passages)

    Enrolment.objects.filter(user=student).update(exempt_from_mechanics=True)
    assert load_suggestions() == ("pending", [])
    runner.run_due_jobs([SUGGESTION_JOB_KIND])
    status, passages = load_suggestions()
    assert status == "done" and "hunny" not in passages
    Enrolment.objects.filter(user=student).update(exempt_from_machine=True)
    assert load_suggestions() == ("done", [])


def test_bank_page_adds_edits_and_deletes_only_own_comments(teacher_client, colleague_client):
    url = reverse("comment-bank")
    teacher_client.post(url, {"text": "Cite it."})
    comment_id = BankComment.objects.get().pk
    colleague_client.post(url, {"comment": comment_id, "delete": ""})
    refused = teacher_client.post(url, {"comment": comment_id, "text": "x" * 2001})
    assert "the limit is 2,000" in refused.text and "x" * 2001 in refused.text
    teacher_client.post(url, {"comment": comment_id, "text": "Name the source."})
    assert BankComment.objects.get().text == "Name the source."
    teacher_client.post(url, {"comment": comment_id, "delete": ""})
    assert not BankComment.objects.exists()
