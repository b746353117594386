"""Serialisation of an essay with its scores, flags and grade."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NotRequired, TypedDict

from django.db.models import prefetch_related_objects

from assessments.api.flags import FlagBody
from assessments.api.operations import ApiCall
from assessments.api.shared_serializers import Json, serialize_fields
from assessments.assignments.models import submissions as submission_models
from assessments.assignments.permissions import access
from assessments.automated_scoring.models.scores import MachineScore
from assessments.automated_scoring.selectors.scoring_status import ScoringStatus
from assessments.grading.selectors.explanations import filter_explanation
from assessments.grading.selectors.grading_states import GradingState, get_grading_states
from assessments.jobs.models import Job
from scoring.results import Explanation


class MachineFieldsBody(TypedDict):
    score: float | None
    raw: float | None
    low: float | None
    high: float | None
    doubt: float | None
    provisional: bool
    code: str
    basis: str


class ScoreBody(MachineFieldsBody):
    trait: str
    model_version: int
    explanation: NotRequired[Explanation | None]


class HumanFieldsBody(TypedDict):
    value: float | None
    code: str
    basis: str
    needs: str


class HumanScoreBody(HumanFieldsBody):
    trait: str


class GradeFieldsBody(TypedDict):
    # The essay that it was released for, which a later one may have replaced.
    submission: int
    points: float | None
    out_of: float
    code: str
    label: str
    comment: str
    reviewed: bool


class ReleasedScoreBody(TypedDict):
    trait: str
    minimum: float
    maximum: float
    value: float
    label: str
    by_person: bool
    weight: float
    # The name and descriptor of the level reached, or empty strings.
    level: str
    descriptor: str


class ReleasedCommentBody(TypedDict):
    # Code points into the text of the grade's `submission`.
    start: int
    end: int
    text: str


class GradeBody(GradeFieldsBody):
    released_at: datetime
    inline_comments: list[ReleasedCommentBody]
    scores: list[ReleasedScoreBody]
    outdated_reasons: list[str]


class SubmissionBody(TypedDict):
    id: int
    url: str
    prompt: int
    external_id: str
    student: str | None
    # The account's name, or else the name that came with the essay.
    student_name: str
    replaces: int | None
    replaced_by: int | None
    created_at: datetime
    status: ScoringStatus
    error: str | None
    scores: list[ScoreBody]
    flags: list[FlagBody]
    human_scores: list[HumanScoreBody]
    released_grade: GradeBody | None


def serialize_submissions(
    call: ApiCall, essays: Sequence[submission_models.Submission], explained: bool = False
) -> list[Any]:
    """Return a `SubmissionBody` for each of `essays`, in a fixed number of queries per prompt."""
    # The jobs are read first, so that "done" always comes with its scores.
    rows = Job.objects.filter(kind=Job.Kind.SCORE, subject_id__in=[essay.pk for essay in essays])
    columns = ("subject_id", "state", "prompt__active_version", "error")
    states = {pk: rest for pk, *rest in rows.values_list(*columns)}
    prefetch_related_objects(essays, "student")
    replacements = submission_models.Submission.objects.filter(
        replaces__in=[essay.pk for essay in essays]
    )
    replaced_by = dict(replacements.values_list("replaces", "pk"))
    by_prompt = defaultdict(list)
    for essay in essays:
        by_prompt[essay.prompt_id].append(essay)
    bodies = {}
    for prompt_essays in by_prompt.values():
        prompt = prompt_essays[0].prompt
        version_numbers = dict(prompt.versions.values_list("pk", "number"))
        for grading_state in get_grading_states(prompt, prompt_essays, with_explanations=explained):
            state, version, error = states.get(grading_state.essay.pk, ("done", None, ""))
            bodies[grading_state.essay.pk] = {
                **serialize_grading_state(call, grading_state, version_numbers, explained),
                "status": ("queued" if version else "waiting") if state == "pending" else state,
                "error": error or None,
                "replaced_by": replaced_by.get(grading_state.essay.pk),
            }
    return [bodies[essay.pk] for essay in essays]


def serialize_grading_state(
    call: ApiCall, grading_state: GradingState, version_numbers: dict[int, int], explained: bool
) -> Json:
    essay, trait_scores = grading_state.essay, grading_state.marks
    return {
        "id": essay.pk,
        "url": call.build_url("submission", essay.pk),
        "prompt": essay.prompt_id,
        "external_id": essay.external_id,
        "student": essay.student.get_username() if essay.student else None,
        "student_name": essay.writer,
        "replaces": essay.replaces_id,
        "replaced_by": None,
        "created_at": essay.created_at,
        "scores": [
            serialize_score(
                trait_score.machine,
                trait_score.trait.name,
                version_numbers[trait_score.machine.version_id],
                explained,
                call,
            )
            # An exemption from mechanics moves the score, as it does on the pages.
            | (vars(trait_score.suggestion) if trait_score.suggestion else {})
            for trait_score in trait_scores
            if trait_score.machine
        ],
        "flags": [serialize_fields(flag, FlagBody) for flag in grading_state.flags],
        "human_scores": [
            {
                "trait": trait_score.trait.name,
                **serialize_fields(trait_score.human, HumanFieldsBody),
            }
            for trait_score in trait_scores
            if trait_score.human
        ],
        "released_grade": _serialize_grade(grading_state),
    }


def _serialize_grade(grading_state: GradingState) -> Json | None:
    if (grade := grading_state.grade) is None:
        return None
    # Older snapshots lack these keys.
    defaults = {"weight": 1, "level": "", "descriptor": ""}
    return {
        **serialize_fields(grade, GradeFieldsBody),
        "released_at": grade.created_at,
        "inline_comments": grade.annotations,
        "scores": [
            {key: (defaults | trait_score)[key] for key in ReleasedScoreBody.__annotations__}
            for trait_score in grade.marks
        ],
        "outdated_reasons": list(grading_state.outdated_reasons),
    }


def serialize_score(
    row: MachineScore, trait: str, version: int, explained: bool, call: ApiCall
) -> Json:
    """Return a `ScoreBody`. Its explanation names only essays that the user of `call` may open."""
    explanation = {}
    if explained:
        visible = access.get_managed_submissions_for(call.user)
        explanation["explanation"] = filter_explanation(row.explanation, row.trait.prompt, visible)
    return {
        "trait": trait,
        **serialize_fields(row, MachineFieldsBody),
        "model_version": version,
        **explanation,
    }
