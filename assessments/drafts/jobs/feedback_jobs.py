"""The feedback and class summary jobs. Importing this module loads the numeric libraries."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.drafts.models import Draft, FeedbackSummary
from assessments.drafts.selectors import class_summary
from assessments.drafts.services.feedback_generation import (
    Json,
    generate_feedback,
    get_feedback_generator,
)
from assessments.drafts.services.trait_goals import predict_visible_scores
from scoring.archive import hash_values
from scoring.feedback.config import FeedbackConfig
from scoring.feedback.generator import MAX_SENTENCES, FeedbackGenerator
from scoring.text.analysis import analyse_text
from scoring.uses.matching import match_readings
from scoring.uses.recall import free_recall

SUMMARY_BATCH_SIZE = 15


def preload_feedback_resources() -> None:
    """Load the encoder, the grammar checker and the word lists before the first feedback job."""
    FeedbackGenerator(FeedbackConfig(sources=("A source about bees.",))).generate_feedback(
        "A draft with one mispelt word."
    )


def run_feedback_job(lease: jobs.Lease) -> None:
    """Generate and store the feedback on the draft that is the subject of `lease`."""
    draft = lease.get_subject(Draft.objects.select_related("work__prompt"))
    scores = predict_visible_scores(draft.prompt, draft.work.student_id, draft.text)
    feedback, config = generate_feedback(draft.prompt, draft.text, draft.work.student_id, scores)
    with lease.complete_jobs():
        Draft.objects.filter(pk=draft.pk, feedback__isnull=True).update(
            feedback=feedback, brief=hash_values(config) if config else ""
        )


def run_summary_job(lease: jobs.Lease) -> None:
    """Store a `FeedbackSummary` of each latest text that has none for the current settings."""
    prompt = lease.get_subject(Prompt.objects.all())
    inputs = class_summary.get_summary_inputs(prompt)
    summaries = class_summary.get_summaries(prompt, inputs)
    pending = [row for row in class_summary.list_latest_texts(prompt) if row.key not in summaries]
    reviewed_drafts = Draft.objects.filter(
        work__prompt=prompt, brief=hash_values(inputs.feedback_config)
    )
    for start in range(0, len(pending), SUMMARY_BATCH_SIZE):
        lease.report_progress(start / len(pending), f"Reading text {start + 1} of {len(pending)}")
        texts = {
            row: text
            for row in pending[start : start + SUMMARY_BATCH_SIZE]
            if (text := row.load_text())
        }
        batch_drafts = reviewed_drafts.filter(work__student__in=[row.student_id for row in texts])
        feedback_by_text = dict(
            batch_drafts.filter(text__in=texts.values()).values_list("text", "feedback")
        )
        contents = _summarize_texts(inputs, list(texts.values()), feedback_by_text)
        with lease.lock_jobs():
            for row, content in zip(texts, contents, strict=True):
                # The student may have been erased since the text was loaded.
                if row.load_text():
                    defaults = {"fingerprint": inputs.fingerprint, "content": content}
                    FeedbackSummary.objects.update_or_create(
                        prompt=prompt, **row.foreign_keys, defaults=defaults
                    )
    with lease.complete_jobs():
        pass


def _summarize_texts(
    inputs: class_summary.SummaryInputs, texts: list[str], feedback_by_text: Mapping[str, Any]
) -> list[Json]:
    """Return the `FeedbackSummary.content` of each of `texts`, reusing `feedback_by_text`."""
    language = inputs.feedback_config.language
    contents: list[Json] = []
    for text in texts:
        feedback = (
            feedback_by_text.get(text)
            or get_feedback_generator(inputs.feedback_config).generate_feedback(text).to_json()
        )
        rules = Counter(
            f"{comment['critic']}:{comment['rule']}"
            for comment in feedback["comments"]
            for _ in range(1 + len(comment["repeats"]))
        )
        coverage = [section["coverage"] for section in feedback["sections"]]
        roles = sorted({mark["role"] for mark in feedback["structure"]})
        contents.append(
            {"coverage": coverage, "rules": rules, "recalled": [], "reading": None}
            | {"genre": feedback["genre"], "roles": roles}
        )
    # Truncate, because one text over the sentence limit would fail the whole class summary.
    truncated_texts = [_truncate_to_sentence_limit(text, language) for text in texts]
    for source in inputs.recall_sources:
        recall = free_recall(source.text, truncated_texts, language)
        for content, reader in zip(contents, recall.readers, strict=True):
            content["recalled"].append(sorted({recalled.sentence for recalled in reader.recalled}))
    if len(inputs.readings) > 1:
        matches = match_readings(texts, [text for _, text in inputs.readings], language)
        for content, match in zip(contents, matches, strict=True):
            content["reading"] = match.recommended
    return contents


def _truncate_to_sentence_limit(text: str, language: str) -> str:
    sentences = analyse_text(text, language).sentences
    return text[: sentences[MAX_SENTENCES][0]] if len(sentences) > MAX_SENTENCES else text
