"""A prompt's scoring plan, and its scoring window."""

from collections.abc import Mapping

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.services import audit, rubrics
from assessments.automated_scoring.services import training
from assessments.core import signals
from assessments.core.refusals import Refusal, RefusedError
from assessments.core.validation import validate_model
from assessments.ratings.models.plans import ScoringPlan
from assessments.ratings.services import ratings

SETTINGS = (
    *("second_read_share", "allowed_gap", "machine_reads", "machine_gap"),
    *("check_share", "remark_share", "lease_minutes", "pass_exact", "pass_adjacent", "attempts"),
)
# A change to one of these changes `ResolvedScore.needs` of already rated essays.
ROUTING_SETTINGS = {"second_read_share", "allowed_gap", "machine_reads", "machine_gap"}


def is_window_open(prompt: Prompt) -> bool:
    return ScoringPlan.get_or_default(prompt).window_opened_at is not None


@transaction.atomic
def save_plan(
    prompt: Prompt, actor: User | None, settings: Mapping[str, object], resolution: str = ""
) -> ScoringPlan:
    """Update `settings` and the `resolution` rule, and apply them to existing ratings."""
    Prompt.lock_row(prompt.pk)
    plan = ScoringPlan.get_or_default(prompt)
    is_new = plan.pk is None
    changed = {
        name: getattr(plan, name) for name in settings if settings[name] != getattr(plan, name)
    }
    for name in changed:
        setattr(plan, name, settings[name])
    validate_model(plan)
    plan.save()
    notes = [
        f"{ScoringPlan._meta.get_field(name).verbose_name} from {_format_setting(old)} "  # type: ignore[union-attr]
        f"to {_format_setting(settings[name])}"
        for name, old in changed.items()
    ]
    traits = list(prompt.traits.all())
    changed_traits = [trait for trait in traits if resolution and trait.resolution != resolution]
    if changed_traits and plan.window_opened_at:
        raise RefusedError(
            Refusal.WINDOW_OPEN, "Close the scoring window first: a new rule needs a new model."
        )
    for trait in changed_traits:
        notes.append(f"the rule for {trait.name} from {trait.resolution} to {resolution}")
        _set_resolution(trait, resolution)
    if changed_traits:
        rubrics.record_rubric_version(prompt, actor)
        rubrics.update_implicit_rubric(prompt)
    if notes or is_new:
        summary = "Changed " + "; ".join(notes) if notes else "Began a scoring plan"
        audit.record_entry(audit.Action.RULE, prompt, actor, summary)
    for trait in traits if is_new or changed.keys() & ROUTING_SETTINGS else changed_traits:
        ratings.recompute_resolved_scores(trait)
    if changed_traits:
        training.request_training(prompt)
    signals.agreement_inputs_changed.send(None, prompt=prompt)
    return plan


def _format_setting(setting: object) -> str:
    if isinstance(setting, bool):
        return "yes" if setting else "no"
    return "none" if setting is None else str(setting)


def _set_resolution(trait: Trait, resolution: str) -> None:
    """Set the rule, keeping the rater scale. The reported scale is doubled only for a sum."""
    rater_scale, was_sum = trait.rater_scale, trait.resolution_rule.ratings_per_score > 1
    trait.resolution = resolution
    if was_sum or resolution == Trait.Resolution.SUM:
        if trait.notation != Trait.Notation.POINTS:
            raise RefusedError(
                Refusal.NOT_SUMMABLE,
                f"{trait.name} is not scored in points, so its reads cannot be summed.",
            )
        if trait.ratings.filter(is_final=True).exists():
            raise RefusedError(
                Refusal.TRAIT_IN_USE,
                f"{trait.name} has final scores from {trait.scale}, so its scale cannot change "
                "to or from that of a sum.",
            )
        count = 1 if was_sum else 2
        trait.minimum, trait.maximum = count * rater_scale.minimum, count * rater_scale.maximum
        trait.step = trait.rater_step = rater_scale.step
        trait.rater_minimum, trait.rater_maximum = rater_scale.minimum, rater_scale.maximum
    validate_model(trait)
    trait.save()


@transaction.atomic
def set_window(prompt: Prompt, actor: User | None, is_open: bool) -> None:
    if not is_open and not is_window_open(prompt):
        return
    plan = save_plan(prompt, actor, {})
    if is_open == (plan.window_opened_at is not None):
        return
    plan.window_opened_at = timezone.now() if is_open else None
    plan.save(update_fields=["window_opened_at"])
    summary = f"{'Opened' if is_open else 'Closed'} the scoring window"
    audit.record_entry(audit.Action.RULE, prompt, actor, summary)
    # An open window trains rarely, so some of its grades may not have been learnt.
    if (
        not is_open
        and Prompt.objects.filter(pk=prompt.pk).exclude(gradings=F("gradings_at_training")).exists()
    ):
        training.request_training(prompt)


@transaction.atomic
def delete_plan(prompt: Prompt, actor: User) -> None:
    """Stop requiring reads. Ratings stay, and unread essays can be released on machine scores."""
    Prompt.lock_row(prompt.pk)
    plan = ScoringPlan.get_or_default(prompt)
    if plan.window_opened_at:
        raise RefusedError(
            Refusal.WINDOW_OPEN, "Close the scoring window before you remove the plan."
        )
    if plan.pk is None:
        return
    plan.delete()
    for trait in prompt.traits.all():
        ratings.recompute_resolved_scores(trait)
    audit.record_entry(audit.Action.RULE, prompt, actor, "Removed the scoring plan")


def copy_plan(original: Prompt, copy: Prompt) -> None:
    """Copy the plan's settings to `copy`. Anchors are students' essays, and are not copied."""
    if settings := ScoringPlan.objects.filter(prompt=original).values(*SETTINGS).first():
        ScoringPlan.objects.create(prompt=copy, **settings)
