"""Reasons and substance flags, as they are stored and shown."""

from html import unescape

from assessments.assignments.services import submissions
from assessments.automated_scoring.models.scores import SENTENCE_JOB_KIND, MachineScore
from assessments.automated_scoring.services import training
from assessments.grading.selectors.explanations import build_explanations
from assessments.grading.selectors.grading_states import get_grading_state
from assessments.jobs import runner
from assessments.jobs.kinds import JOB_KINDS
from assessments.ratings.services import ratings
from tests.support.demo_essays import VAGUE
from tests.support.factories import train_and_score

LEGACY_EXPLANATION = {
    "typical": 3.5,
    "shares": {"content": 0.4, "style": 0.0, "mechanics": 0.0},
    "reasons": [
        {
            "name": "words",
            "wording": "More words than most essays",
            "aspect": "content",
            "effect": 0.4,
        }
    ],
    "nearest": [],
}


def get_explanation(essay):
    return essay.machine_scores.get(is_current=True).explanation


def test_rescoring_stores_scores_first_and_sentences_afterwards(trained_prompt, teacher):
    graded, ungraded, newly_graded = (
        trained_prompt.submissions.get(external_id=name) for name in ("e5", "e35", "e30")
    )
    assert get_explanation(graded)["sentences"] and get_explanation(ungraded)["sentences"]
    ratings.rate_submission(newly_graded, teacher, {trained_prompt.traits.get(): 2}, final=True)
    training.request_training(trained_prompt)
    runner.run_due_jobs([kind for kind in JOB_KINDS if kind != SENTENCE_JOB_KIND])
    before = get_explanation(ungraded)
    assert before["reasons"] and "sentences" not in before

    runner.run_due_jobs()
    after = get_explanation(ungraded)
    assert after.pop("sentences") and after == before
    assert get_explanation(graded)["sentences"]
    assert not MachineScore.objects.filter_current().exclude(explanation__has_key="sentences")


def test_page_quotes_the_sentences_at_the_offsets_that_the_api_gives(
    trained_prompt, teacher, client, api
):
    essay = trained_prompt.submissions.get(external_id="e35")
    explanation = api.get(f"submissions/{essay.pk}/")["scores"][0]["explanation"]
    client.force_login(teacher)
    page = unescape(client.get(f"/essays/{essay.pk}/").text)
    assert explanation["sentences"] and explanation["reasons"]
    for sentence in explanation["sentences"]:
        start, end = sentence["start"], sentence["end"]
        assert f'data-span="{start},{end}">{essay.text[start:end][:100]}' in page
    for reason in explanation["reasons"]:
        assert f"<strong>{reason['wording'].partition(':')[0]}</strong>" in page


def test_explanation_without_constructs_or_sentences_is_shown(trained_prompt, teacher, client, api):
    essay = trained_prompt.submissions.get(external_id="e35")
    essay.machine_scores.update(explanation=LEGACY_EXPLANATION)
    client.force_login(teacher)
    assert "More words than most essays" in client.get(f"/essays/{essay.pk}/").text
    [score] = api.get(f"submissions/{essay.pk}/")["scores"]
    assert score["explanation"] == LEGACY_EXPLANATION | {"sentences": []}


def test_student_exempt_from_mechanics_gets_no_reason_or_sentence_that_may_be_about_them(
    trained_prompt, student
):
    essay = submissions.create_submission(
        trained_prompt, "One is good. Two is bad.", student=student
    )
    train_and_score()
    reason = {
        "name": "conventions",
        "wording": "Conventions: x",
        "aspect": "mechanics",
        "effect": -1,
    }
    sentences = [
        {"start": 0, "end": 12, "effect": 0.1, "kind": "raised"},
        {"start": 13, "end": 24, "effect": -0.1, "kind": "lowered"},
    ]
    essay.machine_scores.update(
        explanation=LEGACY_EXPLANATION | {"reasons": [reason], "sentences": sentences}
    )
    student.enrolments.update(exempt_from_mechanics=True)
    [explanation] = build_explanations(get_grading_state(essay))
    assert explanation.reasons == []
    assert [
        sentence.quote for group in explanation.sentence_groups for sentence in group.sentences
    ] == ["One is good."]


def test_vague_essay_is_flagged_on_the_page_and_in_the_api(trained_prompt, teacher, client, api):
    essay = submissions.create_submission(trained_prompt, VAGUE)
    train_and_score()
    assert "vague" in [flag["kind"] for flag in api.get(f"submissions/{essay.pk}/")["flags"]]
    client.force_login(teacher)
    assert "Says little that is specific" in client.get(f"/essays/{essay.pk}/").text
