"""A prompt's scoring plan and its window."""

from dataclasses import asdict
from datetime import datetime
from typing import Any, TypedDict

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import BooleanField, Field
from rest_framework import serializers

from assessments.accounts.models.tokens import Scope
from assessments.api.operations import ApiCall, Reply, declare_operation
from assessments.api.shared_serializers import Json, StrictSerializer, serialize_fields
from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.permissions.access import get_managed_prompts_for
from assessments.ratings.models.plans import ScoringPlan
from assessments.ratings.selectors.progress import get_rating_progress
from assessments.ratings.services import plans

MAX_SMALL_INTEGER = 2**15 - 1


def _build_setting_field(name: str) -> Any:
    """Return an optional field with the range and the help text of `ScoringPlan`'s field `name`."""
    field = ScoringPlan._meta.get_field(name)
    assert isinstance(field, Field)
    help_text = f"{str(field.verbose_name).capitalize()}. {field.help_text}".strip()
    if isinstance(field, BooleanField):
        return serializers.BooleanField(required=False, help_text=help_text)
    minima = (rule.limit_value for rule in field.validators if isinstance(rule, MinValueValidator))
    maxima = (rule.limit_value for rule in field.validators if isinstance(rule, MaxValueValidator))
    return serializers.IntegerField(
        min_value=max([0, *minima]),
        max_value=min([MAX_SMALL_INTEGER, *maxima]),
        allow_null=field.null,
        required=False,
        help_text=help_text,
    )


class PlanChangeSerializer(StrictSerializer):
    second_read_share = _build_setting_field("second_read_share")
    allowed_gap = _build_setting_field("allowed_gap")
    machine_reads = _build_setting_field("machine_reads")
    machine_gap = _build_setting_field("machine_gap")
    check_share = _build_setting_field("check_share")
    remark_share = _build_setting_field("remark_share")
    lease_minutes = _build_setting_field("lease_minutes")
    pass_exact = _build_setting_field("pass_exact")
    pass_adjacent = _build_setting_field("pass_adjacent")
    attempts = _build_setting_field("attempts")
    resolution = serializers.ChoiceField(
        Trait.Resolution.values,
        required=False,
        help_text="What two reads give, for every trait. A sum doubles the reported scale.",
    )


class WindowSerializer(StrictSerializer):
    is_open = serializers.BooleanField()


class PlanSettingsBody(TypedDict):
    second_read_share: int
    allowed_gap: int | None
    machine_reads: bool
    machine_gap: int
    check_share: int
    remark_share: int
    lease_minutes: int
    pass_exact: int
    pass_adjacent: int
    attempts: int
    window_opened_at: datetime | None


class RatingProgressBody(TypedDict):
    essays: int
    unread: int
    second_reads: int
    adjudications: int
    settled: int


class ScoringPlanBody(PlanSettingsBody):
    # False if the prompt has no plan. The settings are then the defaults of a new one.
    exists: bool
    # By the trait's name.
    resolutions: dict[str, str]
    progress: RatingProgressBody


def _serialize_plan(prompt: Prompt) -> Json:
    plan, progress = ScoringPlan.get_or_default(prompt), get_rating_progress(prompt)
    return {
        **serialize_fields(plan, PlanSettingsBody),
        "exists": plan.pk is not None,
        "resolutions": dict(prompt.traits.values_list("name", "resolution")),
        "progress": asdict(progress) | {"settled": progress.settled},
    }


@declare_operation(Scope.PLANS, {200: ScoringPlanBody}, get_queryset=get_managed_prompts_for)
def get_plan(call: ApiCall) -> Reply:
    """Read a prompt's scoring plan, and how far its raters have got."""
    return 200, _serialize_plan(call.instance)


@declare_operation(
    Scope.PLANS,
    {200: ScoringPlanBody},
    get_queryset=get_managed_prompts_for,
    body=PlanChangeSerializer,
    example={"second_read_share": 100},
)
def change_plan(call: ApiCall) -> Reply:
    """Create or change a prompt's scoring plan. It also applies to the ratings so far."""
    resolution = call.data.pop("resolution", "")
    plans.save_plan(call.instance, call.user, call.data, resolution)
    return 200, _serialize_plan(call.instance)


@declare_operation(Scope.PLANS, {204: None}, get_queryset=get_managed_prompts_for)
def delete_plan(call: ApiCall) -> Reply:
    """Remove a prompt's scoring plan. The ratings so far still count."""
    plans.delete_plan(call.instance, call.user)
    return 204, None


@declare_operation(
    Scope.PLANS,
    {200: ScoringPlanBody},
    get_queryset=get_managed_prompts_for,
    body=WindowSerializer,
    example={"is_open": True},
)
def set_scoring_window(call: ApiCall) -> Reply:
    """Open or close the scoring window. Opening it creates the default plan if there is none."""
    plans.set_window(call.instance, call.user, call.data["is_open"])
    return 200, _serialize_plan(call.instance)
