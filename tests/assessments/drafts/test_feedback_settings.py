"""Tests of the feedback settings and the class summary."""

import pytest
from django.urls import reverse

from assessments.assignments.models.prompts import Reference
from assessments.assignments.services import prompts
from assessments.drafts.models import Draft, FeedbackSummary, WorkingDraft
from assessments.drafts.selectors.class_summary import (
    build_class_summary,
    compute_rounds,
    get_draft_statistics,
)
from assessments.drafts.selectors.feedback_config import (
    SourceSection,
    build_feedback_config,
    get_source_sections,
)
from assessments.drafts.services import drafts, feedback_settings
from assessments.jobs import runner
from assessments.privacy.services import privacy
from scoring.errors import InputError
from scoring.feedback.config import CRITICS
from scoring.feedback.generator import FeedbackGenerator
from tests.support.draft_steps import create_draft_with_feedback, save_draft_text
from tests.support.factories import make_course, make_submission, make_user
from tests.support.feedback_samples import DANGERS, HIVE, HONEY, SOURCE, SUMMARY


@pytest.fixture
def post_as_teacher(client, prompt, teacher):
    client.force_login(teacher)

    def post_form(route, *route_args, **fields):
        return client.post(reverse(route, args=[prompt.pk, *route_args]), fields, follow=True)

    return post_form


def list_section_titles(prompt):
    return [section.title for section in build_feedback_config(prompt)[0].sections]


def compute_class_summary(prompt):
    feedback_settings.request_class_summary(prompt)
    runner.run_due_jobs(["digest"])
    return build_class_summary(prompt)


def test_sections_can_be_renamed_joined_hidden_and_reset(post_as_teacher, prompt, source):
    first, second, third = starts = [part.start for part in get_source_sections(prompt)[source]]
    fields = {f"title-{start}": "Bees at work" for start in starts}
    fields |= {f"bar-{first}": "on", f"join-{second}": "on", f"topic-{first}": "Life"}
    post_as_teacher("feedback-sections", source.pk, start=starts, **fields)
    (section,) = build_feedback_config(prompt)[0].sections
    assert (section.title, section.topic) == ("Bees at work", "Life")
    assert "queen" in section.text
    assert section.text.endswith("winter.")
    assert get_source_sections(prompt)[source][-1].start == third

    assert (
        "have changed"
        in post_as_teacher("feedback-sections", source.pk, start=starts, **fields).text
    )
    post_as_teacher("feedback-sections", source.pk, reset="")
    assert len(list_section_titles(prompt)) == 3


def test_selected_sentences_create_section_key_sentence_or_notion(post_as_teacher, prompt, source):
    section_offset, selected_offset = SOURCE.index("Pesticides"), SOURCE.index("A tiny mite")
    sentence = "A tiny mite called varroa spreads disease from colony to colony."
    for action in ({"key": ""}, {"notion": "", "title": "Mites"}, {"split": ""}):
        post_as_teacher(
            "feedback-sentences", source.pk, section_offset, sentence=selected_offset, **action
        )
    config, _ = build_feedback_config(prompt)
    assert config.key_sentences == (sentence,)
    assert list_section_titles(prompt)[2:] == ["Dangers", "A tiny mite called varroa…", "Mites"]
    assert (config.sections[-1].text, config.sections[-1].start) == (sentence, selected_offset)


def test_custom_notion_links_to_source_and_hides_its_text(
    client, post_as_teacher, prompt, source, student
):
    post_as_teacher(
        "notion-new", title="Mites", text="The varroa mite is a parasite that brings disease."
    )
    draft = create_draft_with_feedback(prompt, student, HIVE)
    bar = draft.feedback["sections"][-1]
    assert (bar["title"], bar["document"], bar["start"]) == (
        "Mites",
        source.pk,
        SOURCE.index("Pes"),
    )
    client.force_login(student)
    assert "parasite" not in client.get(reverse("draft", args=[draft.pk])).text
    response = client.post(
        reverse("reference-remove", args=[prompt.pk, Reference.objects.get().pk])
    )
    assert response.status_code == 404


@pytest.mark.parametrize(
    "parts",
    [
        [SourceSection("A", 0, 50), SourceSection("B", 40, 90)],
        [SourceSection("A", 0, 10**6)],
        [SourceSection(" ", 0, 50)],
    ],
    ids=["overlapping", "outside", "untitled"],
)
def test_invalid_sections_are_rejected(prompt, source, parts):
    with pytest.raises(InputError):
        feedback_settings.set_sections(prompt, source, parts)


