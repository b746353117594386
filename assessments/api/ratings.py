"""Operations on human ratings and on the release of grades."""

from datetime import datetime
from typing import TypedDict

from rest_framework import serializers

from assessments.accounts.models.tokens import Scope
from assessments.api import shared_serializers
from assessments.api.classes import ClassFilterSerializer, find_class
from assessments.api.essay_results import SubmissionBody, serialize_submissions
from assessments.api.operations import ApiCall, Reply, declare_operation
from assessments.api.schema_names import set_schema_name
from assessments.api.shared_serializers import StrictSerializer, serialize_fields
from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.models.submissions import Submission as SubmissionRow
from assessments.assignments.permissions import access
from assessments.core.refusals import Refusal, RefusedError
from assessments.grading.selectors.grade_records import find_outdated_grades, get_grades_of_record
from assessments.grading.selectors.grading_states import GradingState
from assessments.grading.selectors.release_policy import ReleaseSummary
from assessments.grading.services import grades
from assessments.ratings.models.raters import get_rater_fields
from assessments.ratings.models.ratings import Rating as RatingRow
from assessments.ratings.selectors.rater_names import find_rater_key, get_rater_names
from assessments.ratings.services import ratings
from scoring.errors import InputError

MAX_SELECTED_IDS = 1000


class NewRatingSerializer(StrictSerializer):
    scores = serializers.DictField(
        child=serializers.FloatField(), default=dict, help_text="By the trait's name."
    )
    code = serializers.ChoiceField(
        [code.value for code in ratings.CODES], required=False, help_text="Why there is no score."
    )
    rater = shared_serializers.build_name_field(
        required=False,
        source="rater_label",
        help_text="The name of the rater, if it is not you. It is a label, never an account.",
    )
    final = serializers.BooleanField(
        required=False,
        help_text="It settles the score. Otherwise it is one rater's read. "
        "The default is true, or with `rater` false.",
    )
    saw_machine = serializers.BooleanField(
        default=False, help_text="The rater saw the machine's score, so agreement leaves it out."
    )


class ReviewSerializer(StrictSerializer):
    comment = shared_serializers.build_text_field(
        grades.MAX_COMMENT_CHARACTERS, required=False, help_text="Without it, the comment stays."
    )
    accepted = serializers.DictField(
        child=serializers.FloatField(),
        default=dict,
        help_text="Machine scores that a person has read and accepts, by the trait's name.",
    )


class SelectionSerializer(StrictSerializer):
    submissions = serializers.ListField(
        child=shared_serializers.build_id_field(),
        max_length=MAX_SELECTED_IDS,
        required=False,
        help_text="Submission ids. Without it, every out-of-date grade of the prompt.",
    )


class WithdrawalSerializer(StrictSerializer):
    submissions = serializers.ListField(
        child=shared_serializers.build_id_field(), max_length=MAX_SELECTED_IDS, allow_empty=False
    )


class RatingFilterSerializer(StrictSerializer):
    rater = shared_serializers.build_name_field(required=False, help_text="A `rater_name`.")


class RatingFieldsBody(TypedDict):
    id: int
    submission: int
    rater_name: str
    value: float | None
    code: str
    is_final: bool
    purpose: str
    withdrawn: bool
    created_at: datetime


class RatingBody(RatingFieldsBody):
    trait: str
    # The username. None for a label, or a deleted account.
    rater: str | None


@set_schema_name("Rated")
class RatingListBody(TypedDict):
    ratings: list[RatingBody]


@set_schema_name("Held")
class HeldGradeBody(TypedDict):
    submission: int
    reasons: list[str]


@set_schema_name("Released")
class ReleasedGradesBody(TypedDict):
    released: list[int]
    held: list[HeldGradeBody]


@set_schema_name("Kept")
class KeptGradesBody(TypedDict):
    kept: list[int]


class WithdrawnGradesBody(TypedDict):
    withdrawn: list[int]


