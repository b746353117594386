"""The level of each trait that a writer should aim for. Importing this loads the scoring engine.

The level after the machine's reveals the machine's score, so it is the goal only where the student
may see that score. Otherwise the goal is the highest level.
"""

from collections.abc import Mapping

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.models.scores import MachineScore
from assessments.automated_scoring.permissions import can_view_machine_score
from assessments.automated_scoring.services.model_loading import load_version_model
from assessments.core.outages import MODEL_OUTAGE_ERRORS
from scoring.feedback.config import TraitGoal
from scoring.trait_kinds import infer_trait_kind

# Machine scores by `Trait.model_key`.
TraitScores = Mapping[str, float]


def build_trait_goals(prompt: Prompt, scores: TraitScores, is_exempt: bool) -> list[TraitGoal]:
    """Return a goal for each trait, without the mechanics traits if `is_exempt`."""
    goals = [
        TraitGoal(
            trait.name,
            trait.kind or infer_trait_kind(trait.name),
            _get_goal_descriptor(trait, scores.get(trait.model_key)),
        )
        for trait in prompt.traits.all()
        if not trait.is_overall and not (is_exempt and trait.is_mechanics)
    ]
    return [goal for goal in goals if not (is_exempt and goal.kind == "mechanics")]


def predict_visible_scores(prompt: Prompt, student_id: int, text: str) -> TraitScores:
    """Return the scores of the draft `text`, if its writer would see them. Nothing is stored."""
    if not (
        prompt.students_see_scores
        and prompt.active_version
        and any(trait.levels for trait in prompt.traits.all())
        and student_id not in prompt.get_exempt_student_ids()
        and all(
            can_view_machine_score(essay.student, essay)
            for essay in prompt.submissions.filter(student=student_id).select_related("student")
            if essay.student
        )
    ):
        return {}
    try:
        (result,) = load_version_model(prompt.active_version).score([text])
    except MODEL_OUTAGE_ERRORS:
        # Feedback does not wait for a model.
        return {}
    return {} if result.flags else {key: score.score for key, score in result.scores.items()}


def get_visible_scores(submission: Submission) -> TraitScores:
    """Return the stored scores of `submission`, if its student may see them."""
    if submission.student is None or not can_view_machine_score(submission.student, submission):
        return {}
    rows = MachineScore.objects.filter(submission=submission, is_current=True)
    scores = rows.values_list("trait__model_key", "score")
    return {key: score for key, score in scores if score is not None}


def _get_goal_descriptor(trait: Trait, score: float | None) -> str:
    next_level = None if score is None else trait.get_next_level(score)
    levels = [next_level] if next_level else trait.levels
    return levels[-1].descriptor if levels else ""