def test_muted_critic_produces_no_comments(post_as_teacher, prompt, student):
    post_as_teacher("feedback-critics", critics=["grammar"])
    feedback = create_draft_with_feedback(
        prompt, student, "She ate a apple becuase it was red."
    ).feedback
    assert [comment["critic"] for comment in feedback["comments"]] == ["grammar"]


def test_prompt_copy_preserves_feedback_settings(prompt, source):
    feedback_settings.set_sections(prompt, source, [SourceSection("All of it", 0, len(SOURCE))])
    feedback_settings.set_critics(prompt, ["content"], shows_numbers=True)
    copy = prompts.copy_prompt(prompt, make_course(), "Next term")
    assert (list_section_titles(copy), build_feedback_config(copy)[0].critics) == (
        ["All of it"],
        ("content",),
    )


def test_class_summary_uses_latest_text_per_student(prompt, source, student, teacher):
    create_draft_with_feedback(prompt, student, HONEY)
    create_draft_with_feedback(prompt, student, f"{HIVE} {HONEY} It is becuase of bees.")
    submitter = make_user(course=prompt.course)
    create_draft_with_feedback(prompt, submitter, DANGERS)
    save_draft_text(prompt, submitter, f"{HIVE} {HONEY} Bees are importent.")
    drafts.submit_draft(prompt, submitter)
    make_submission(prompt, SUMMARY)
    create_draft_with_feedback(prompt, teacher, DANGERS)

    summary = compute_class_summary(prompt)
    assert (summary.summarized_count, summary.pending_count) == (3, 0)
    assert (summary.gaps[0].section.title, summary.gaps[0].levels["missing"]) == ("Dangers", 2)
    assert (summary.problems[0].name, summary.problems[0].student_count) == ("Misspelt words", 2)
    recalled = dict(summary.recall[0][1])
    assert recalled["Young workers feed the larvae and build combs of wax."] == 1
    assert recalled["Older workers guard the entrance against wasps."] == 0
    assert summary.readings[student.pk] in list_section_titles(prompt)

    first, second = compute_rounds(
        get_draft_statistics(prompt, [student.pk, submitter.pk]).values()
    )
    assert (first.student_count, second.student_count) == (2, 1)
    assert second.coverage > second.first_coverage


def test_class_summary_is_recomputed_after_section_change(prompt, source):
    make_submission(prompt, SUMMARY)
    assert len(compute_class_summary(prompt).gaps) == 3
    feedback_settings.set_sections(prompt, source, [SourceSection("All of it", 0, len(SOURCE))])
    assert build_class_summary(prompt).pending_count == 1
    assert len(compute_class_summary(prompt).gaps) == 1


def test_erasure_deletes_drafts_and_summaries(prompt, source, student):
    create_draft_with_feedback(prompt, student, SUMMARY)
    assert compute_class_summary(prompt).summarized_count == 1
    assert SUMMARY in privacy.export(privacy.DataSubject.from_account(student))
    privacy.erase_student(privacy.DataSubject.from_account(student))
    assert [model.objects.count() for model in (WorkingDraft, Draft, FeedbackSummary)] == [0, 0, 0]


def test_class_summary_reuses_feedback_only_for_unchanged_settings(
    client, prompt, teacher, student, monkeypatch
):
    def compute_summary_content():
        FeedbackSummary.objects.all().delete()
        client.get(reverse("class-view", args=[prompt.pk]))
        runner.run_due_jobs(["digest"])
        return FeedbackSummary.objects.get().content

    client.force_login(teacher)
    create_draft_with_feedback(prompt, student, f"{SUMMARY} It is importent.")
    with monkeypatch.context() as patched:
        patched.delattr(FeedbackGenerator, "generate_feedback")
        reused = compute_summary_content()
    assert any(rule.startswith("spelling") for rule in reused["rules"])
    feedback_settings.set_critics(prompt, critics=["content"], shows_numbers=False)
    assert not any(rule.startswith("spelling") for rule in compute_summary_content()["rules"])
    feedback_settings.set_critics(prompt, critics=list(CRITICS), shows_numbers=False)
    Draft.objects.update(brief="")
    assert compute_summary_content() == reused