def _serialize_ratings(rows: list[RatingRow]) -> list[RatingBody]:
    names = get_rater_names(row.rater_key for row in rows)
    return [
        serialize_fields(row, RatingFieldsBody)
        | {"trait": row.trait.name, "rater_name": names[row.rater_key]}
        | {"rater": names[row.rater_key] if row.rater_id else None}
        for row in rows
    ]


def map_names_to_traits(prompt: Prompt, values: dict[str, float]) -> dict[Trait, float]:
    traits = {trait.name: trait for trait in prompt.traits.all()}
    if values.keys() - traits.keys():
        raise RefusedError(Refusal.UNKNOWN_TRAIT, f"The rubric's traits are {', '.join(traits)}.")
    return {traits[name]: value for name, value in values.items()}


@declare_operation(
    Scope.READ, {200: RatingBody}, get_queryset=access.get_managed_submissions_for, is_paged=True
)
def list_ratings(call: ApiCall) -> Reply:
    """List an essay's ratings. A rater's latest is the one that counts."""
    return call.paginate(call.instance.ratings.select_related("trait"), _serialize_ratings)


@declare_operation(
    Scope.READ,
    {200: RatingBody},
    get_queryset=access.get_managed_prompts_for,
    query=RatingFilterSerializer,
    is_paged=True,
)
def list_prompt_ratings(call: ApiCall) -> Reply:
    """List the ratings of all of a prompt's essays."""
    queryset = RatingRow.objects.filter(trait__prompt=call.instance)
    if rater_name := call.query.get("rater"):
        queryset = queryset.filter(**get_rater_fields(find_rater_key(rater_name)))
    queryset = queryset.exclude(submission__origin=SubmissionRow.Origin.ANCHOR)
    return call.paginate(queryset.select_related("trait"), _serialize_ratings)


@declare_operation(
    Scope.WRITE,
    {201: RatingListBody},
    get_queryset=access.get_managed_submissions_for,
    body=NewRatingSerializer,
    example={"scores": {"Overall": 4}},
)
def rate_essay(call: ApiCall) -> Reply:
    """Rate an essay. The model retrains when enough ratings have come in."""
    scores, code = call.data.pop("scores"), call.data.pop("code", None)
    if scores and code:
        raise InputError("Give either scores or a code.")
    call.data.setdefault("final", "rater_label" not in call.data)
    prompt = call.instance.prompt
    trait_codes = dict.fromkeys(prompt.traits.all(), str(code))
    trait_values: ratings.RatingValues = (
        trait_codes if code else map_names_to_traits(prompt, scores)
    )
    return 201, {
        "ratings": _serialize_ratings(
            ratings.rate_submission(call.instance, call.user, trait_values, **call.data)
        )
    }


@declare_operation(
    Scope.WRITE,
    {200: SubmissionBody},
    get_queryset=access.get_managed_submissions_for,
    body=ReviewSerializer,
    example={"comment": "A clear argument.", "accepted": {"Overall": 4}},
)
def review_essay(call: ApiCall) -> Reply:
    """Comment on an essay, or accept its machine scores.

    What is left out stays as it was. A released grade gets the new comment, and is released again
    if an accepted score differs from the released one.
    """
    grades.save_review(
        call.instance,
        call.user,
        assigned={},
        accepted=map_names_to_traits(call.instance.prompt, call.data["accepted"]),
        comment=call.data.get("comment"),
        saw_machine=True,
        follows=call.instance.reviews.values_list("pk", flat=True).last(),
    )
    return 200, serialize_submissions(call, [call.instance])[0]


@declare_operation(
    Scope.WRITE, {200: SubmissionBody}, get_queryset=access.get_managed_submissions_for
)
def release_grade(call: ApiCall) -> Reply:
    """Release an essay's present grade to its student, unless something holds it back."""
    grades.release_grade(call.instance, call.user)
    return 200, serialize_submissions(call, [call.instance])[0]


