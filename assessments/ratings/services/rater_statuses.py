"""Suspension, qualification and roles of raters.

Each `name` is a display name, which `find_rater_key` resolves.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.services import audit
from assessments.core import signals
from assessments.core.validation import check_text
from assessments.ratings.models.plans import RaterStatus
from assessments.ratings.models.raters import RaterKey, get_rater_fields
from assessments.ratings.models.ratings import Rating
from assessments.ratings.selectors.rater_names import find_rater_key
from assessments.ratings.services import rating_queue, ratings
from scoring.errors import InputError

MAX_REASON_CHARACTERS = 1000


@contextmanager
def _edit_status(prompt: Prompt, name: str, actor: User, summary: str) -> Iterator[RaterStatus]:
    with transaction.atomic():
        Prompt.lock_row(prompt.pk)
        rater_status = RaterStatus.get_or_default(prompt, find_rater_key(name))
        audit.record_entry(audit.Action.RATER, prompt, actor, summary)
        yield rater_status
        rater_status.save()
        signals.agreement_inputs_changed.send(None, prompt=prompt)


def suspend_rater(
    prompt: Prompt, name: str, actor: User, reason: str, requeue_since: datetime | None = None
) -> int:
    """Suspend the rater, and return the number of requeued essays.

    Their reads and adjudications from `requeue_since` on are withdrawn, not deleted.
    """
    check_text("The reason", reason, MAX_REASON_CHARACTERS)
    if not reason.strip():
        raise InputError("Give a reason. It is kept in the audit trail.")
    with _edit_status(prompt, name, actor, f"Suspended {name}: {reason.strip()}") as rater_status:
        rater_status.suspended = True
        rating_queue.expire_leases(prompt.leases.filter(rater=rater_status.rater_id))
        return _withdraw_ratings(prompt, name, actor, requeue_since) if requeue_since else 0


def _withdraw_ratings(prompt: Prompt, name: str, actor: User, since: datetime) -> int:
    rater_fields = get_rater_fields(find_rater_key(name))
    rater_ratings = Rating.objects.filter(trait__prompt=prompt, **rater_fields, withdrawn=False)
    rater_ratings = rater_ratings.exclude(Q(is_final=True) | Q(purpose=Rating.Purpose.AGREED))
    # Withdraw all of the rater's ratings of each essay, or a corrected read would count again.
    recent_ratings = rater_ratings.filter(created_at__gte=since).exclude(
        purpose=Rating.Purpose.REMARK
    )
    pks = sorted(set(recent_ratings.values_list("submission", flat=True)))
    ratings.retract_ratings(
        prompt, rater_ratings.filter(submission__in=recent_ratings.values("submission"))
    )
    summary = f"Withdrew the rating by {name}"
    audit.record_entries(audit.Action.RATING, prompt, actor, dict.fromkeys(pks, summary))
    return len(pks)


def reinstate_rater(prompt: Prompt, name: str, actor: User) -> None:
    """End a suspension. Withdrawn ratings stay withdrawn, as others may have replaced them."""
    with _edit_status(prompt, name, actor, f"Reinstated {name}") as rater_status:
        rater_status.suspended = False
        _record_excused_period(prompt, rater_status)


def qualify_rater(prompt: Prompt, name: str, actor: User) -> None:
    with _edit_status(prompt, name, actor, f"Qualified {name} without the set") as rater_status:
        rater_status.qualified = True


def grant_attempt(prompt: Prompt, name: str, actor: User) -> None:
    """Add one qualification attempt. A qualified rater must then qualify again."""
    with _edit_status(
        prompt, name, actor, f"Gave {name} another attempt to qualify"
    ) as rater_status:
        rater_status.qualified = False
        rater_status.extra_attempts += 1


def make_adjudicator(prompt: Prompt, name: str, actor: User, adjudicates: bool = True) -> None:
    summary = f"{name} {'is now' if adjudicates else 'is no longer'} an adjudicator"
    with _edit_status(prompt, name, actor, summary) as rater_status:
        rater_status.adjudicates = adjudicates


def acknowledge_alerts(prompt: Prompt, name: str, actor: User) -> None:
    """Acknowledge the rater's drift or severity. If it continues, later ratings raise an alert."""
    subject = "drift" if get_drift_start(prompt, find_rater_key(name)) else "severity"
    with _edit_status(prompt, name, actor, f"Dealt with the {subject} of {name}") as rater_status:
        _record_excused_period(prompt, rater_status)


def _record_excused_period(prompt: Prompt, rater_status: RaterStatus) -> None:
    if alerts := get_rater_alerts(prompt, rater_status.rater_key):
        # A severity alert has no start, as it concerns all of the rater's reads.
        start = min(alert.get("since", 0) for alert in alerts)
        rater_status.excused.append([start, timezone.now().timestamp()])


def get_rater_alerts(prompt: Prompt, rater_key: RaterKey) -> list[dict[str, Any]]:
    """Return the stored drift and severity alerts of `rater_key`, for all traits."""
    stored = prompt.traits.filter(analysis__isnull=False).values_list("analysis__alerts", flat=True)
    return [alert for alerts in stored for alert in alerts if alert.get("rater") == rater_key]


def get_drift_start(prompt: Prompt, rater_key: RaterKey) -> datetime | None:
    """Return the earliest start of an alerted drift of `rater_key` on any trait, or None."""
    starts = [alert["since"] for alert in get_rater_alerts(prompt, rater_key) if "since" in alert]
    return datetime.fromtimestamp(min(starts), UTC) if starts else None
