"""The blind rating queue: selection of a rater's next essay, and recording of their answer.

Everything here runs under the prompt's lock, and a constraint limits an essay to one holder.
"""

import random
from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Count, Exists, Max, Min, OuterRef, Q, QuerySet
from django.utils import timezone

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.models.submissions import Submission
from assessments.assignments.selectors.releases import get_released_ids
from assessments.assignments.services import audit
from assessments.ratings.models.plans import Anchor, EssayLease, ScoringPlan
from assessments.ratings.models.raters import RaterKey, get_rater_fields
from assessments.ratings.models.ratings import Rating, ResolvedScore
from assessments.ratings.selectors.admission import get_admission
from assessments.ratings.services import anchors, ratings
from assessments.ratings.services.rating_policy import check_lease_allowed
from scoring.errors import InputError

Need, Purpose, State = ResolvedScore.Need, EssayLease.Purpose, EssayLease.State

# The number of second reads left pending, so that raters who work at other hours get some.
SECOND_READ_BACKLOG = 20
MAX_SECOND_READ_CANDIDATES = 300
# An essay is re-marked only after this many other reads, so that its score is not recalled.
READS_BEFORE_REMARK = 20

_random = random.SystemRandom()


class LeaseCandidate(NamedTuple):
    essay_pk: int
    purpose: str
    partner: RaterKey = ""


@transaction.atomic
def acquire_lease(prompt: Prompt, rater: User, *, adjudicating: bool = False) -> EssayLease | None:
    """Renew the lease that `rater` holds, or create one. Return None if no essay is available."""
    Prompt.lock_row(prompt.pk)
    if refusal_reason := get_admission(prompt, rater).get_refusal_reason(adjudicating):
        raise InputError(refusal_reason)
    plan, now = ScoringPlan.get_or_default(prompt), timezone.now()
    held = EssayLease.objects.filter(prompt=prompt, state=State.HELD)
    rater_leases = held.filter(rater=rater, submission__replacement=None)
    lease = (rater_leases.filter if adjudicating else rater_leases.exclude)(
        purpose=Purpose.ADJUDICATION
    ).first()
    if lease is None:
        held.filter(expires_at__lte=now).update(state=State.EXPIRED)
        lease = _build_lease(prompt, plan, rater, adjudicating)
    if lease is not None:
        lease.shown_at, lease.expires_at = now, now + timedelta(minutes=plan.lease_minutes)
        lease.save()
    return lease


def _build_lease(
    prompt: Prompt, plan: ScoringPlan, rater: User, adjudicating: bool
) -> EssayLease | None:
    traits = list(prompt.traits.all())
    if adjudicating:
        disputed = _get_pending_scores(prompt, rater, Need.ADJUDICATION)
        pk = disputed.values_list("submission", flat=True).first()
        candidate = None if pk is None else LeaseCandidate(pk, Purpose.ADJUDICATION)
        traits = [
            score.trait for score in disputed.filter(submission=pk or 0).select_related("trait")
        ]
    elif candidate := next(_generate_scoring_candidates(prompt, traits, rater), None):
        candidate = _select_monitoring_candidate(prompt, plan, rater) or candidate
    if candidate is None:
        return None
    return EssayLease(
        prompt=prompt,
        submission_id=candidate.essay_pk,
        rater=rater,
        purpose=candidate.purpose,
        **get_rater_fields(candidate.partner, "partner"),
        marks=dict.fromkeys(str(trait.pk) for trait in traits),
    )


def _build_availability_filter(rater: User, essay: str) -> Q:
    """Return a filter for rows whose submission, in the field `essay`, `rater` may lease."""
    key, path = OuterRef(essay), "" if essay == "pk" else f"{essay}__"
    leases = EssayLease.objects.filter(submission=key)
    return (
        Q(**{f"{path}code": "", f"{path}replacement": None, f"{path}anchor": None})
        & ~Exists(leases.filter(Q(state=State.HELD) | Q(rater=rater, state=State.RELEASED)))
        & ~Exists(Rating.objects.filter(submission=key, rater=rater))
    )


def _get_pending_scores(prompt: Prompt, rater: User, *needs: str) -> QuerySet[ResolvedScore]:
    unsettled = ResolvedScore.objects.exclude(needs="").filter(
        trait__prompt=prompt, needs__in=needs
    )
    return unsettled.filter(_build_availability_filter(rater, "submission")).order_by("pk")


def _generate_scoring_candidates(
    prompt: Prompt, traits: list[Trait], rater: User
) -> Iterator[LeaseCandidate]:
    """Yield candidates by priority. Second reads that the machine may yet supply come last."""
    second_read, is_urgent = _select_second_read(prompt, rater, Need.SAMPLE, Need.SECOND)
    if second_read and is_urgent:
        yield second_read
    if (pk := _select_first_read(prompt, traits, rater)) is not None:
        yield LeaseCandidate(pk, Purpose.READ)
    if second_read := second_read or _select_second_read(prompt, rater, Need.STAND_IN)[0]:
        yield second_read


