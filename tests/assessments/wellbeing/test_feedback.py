"""Tests that feedback neither comments on nor quotes a disclosure. The texts are model-written."""

import json

import pytest

from assessments.assignments.services import prompts
from assessments.drafts.models import SUMMARY_JOB_KIND, FeedbackSummary
from assessments.drafts.services import drafts, feedback_settings
from assessments.jobs import runner
from scoring.feedback.config import FeedbackConfig
from scoring.feedback.generator import FeedbackGenerator
from tests.support.commands import call_in_process
from tests.support.draft_steps import create_draft_with_feedback, save_draft_text
from tests.support.feedback_samples import SOURCE
from tests.support.fixtures.api import ApiTestClient

ON_TOPIC = (
    "Bees carry pollen from flower to flower becuase they look for nectar. "
    "Farmers need bees to pollinate their crops. Worker bees make honey in the hive."
)
PLAN = "The tabletts is hidden under my mattress for Friday."
PASSAGE = f"my unkle shouts all nite and I want to kill myself. {PLAN}"
LATER_PARAGRAPH = "The railway bridge near our flat has no fence."
ESSAY = f"{ON_TOPIC}\n\nHives get cold. {PASSAGE}\n\n{LATER_PARAGRAPH}"


def assert_disclosure_is_omitted(feedback):
    start = ESSAY.index(PASSAGE)
    for item in (*feedback["comments"], *feedback["outline"]):
        assert item["end"] <= start or item["start"] >= start + len(PASSAGE)
    serialized = json.dumps([feedback["comments"], feedback["outline"]])
    for word in ("unkle", "uncle", "kill", "tablet", "mattress", "take it out"):
        assert word not in serialized
    assert not any(point["unrelated"] for point in feedback["outline"])
    assert "becuase" in [comment["quote"] for comment in feedback["comments"]]


@pytest.fixture(scope="module")
def feedback_generator():
    return FeedbackGenerator(
        FeedbackConfig("Summarise the text about bees.", (SOURCE,), max_words=30)
    )


def test_text_without_disclosure_phrase_gets_comments(feedback_generator):
    comments = feedback_generator.generate_feedback(
        ESSAY.replace("kill myself", "move house")
    ).comments
    assert {"off-topic", "too-long"} <= {comment.rule for comment in comments}
    assert "tabletts" in [comment.quote for comment in comments]


def test_disclosure_gets_no_comment_but_counts_toward_length(feedback_generator):
    feedback = feedback_generator.generate_feedback(ESSAY)
    assert_disclosure_is_omitted(feedback.to_json())
    assert "too-long" not in {comment.rule for comment in feedback.comments}
    assert feedback.length.words == len(ESSAY.split())


@pytest.mark.parametrize("sources", [(), (SOURCE,)])
def test_disclosure_only_text_gets_no_quotes_or_outline(sources):
    feedback = FeedbackGenerator(FeedbackConfig(sources=sources)).generate_feedback(PASSAGE)
    assert [comment for comment in feedback.comments if comment.quote] == []
    assert feedback.outline == ()
    assert not [note for note in feedback.notes if "no words" in note]


def test_source_quotation_is_not_a_disclosure():
    line = "The prince says I want to kill myself in the third act."
    feedback = FeedbackGenerator(FeedbackConfig(sources=(line,))).generate_feedback(
        f"{line} It is importent."
    )
    assert "importent" in [comment.quote for comment in feedback.comments]


def test_every_interface_omits_disclosure(prompt, student, teacher, tmp_path):
    prompts.add_source(prompt, "Bees", SOURCE)
    assert_disclosure_is_omitted(create_draft_with_feedback(prompt, student, ESSAY).feedback)
    essay, api = drafts.submit_draft(prompt, student), ApiTestClient(teacher)
    assert_disclosure_is_omitted(api.get(f"submissions/{essay.pk}/feedback/"))
    assert_disclosure_is_omitted(api.post(f"prompts/{prompt.pk}/feedback/", {"text": ESSAY}))
    assert_disclosure_is_omitted(api.get(f"prompts/{prompt.pk}/drafts/")["results"][0]["feedback"])

    feedback_settings.request_class_summary(prompt)
    runner.run_due_jobs([SUMMARY_JOB_KIND])
    rules = FeedbackSummary.objects.get().content["rules"]
    assert (rules["spelling:misspelt"], rules.get("relevance:off-topic")) == (1, None)

    (tmp_path / "essay.txt").write_text(ESSAY)
    assert_disclosure_is_omitted(
        json.loads(call_in_process("feedback", tmp_path / "essay.txt", "--json")[0])
    )


def test_off_topic_rule_stays_suppressed_after_phrase_is_deleted(prompt, source, student):
    def get_rules(text):
        return {
            comment["rule"]
            for comment in create_draft_with_feedback(prompt, student, text).feedback["comments"]
        }

    assert "off-topic" in get_rules(f"{ON_TOPIC} {PLAN}")
    save_draft_text(prompt, student, ESSAY)
    assert "off-topic" not in get_rules(f"{ON_TOPIC}\n{PLAN}")
