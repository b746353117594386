"""Feedback generation for a text. Importing this module loads the numeric libraries."""

from functools import lru_cache
from typing import Any

from assessments.assignments.models.prompts import Prompt
from assessments.core import caches
from assessments.drafts.selectors.feedback_config import (
    MECHANICS_CRITICS,
    build_feedback_config,
    get_mechanics_exempt_ids,
)
from assessments.drafts.services.trait_goals import TraitScores, build_trait_goals
from scoring.embeddings.encoder import encode_window
from scoring.feedback.config import FeedbackConfig
from scoring.feedback.generator import FeedbackGenerator
from scoring.feedback.grammar import lint_sentence
from scoring.feedback.suggestions import describe_candidates
from scoring.feedback.word_choice import compute_word_logits

Json = dict[str, Any]


get_feedback_generator = lru_cache(8)(FeedbackGenerator)
for text_cache in (encode_window, lint_sentence, describe_candidates, compute_word_logits):
    caches.register_cache(text_cache)


def generate_prompt_feedback(
    prompt: Prompt, text: str, student_id: int | None = None, scores: TraitScores | None = None
) -> Json:
    """Return feedback on `text` under the settings of `prompt`. It stores nothing.

    `scores` are machine scores that the student may see. This function is thread-safe.
    """
    return generate_feedback(prompt, text, student_id, scores or {})[0]


def has_wellbeing_alert(prompt: Prompt, student_id: int | None) -> bool:
    return student_id is not None and prompt.alerts.filter(student=student_id).exists()


def generate_feedback(
    prompt: Prompt, text: str, student_id: int | None, scores: TraitScores
) -> tuple[Json, FeedbackConfig | None]:
    """Return the feedback as JSON, and its configuration unless the student has other critics."""
    config, sources = build_feedback_config(prompt)
    is_exempt = student_id in get_mechanics_exempt_ids(prompt)
    feedback = (
        get_feedback_generator(config)
        .generate_feedback(
            text,
            MECHANICS_CRITICS if is_exempt else (),
            has_wellbeing_alert(prompt, student_id),
            build_trait_goals(prompt, scores, is_exempt),
        )
        .to_json()
    )
    for section in feedback["sections"]:
        section["document"] = None if section["source"] is None else sources[section["source"]].pk
    return feedback | {"goals_follow_scores": bool(scores)}, None if is_exempt else config
