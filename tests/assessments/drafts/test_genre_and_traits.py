"""The genre setting and per-trait feedback, in the pages, the API and the command."""

import json

import pytest
from django.urls import reverse

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.rubrics import Rubric
from assessments.automated_scoring.models.scores import MachineScore
from assessments.courses.models import Enrolment
from assessments.drafts.selectors.class_summary import build_class_summary
from assessments.drafts.services import drafts, feedback_settings
from assessments.drafts.services.trait_goals import predict_visible_scores
from assessments.jobs import runner
from scoring.feedback.config import CRITICS
from tests.support import genre_samples as samples
from tests.support.commands import call_in_process
from tests.support.draft_steps import create_draft_with_feedback
from tests.support.factories import generate_essay_text, make_prompt, make_user
from tests.support.feedback_samples import HIVE

DESCRIPTORS = {score: f"Descriptor number {score}" for score in range(1, 7)}
LEVELS = "\n".join(f"{score}: {descriptor}" for score, descriptor in DESCRIPTORS.items())


def test_setting_overrides_rubric_which_overrides_prompt(api, teacher_client, prompt, source):
    def get_genre():
        return api.post(f"prompts/{prompt.pk}/feedback/", {"text": HIVE})["genre"]

    assert get_genre() == "summary"
    Rubric.objects.update(genre="source_analysis")
    assert get_genre() == "source-analysis"
    page = teacher_client.get(reverse("feedback-setup", args=[prompt.pk])).text
    assert "Automatic: question about a source" in page and "no bars for these sections" in page

    url = f"prompts/{prompt.pk}/critics/"
    teacher_client.post(reverse("feedback-critics", args=[prompt.pk]), {"genre": "narrative"})
    assert (
        api.request_and_assert_status("PUT", url, {"critics": list(CRITICS)})["genre"]
        == get_genre()
        == "narrative"
    )
    assert api.request_and_assert_status("PUT", url, {"critics": [], "genre": ""})["genre"] == ""
    assert get_genre() == "source-analysis"


def test_argument_has_structure_and_no_section_bars(client, api, prompt, source, student):
    feedback_settings.set_critics(prompt, CRITICS, False, "argument")
    draft = create_draft_with_feedback(prompt, student, samples.LETTER)
    other = make_user(course=prompt.course)
    create_draft_with_feedback(prompt, other, samples.NONCOMMITTAL_ESSAY)
    assert len(draft.feedback["sections"]) == 3
    client.force_login(student)
    page = client.get(f"/drafts/{draft.pk}/").text
    assert f'<mark class="thesis">{samples.THESIS}</mark>' in page
    assert "What you have covered" not in page

    feedback_settings.request_class_summary(prompt)
    runner.run_due_jobs(["digest"])
    summary = build_class_summary(prompt)
    assert (summary.gaps, summary.coverage) == ([], {})
    assert ("No position", 1) in [(row.name, row.student_count) for row in summary.problems]
    assert api.get(f"prompts/{prompt.pk}/class-view/")["structure"][0] == {
        "role": "thesis",
        "name": "Position",
        "student_count": 1,
        "share": 0.5,
    }


def test_goal_follows_machine_score_only_while_students_see_it(
    client, api, trained_prompt, student
):
    prompt, text = trained_prompt, generate_essay_text(2, 901)
    prompt.traits.update(description=LEVELS)
    hidden = create_draft_with_feedback(prompt, student, generate_essay_text(2, 900))
    assert hidden.feedback["traits"][0]["goal"] == DESCRIPTORS[6]

    Prompt.objects.update(students_see_scores=True)
    visible = create_draft_with_feedback(Prompt.objects.get(), student, text)
    essay = drafts.submit_draft(prompt, student)
    runner.run_due_jobs(["score"])
    score = MachineScore.objects.get(submission=essay, is_current=True).score
    assert score < 5
    expected, url = DESCRIPTORS[score + 1], f"submissions/{essay.pk}/feedback/"
    client.force_login(student)
    assert expected in client.get(f"/drafts/{visible.pk}/").text
    # The generated essays share wording, and a flag withholds the score.
    assert essay.flags.exists()
    assert api.get(url)["traits"][0]["goal"] == DESCRIPTORS[6]
    assert predict_visible_scores(Prompt.objects.get(), student.pk, text) == {}
    essay.flags.update(state="dismissed")
    assert api.get(url)["traits"][0]["goal"] == expected

    Prompt.objects.update(students_see_scores=False)
    assert "Descriptor number" not in client.get(f"/drafts/{visible.pk}/").text
    assert api.get(url)["traits"][0]["goal"] == DESCRIPTORS[6]


def test_exempt_student_gets_no_mechanics_trait(course, student):
    prompt = make_prompt(course, traits={"Overall": {}, "Ideas": {}, "Spelling": {}})
    Enrolment.objects.filter(user=student).update(exempt_from_mechanics=True)
    traits = create_draft_with_feedback(prompt, student, samples.LETTER).feedback["traits"]
    assert [trait["name"] for trait in traits] == ["Ideas"]


def test_feedback_stored_without_new_keys_is_displayed(client, prompt, source, student):
    draft = create_draft_with_feedback(prompt, student, f"{HIVE} It is importent.")
    added_keys = {"genre", "structure", "strengths", "traits", "wellbeing", "goals_follow_scores"}
    feedback = {key: value for key, value in draft.feedback.items() if key not in added_keys}
    for comment in feedback["comments"]:
        del comment["repeats"]
    type(draft).objects.update(feedback=feedback)
    client.force_login(student)
    page = client.get(f"/drafts/{draft.pk}/").text
    assert "What you have covered" in page and ">importent</mark>" in page


@pytest.mark.parametrize(("options", "roles"), [((), ["thesis"]), (("--genre", "narrative"), [])])
def test_command_applies_genre_and_traits(tmp_path, options, roles):
    (tmp_path / "letter.txt").write_text(samples.LETTER)
    arguments = ("feedback", tmp_path / "letter.txt", "--trait", "Evidence=Specific", *options)
    result = json.loads(call_in_process(*arguments, "--json")[0])
    assert [mark["role"] for mark in result["structure"][:1]] == roles
    assert all(set(mark) == {"role", "start", "end"} for mark in result["structure"])
    assert {tuple(entry) for entry in result["strengths"]} == {("start", "end", "quote", "message")}
    assert result["wellbeing"] == []
    assert "Trait: Evidence\n  Aim for: Specific" in call_in_process(*arguments)[0]