def _select_second_read(
    prompt: Prompt, rater: User, *needs: str
) -> tuple[LeaseCandidate | None, bool]:
    """Return the candidate whose first rater shares the fewest essays with `rater`, and urgency.

    It is urgent if it links two raters for the first time, or if the backlog is full.
    """
    rows = _get_pending_scores(prompt, rater, *needs).values_list("submission", "needs", "reads")
    choices = {
        pk: LeaseCandidate(
            pk,
            Purpose.READ if need == Need.SAMPLE else Purpose.ROUTED,
            reads[0][0] if reads else "",
        )
        for pk, need, reads in rows[:MAX_SECOND_READ_CANDIDATES]
    }
    if not choices:
        return None, False
    shared_counts: Counter[RaterKey] = Counter()
    pairs = EssayLease.objects.filter(prompt=prompt, state=State.RATED, purpose=Purpose.READ)
    pairs = pairs.filter(Q(rater=rater) | Q(partner=rater)).exclude(partner=None, partner_name="")
    counts = pairs.values_list("rater", "partner", "partner_name").annotate(Count("pk"))
    for second_id, first_id, first_label, count in counts:
        shared_counts[(first_id or first_label) if second_id == rater.pk else second_id] += count
    best = min(choices.values(), key=lambda choice: shared_counts[choice.partner])
    return best, not shared_counts[best.partner] or len(choices) >= SECOND_READ_BACKLOG


def _select_first_read(prompt: Prompt, traits: list[Trait], rater: User) -> int | None:
    """Return an unrated essay's id, from a random start so that submission order has no effect."""
    pk_range = Submission.with_hidden.filter(prompt=prompt).aggregate(low=Min("pk"), high=Max("pk"))
    if pk_range["low"] is None or not traits:
        return None
    resolved = ResolvedScore.objects.filter(submission=OuterRef("pk"))
    unrated = Q(*(~Exists(resolved.filter(trait=trait)) for trait in traits), _connector=Q.OR)
    essays = prompt.submissions.filter(unrated, _build_availability_filter(rater, "pk"))
    essays = essays.exclude(pk__in=get_released_ids(prompt))
    pks, start_pk = (
        essays.values_list("pk", flat=True),
        _random.randint(pk_range["low"], pk_range["high"]),
    )
    return pks.filter(pk__gte=start_pk).first() or pks.first()


def _select_monitoring_candidate(
    prompt: Prompt, plan: ScoringPlan, rater: User
) -> LeaseCandidate | None:
    """Return a check essay or a re-mark with the probabilities in `plan`, or else None."""
    draw = _random.uniform(0, 100)
    rater_leases = EssayLease.objects.filter(prompt=prompt, rater=rater)
    if draw < plan.check_share:
        checks = prompt.anchors.filter(use=Anchor.Use.CHECK).exclude(answers__rater=rater)
        unread = checks.exclude(submission__in=rater_leases.values("submission"))
        unread = unread.exclude(submission__ratings__rater=rater)
        return _choose_random_candidate(unread, Purpose.CHECK)
    if draw < plan.check_share + plan.remark_share:
        read = rater_leases.filter(purpose=Purpose.READ, state=State.RATED).order_by("-pk")
        if last := read.values_list("pk", flat=True)[READS_BEFORE_REMARK:].first():
            remarked_ids = rater_leases.filter(purpose=Purpose.REMARK).values("submission")
            eligible_leases = read.filter(pk__lte=last, submission__anchor=None).exclude(
                submission__in=remarked_ids
            )
            return _choose_random_candidate(eligible_leases, Purpose.REMARK)
    return None


def _choose_random_candidate(rows: QuerySet[Any], purpose: str) -> LeaseCandidate | None:
    pks = list(rows.values_list("submission", flat=True))
    return LeaseCandidate(_random.choice(pks), purpose) if pks else None


@transaction.atomic
def submit_rating(lease: EssayLease, marks: ratings.RatingValues) -> None:
    """Record `marks`, even if `lease` has expired. A repeated call corrects the earlier marks."""
    Prompt.lock_row(lease.prompt_id)
    lease.refresh_from_db()
    if missing := [trait.name for trait in lease.get_traits() if trait not in marks]:
        raise InputError(f"Give a score for {', '.join(missing)}.")
    marks = {trait: marks[trait] for trait in lease.get_traits()}
    stored_marks = {str(trait.pk): mark for trait, mark in marks.items()}
    if stored_marks == lease.marks:
        return
    check_lease_allowed(lease)
    if lease.purpose != Purpose.CHECK:
        seconds = (timezone.now() - lease.shown_at).total_seconds()
        duration = seconds if lease.state == State.HELD else None
        ratings.rate_submission(
            lease.submission, lease.rater, marks, purpose=lease.purpose, seconds=duration
        )
    elif anchor := Anchor.objects.filter(submission=lease.submission_id).first():
        anchors.answer_check(anchor, lease.rater, marks)
    # The same essay may have come back to this rater after an earlier lease of it expired.
    duplicate_leases = EssayLease.objects.filter(
        submission=lease.submission_id, rater=lease.rater_id
    )
    release_leases(duplicate_leases.filter(purpose=lease.purpose))
    lease.state, lease.marks = State.RATED, stored_marks
    lease.save()


def release_leases(leases: QuerySet[EssayLease]) -> None:
    """Release `leases`. Their essays are offered to other raters, and not again to the holder."""
    leases.filter(state__in=(State.HELD, State.EXPIRED)).update(state=State.RELEASED)


def expire_leases(leases: QuerySet[EssayLease]) -> int:
    """Expire the held `leases`, and return their count. A late rating is still accepted."""
    return leases.filter(state=State.HELD).update(state=State.EXPIRED)


@transaction.atomic
def requeue_passed_essay(essay: Submission, actor: User) -> None:
    """Offer `essay` again to the raters who passed on it."""
    prompt = Prompt.lock_row(essay.prompt_id)
    rated = Rating.objects.filter(submission=essay, rater=OuterRef("rater"))
    if essay.leases.filter(~Exists(rated), state=State.RELEASED).update(state=State.EXPIRED):
        summary = "Offered again to the raters who passed on it"
        audit.record_entry(audit.Action.RULE, prompt, actor, summary, essay)
