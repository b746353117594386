"""Explanations of machine scores, prepared for display."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.models.submissions import Submission
from assessments.grading.selectors.grading_states import GradingState, TraitGradingState

MAX_NEIGHBOURS = 3
SENTENCE_GROUP_TITLES = {
    "raised": "Raised the score most",
    "lowered": "Lowered the score most",
    "added_least": "Added least for its length",
}


@dataclass(frozen=True)
class ReasonBar:
    # The two parts of the stored wording. `detail` is empty if the reason is a single feature.
    title: str
    detail: str
    effect: float
    # The bar's offset and length, in percent of an axis that is centred on zero.
    bar_start: float
    bar_length: float


@dataclass(frozen=True)
class QuotedSentence:
    start: int
    end: int
    quote: str


@dataclass(frozen=True)
class SentenceGroup:
    kind: str
    title: str
    sentences: list[QuotedSentence]


@dataclass(frozen=True)
class TraitExplanation:
    trait: Trait
    typical: float
    reasons: list[ReasonBar]
    sentence_groups: list[SentenceGroup]


@dataclass(frozen=True)
class SimilarEssay:
    score: float
    essay: Submission


def build_explanations(grading_state: GradingState) -> list[TraitExplanation]:
    """Return an explanation for each trait whose machine score has one."""
    is_exempt = (
        grading_state.enrolment is not None and grading_state.enrolment.exempt_from_mechanics
    )
    explanations = []
    for mark in grading_state.marks:
        if not (stored := mark.machine and mark.machine.explanation):
            continue
        reasons, sentences = stored["reasons"], stored.get("sentences", [])
        if is_exempt:
            reasons = [reason for reason in reasons if reason["aspect"] != "mechanics"]
            # A sentence may be weak for its mechanics alone.
            sentences = [sentence for sentence in sentences if sentence["kind"] == "raised"]
        explanations.append(
            TraitExplanation(
                mark.trait,
                stored["typical"],
                _build_reason_bars(reasons, mark.trait),
                _group_sentences(sentences, grading_state.essay),
            )
        )
    return explanations


def _build_reason_bars(reasons: list[dict[str, Any]], trait: Trait) -> list[ReasonBar]:
    effects = [reason["effect"] for reason in reasons]
    axis_limit = max([(trait.maximum - trait.minimum) / 8, *map(abs, effects)])
    bars = []
    for reason, effect in zip(reasons, effects, strict=True):
        title, _, detail = reason["wording"].partition(": ")
        start, length = 50 + 50 * min(effect, 0) / axis_limit, 50 * abs(effect) / axis_limit
        bars.append(ReasonBar(title, detail, effect, round(start, 1), round(length, 1)))
    return bars


def _group_sentences(sentences: list[dict[str, Any]], essay: Submission) -> list[SentenceGroup]:
    groups = []
    for kind, title in SENTENCE_GROUP_TITLES.items():
        spans = [(entry["start"], entry["end"]) for entry in sentences if entry["kind"] == kind]
        if quoted := [QuotedSentence(start, end, essay.text[start:end]) for start, end in spans]:
            groups.append(SentenceGroup(kind, title, quoted))
    return groups


def get_similar_essays(
    mark: TraitGradingState, visible: QuerySet[Submission]
) -> list[SimilarEssay]:
    """Return the graded essays among `visible` that are most similar to the marked one."""
    stored = (mark.machine and mark.machine.explanation) or {}
    resolved = _resolve_nearest(stored, mark.trait.prompt, visible)
    return [SimilarEssay(entry["score"], essay) for entry, essay in resolved[:MAX_NEIGHBOURS]]


def filter_explanation(
    explanation: dict[str, Any] | None, prompt: Prompt, visible: QuerySet[Submission]
) -> dict[str, Any] | None:
    """Return a stored `explanation` whose `nearest` list names only essays among `visible`."""
    if not explanation:
        return explanation
    resolved = _resolve_nearest(explanation, prompt, visible.only("prompt", "external_id"))
    return {"sentences": [], **explanation, "nearest": [entry for entry, _ in resolved]}


def _resolve_nearest(
    explanation: dict[str, Any], prompt: Prompt, visible: QuerySet[Submission]
) -> list[tuple[dict[str, Any], Submission]]:
    """Pair each `nearest` entry with its essay, and drop the entries that are not in `visible`.

    An entry's id is an external id of `prompt`, or "PROMPT_ID/EXTERNAL_ID" for an earlier term.
    """
    entries = explanation.get("nearest", ())
    ids = {entry["id"] for entry in entries}
    essays = visible.filter(
        prompt__in=[prompt, *prompt.get_ancestors()],
        external_id__in=ids | {entry_id.partition("/")[2] for entry_id in ids},
    )
    essays_by_id = {
        ("" if essay.prompt_id == prompt.pk else f"{essay.prompt_id}/") + essay.external_id: essay
        for essay in essays
    }
    return [(entry, essays_by_id[entry["id"]]) for entry in entries if entry["id"] in essays_by_id]