@declare_operation(Scope.WRITE, {204: None}, get_queryset=access.get_managed_submissions_for)
def withdraw_grade(call: ApiCall) -> Reply:
    """Take a released grade back."""
    grades.withdraw_grade(call.instance, call.user)
    return 204, None


@declare_operation(
    Scope.WRITE,
    {200: ReleasedGradesBody},
    get_queryset=access.get_managed_prompts_for,
    query=ClassFilterSerializer,
)
def release_grades(call: ApiCall) -> Reply:
    """Release every unreleased grade of a prompt that nothing holds back."""
    group = find_class(call.instance.course, call.query.get("class_id"))
    summary = grades.release_ready_grades(call.instance, group, call.user)
    return 200, _serialize_release(summary.ready, summary)


@declare_operation(
    Scope.WRITE,
    {200: WithdrawnGradesBody},
    get_queryset=access.get_managed_prompts_for,
    body=WithdrawalSerializer,
    example={"submissions": [1]},
)
def withdraw_grades(call: ApiCall) -> Reply:
    """Take released grades back. `withdrawn` lists those of the essays that had one."""
    essay_ids = _get_selected_ids(call) or []
    return 200, {"withdrawn": grades.withdraw_grades(call.instance, essay_ids, call.user)}


@declare_operation(
    Scope.READ, {200: SubmissionBody}, get_queryset=access.get_managed_prompts_for, is_paged=True
)
def list_released_grades(call: ApiCall) -> Reply:
    """List the current essays that have a `released_grade`."""
    essays = call.instance.submissions.filter(replacement=None)
    large_fields = ("marks", "inputs", "comment", "annotations")
    graded = essays.filter(pk__in=get_grades_of_record(essays.values("pk"), large_fields))
    return call.paginate(graded.defer("text"), lambda rows: serialize_submissions(call, rows))


def _serialize_release(released: list[GradingState], summary: ReleaseSummary) -> ReleasedGradesBody:
    return {
        "released": [state.essay.pk for state in released],
        "held": [
            {"submission": state.essay.pk, "reasons": reasons} for state, reasons in summary.held
        ],
    }


@declare_operation(
    Scope.READ, {200: SubmissionBody}, get_queryset=access.get_managed_prompts_for, is_paged=True
)
def list_outdated_grades(call: ApiCall) -> Reply:
    """List the essays whose released grade is out of date, with `outdated_reasons`."""
    essays = call.instance.submissions
    outdated = essays.filter(pk__in=find_outdated_grades(essays.values("pk")))
    return call.paginate(outdated.defer("text"), lambda rows: serialize_submissions(call, rows))


@declare_operation(
    Scope.WRITE,
    {200: ReleasedGradesBody},
    get_queryset=access.get_managed_prompts_for,
    body=SelectionSerializer,
    example={"submissions": [1]},
)
def rerelease_grades(call: ApiCall) -> Reply:
    """Release out-of-date grades again, with their present scores."""
    summary = grades.rerelease_grades(call.instance, _get_selected_ids(call), call.user)
    return 200, _serialize_release(summary.released, summary)


@declare_operation(
    Scope.WRITE,
    {200: KeptGradesBody},
    get_queryset=access.get_managed_prompts_for,
    body=SelectionSerializer,
    example={"submissions": [1]},
)
def keep_grades(call: ApiCall) -> Reply:
    """Keep out-of-date grades as they were released."""
    return 200, {"kept": grades.keep_grades(call.instance, _get_selected_ids(call), call.user)}


def _get_selected_ids(call: ApiCall) -> list[int] | None:
    essay_ids: list[int] | None = call.data.get("submissions")
    if essay_ids:
        current = call.instance.submissions.filter(pk__in=essay_ids, replacement=None)
        if unknown_ids := set(essay_ids) - set(current.values_list("pk", flat=True)):
            raise RefusedError(
                Refusal.UNKNOWN_SUBMISSION,
                f"The prompt has no current submission with id {min(unknown_ids)}.",
            )
    return essay_ids
