"""Operations on a prompt's model versions and their agreement with human raters."""

from datetime import datetime
from typing import Any, TypedDict

from assessments import jobs
from assessments.accounts.models.tokens import Scope
from assessments.api.operations import ApiCall, JobState, Reply, declare_operation
from assessments.api.shared_serializers import Json, WaitSerializer, serialize_fields
from assessments.assignments.permissions import access
from assessments.automated_scoring import permissions as automated_scoring_permissions
from assessments.automated_scoring.models.versions import ModelVersion
from assessments.automated_scoring.selectors.model_reports import get_model_report
from assessments.evaluation.models.analyses import ANALYSE, PREVIEW, GateCheck
from assessments.evaluation.selectors.analysis import get_analysis
from assessments.evaluation.services import analysis_requests, promotion
from assessments.ratings.permissions import can_view_subgroups


class VersionFieldsBody(TypedDict):
    id: int
    prompt: int
    number: int
    essay_count: int
    graded_count: int
    next_to_grade: list[str]
    created_at: datetime
    retired_at: datetime | None


class VersionBody(VersionFieldsBody):
    active: bool


class ReportedVersionBody(VersionBody):
    report: dict[str, Any] | None


class AgreementBody(TypedDict):
    status: JobState
    # Keyed by trait name. The value is None until the trait's first analysis.
    traits: dict[str, Json | None]


class PreviewBody(TypedDict):
    status: JobState
    error: str | None
    # Keyed by trait name: the result of the quality gates, and the score changes.
    traits: dict[str, Json]


def _serialize_version(version: ModelVersion) -> Any:
    is_active = version.prompt.active_version_id == version.pk
    return serialize_fields(version, VersionFieldsBody) | {"active": is_active}


@declare_operation(
    Scope.READ, {200: VersionBody}, get_queryset=access.get_managed_prompts_for, is_paged=True
)
def list_versions(call: ApiCall) -> Reply:
    """List a prompt's model versions."""
    return call.paginate(
        call.instance.versions.all(), lambda rows: list(map(_serialize_version, rows))
    )


@declare_operation(
    Scope.READ,
    {200: ReportedVersionBody},
    get_queryset=automated_scoring_permissions.get_visible_versions,
)
def get_version(call: ApiCall) -> Reply:
    """Read a version, with its model report once a worker has written it."""
    return 200, _serialize_version(call.instance) | {"report": get_model_report(call.instance)}


@declare_operation(
    Scope.WRITE, {200: VersionBody}, get_queryset=automated_scoring_permissions.get_visible_versions
)
def promote_version(call: ApiCall) -> Reply:
    """Make a previewed version the one that scores.

    After a rollback, training only makes candidates.
    """
    promotion.promote_version(call.instance, call.user)
    return 200, _serialize_version(
        automated_scoring_permissions.get_visible_versions(call.user).get(pk=call.instance.pk)
    )


@declare_operation(
    Scope.WRITE,
    {200: PreviewBody, 202: PreviewBody},
    get_queryset=automated_scoring_permissions.get_visible_versions,
    query=WaitSerializer,
    is_slow=True,
)
def preview_version(call: ApiCall) -> Reply:
    """Try a version on every essay, as its promotion requires. Send this again to poll."""
    promotion.ensure_preview(call.instance)
    job = call.wait_for_job(jobs.filter_jobs_by_subject(PREVIEW, call.instance))
    checks = GateCheck.objects.filter(version=call.instance).values(
        "trait__name", "verdict", "changes"
    )
    traits = {check.pop("trait__name"): check for check in map(dict, checks)}
    return job.http_status, {"status": job.status, "error": job.error, "traits": traits}


@declare_operation(
    Scope.READ,
    {200: AgreementBody, 202: AgreementBody},
    get_queryset=access.get_managed_prompts_for,
    query=WaitSerializer,
)
def get_agreement(call: ApiCall) -> Reply:
    """Read the dashboard's figures: agreement, gates and raters.

    It answers 202, with any earlier figures, while newer ones are being worked out.
    """
    analysis_requests.expedite_analysis(call.instance)
    job = call.wait_for_job(jobs.filter_jobs_by_subject(ANALYSE, call.instance))
    with_subgroups = can_view_subgroups(call.user, call.instance)
    traits = {
        trait.name: get_analysis(trait, with_subgroups=with_subgroups)
        for trait in call.instance.traits.all()
    }
    return job.http_status, {"status": job.status, "traits": traits}
