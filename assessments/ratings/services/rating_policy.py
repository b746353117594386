"""The checks, shared by all interfaces, on when a rater may record or change a rating."""

from collections.abc import Collection

from django.contrib.auth.models import User

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.models.submissions import Submission
from assessments.core.refusals import Refusal, RefusedError
from assessments.ratings.models.plans import EssayLease, RaterStatus, ScoringPlan
from assessments.ratings.models.raters import RaterKey, get_rater_fields
from assessments.ratings.models.ratings import Rating
from assessments.ratings.selectors.admission import SUSPENDED, WINDOW_CLOSED, get_admission
from scoring.errors import InputError

Purpose, State = Rating.Purpose, EssayLease.State

READ_PURPOSES = (Purpose.READ, Purpose.ROUTED)
READ_TWICE = "This essay has had its second read, so a read of it can no longer change."
ALREADY_ADJUDICATED = "Another adjudicator has already settled this essay."


class RatingRefusedError(InputError):
    """The scoring plan, or the state of the rater's lease, does not allow this rating."""


class WindowClosedError(RatingRefusedError):
    """The scoring plan takes no read while its window is closed."""


def check_rating_allowed(
    prompt: Prompt, essay_id: int, rater_key: RaterKey, traits: Collection[Trait], purpose: str
) -> None:
    """Raise `InputError` unless the rater may give a non-final rating with this `purpose`.

    A final score and an anchor's agreed score are a manager's decisions, which no plan restricts.
    """
    if RaterStatus.get_or_default(prompt, rater_key).suspended:
        raise RefusedError(Refusal.RATER_SUSPENDED, SUSPENDED)
    plan = ScoringPlan.get_or_default(prompt)
    if plan.pk is None or purpose == Purpose.AGREED:
        return
    ratings = Rating.objects.filter(submission=essay_id, trait__in=traits)
    rater_fields = get_rater_fields(rater_key)
    rater_ratings = ratings.filter(**rater_fields, is_final=False)
    other_ratings = ratings.filter(withdrawn=False).exclude(**rater_fields)
    is_closed = plan.window_opened_at is None
    if purpose == Purpose.ADJUDICATION:
        if other_ratings.filter(purpose=purpose).exists():
            raise RatingRefusedError(ALREADY_ADJUDICATED)
        # Open disputes can still be settled after the window closes.
        if is_closed and rater_ratings.filter(purpose=purpose, withdrawn=False).exists():
            raise WindowClosedError(WINDOW_CLOSED)
    elif is_closed:
        raise WindowClosedError(WINDOW_CLOSED)
    elif purpose in READ_PURPOSES:
        other_reads = other_ratings.filter(purpose__in=READ_PURPOSES, is_final=False)
        changed_traits = rater_ratings.filter(purpose__in=READ_PURPOSES).values("trait")
        if other_reads.filter(trait__in=changed_traits).exists():
            raise RatingRefusedError(READ_TWICE)


def get_last_rated_lease(prompt: Prompt, rater: User) -> EssayLease | None:
    return prompt.leases.filter(rater=rater, state=State.RATED).order_by("-pk").first()


def check_lease_allowed(lease: EssayLease) -> None:
    """Raise `InputError` unless the holder of `lease` may answer it, or correct their answer."""
    prompt, rater = lease.prompt, lease.rater
    if refusal_reason := get_admission(prompt, rater).get_refusal_reason(
        lease.purpose == Purpose.ADJUDICATION
    ):
        raise RatingRefusedError(refusal_reason)
    if lease.state == State.RELEASED:
        raise RatingRefusedError("That essay has gone back to the queue.")
    is_superseded = lease.state == State.RATED and lease != get_last_rated_lease(prompt, rater)
    if is_superseded or Submission.objects.filter(replaces=lease.submission_id).exists():
        raise RatingRefusedError("That essay is no longer yours to rate.")
    if lease.purpose != EssayLease.Purpose.CHECK:
        check_rating_allowed(
            prompt, lease.submission_id, rater.pk, lease.get_traits(), lease.purpose
        )


def is_lease_allowed(lease: EssayLease) -> bool:
    try:
        check_lease_allowed(lease)
    except InputError:
        return False
    return True
