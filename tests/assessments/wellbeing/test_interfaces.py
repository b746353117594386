"""Reports of concerns by the file commands and the API."""

import json

import pytest

from assessments.drafts.services import drafts
from assessments.jobs import runner
from tests.support.commands import call_in_process, write_csv
from tests.support.factories import generate_essay_text
from tests.support.fixtures.api import ApiTestClient
from tests.support.wellbeing_texts import DISCLOSURE, UNLISTED_DISCLOSURE

ESSAY = generate_essay_text(3, 1)
SPAN = [len(ESSAY) + 1, len(ESSAY) + 1 + len(UNLISTED_DISCLOSURE)]


@pytest.fixture
def essays(tmp_path):
    rows = [[f"e{n}", generate_essay_text(n % 3 + 1, n + 2), n % 3, "ab"[n % 2]] for n in range(11)]
    rows += [["amy", f"{ESSAY} {UNLISTED_DISCLOSURE}", 1, "a"], ["copy", ESSAY, 1, "b"]]
    return write_csv(tmp_path / "essays.csv", ["id", "text", "score", "label"], rows)


@pytest.mark.parametrize(
    "arguments",
    [
        ["grade", "--json", "--no-encoder"],
        ["feedback", "--json", "--critic", "style"],
        ["similarity", "--json"],
        ["study", "--json", "--vary", "k=2,3"],
        ["classify", "--labelled", None],
    ],
    ids=lambda arguments: arguments[0],
)
def test_a_quiet_command_reports_ids_and_offsets_and_no_text(essays, arguments):
    name, *options = (argument or essays for argument in arguments)
    stdout, stderr = call_in_process(name, essays, "-q", *options)
    alert, advice = stderr.splitlines()
    assert "amy" in alert and f"possible abuse at characters {SPAN[0]}-{SPAN[1]}" in alert
    assert "no screening tool" in advice and "bruises" not in stderr
    if name == "classify":
        return
    record = next(line for line in map(json.loads, stdout.splitlines()) if line["wellbeing"])
    [entry] = record["wellbeing"]
    if name == "study":
        record, [entry] = entry, entry["concerns"]
    spans = [[entry["start"], entry["end"]]] if name == "feedback" else entry["spans"]
    assert (record["id"], spans) == ("amy", [SPAN])


def test_a_fast_command_says_where_it_matched_only_phrases(tmp_path):
    rows = [[f"e{n}", f"Bees visit {n} flowers."] for n in range(60)] + [["amy", DISCLOSURE]]
    table = write_csv(tmp_path / "essays.csv", ["id", "text"], rows)
    stderr = call_in_process("similarity", table)[1]
    assert "only phrases after the first 60 texts" in stderr and '"amy"' in stderr


def test_an_answer_is_screened_even_if_its_question_has_no_model(teacher):
    api = ApiTestClient(teacher)
    body = {"labels": ["right", "wrong"], "answers": [{"text": "It rains."}]}
    question = api.post("questions/", body, 201)
    api.post(f"{question['url']}score/", {"text": DISCLOSURE, "learner": "ben"}, 409)
    [alert] = api.get("alerts/")["results"]
    assert (alert["task"], alert["student_name"]) == (question["id"], "ben")
    assert (alert["kinds"], alert["first_text"]) == (["self_harm"], DISCLOSURE)


@pytest.mark.parametrize("has_contact", [False, True])
def test_feedback_names_concerns_only_to_readers(request, prompt, teacher, student, has_contact):
    if has_contact:
        request.getfixturevalue("counsellor")
    drafts.save_text(prompt, student, DISCLOSURE, 0)
    drafts.request_feedback(prompt, student)
    runner.run_due_jobs(["feedback"])
    essay, api = drafts.submit_draft(prompt, student, is_confirmed=True), ApiTestClient(teacher)
    [draft] = api.get(f"prompts/{prompt.pk}/drafts/")["results"]
    for feedback in (draft["feedback"], api.get(f"submissions/{essay.pk}/feedback/")):
        assert len(feedback["wellbeing"]) == (0 if has_contact else 1)
