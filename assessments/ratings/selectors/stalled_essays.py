"""Essays that still need a read or an adjudication which no remaining rater can give."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.models.submissions import Submission
from assessments.assignments.selectors.releases import is_released
from assessments.courses.models import Enrolment, Role
from assessments.ratings.models.plans import Anchor, EssayLease, RaterStatus, ScoringPlan
from assessments.ratings.models.ratings import Rating
from assessments.ratings.selectors.progress import get_unsettled_scores
from assessments.ratings.selectors.requirements import Requirement, filter_unread

State = EssayLease.State


class StalledEssay(NamedTuple):
    essay_id: int
    prompt_id: int
    requirement: Requirement
    # How many otherwise eligible people have passed on it.
    pass_count: int


@dataclass
class _Team:
    """The account ids of the people whom one prompt's queue admits, now or once they qualify."""

    raters: set[int] = field(default_factory=set)
    # Managers count as readers only if they have taken part in the queue.
    reading_managers: set[int] = field(default_factory=set)
    adjudicators: set[int] = field(default_factory=set)


def get_stalled_essays(prompts: QuerySet[Prompt]) -> list[StalledEssay]:
    """Return the stalled essays of `prompts` by id, in a fixed number of queries."""
    teams = _get_teams(prompts)
    passes = EssayLease.objects.filter(prompt__in=prompts, state=State.RELEASED)
    unstaffed_ids = {pk for pk, team in teams.items() if not team.raters | team.reading_managers}
    unread = _get_unread_candidates(prompts, passes, unstaffed_ids)
    waiting = get_unsettled_scores().filter(
        ~is_released("submission"),
        trait__prompt__in=prompts,
        submission__anchor=None,
    )
    pending = {(essay_id, prompt_id, Requirement.FIRST_READ) for essay_id, prompt_id in unread} | {
        (essay_id, prompt_id, Requirement.from_need(need))
        for essay_id, prompt_id, need in waiting.values_list("submission", "trait__prompt", "needs")
    }
    raters_by_essay, passers_by_essay = defaultdict(set), defaultdict(set)
    unread_ids = [essay_id for essay_id, prompt_id in unread if prompt_id not in unstaffed_ids]
    for essay_ids in (unread_ids, waiting.values_list("submission", flat=True)):
        ratings = Rating.objects.filter(submission__in=essay_ids)
        for essay_id, user_id in ratings.values_list("submission", "rater"):
            raters_by_essay[essay_id].add(user_id)
    for essay_id, user_id in passes.values_list("submission", "rater"):
        passers_by_essay[essay_id].add(user_id)

    stalled: dict[int, StalledEssay] = {}
    for essay_id, prompt_id, requirement in sorted(pending):
        team = teams[prompt_id]
        passers = passers_by_essay[essay_id] - raters_by_essay[essay_id]
        if requirement == Requirement.ADJUDICATION:
            admitted = candidates = team.adjudicators
        else:
            admitted = team.raters | team.reading_managers
            # A manager may have left the queue long ago, so after a pass only raters are counted.
            candidates = team.raters if passers else admitted
        if not candidates - raters_by_essay[essay_id] - passers:
            essay = StalledEssay(essay_id, prompt_id, requirement, len(passers & admitted))
            stalled.setdefault(essay_id, essay)
    return list(stalled.values())


def _get_unread_candidates(
    prompts: QuerySet[Prompt], passes: QuerySet[EssayLease], unstaffed_ids: set[int]
) -> set[tuple[int, int]]:
    """Return (essay id, prompt id) for each unread essay that some rater cannot be given.

    Each cause has its own query, so that a one-trait prompt's other essays are never scanned.
    """
    withdrawn = Rating.objects.filter(trait__prompt__in=prompts, withdrawn=True)
    multi_trait = Trait.objects.filter(prompt__in=prompts, position__gt=0).values("prompt")
    causes = (
        Q(pk__in=passes.values("submission")),
        Q(pk__in=withdrawn.values("submission")),
        # It was rated before a trait was added.
        Q(Exists(Rating.objects.filter(submission=OuterRef("pk"))), prompt__in=multi_trait),
        Q(prompt__in=unstaffed_ids, prompt__plan__window_opened_at__isnull=False),
    )
    unread = filter_unread(Submission.objects.filter(replacement=None, anchor=None)).filter(
        ~is_released("pk")
    )
    rows = unread.order_by().values_list("pk", "prompt")
    return {row for cause in causes for row in rows.filter(cause)}


def _get_teams(prompts: QuerySet[Prompt]) -> defaultdict[int, _Team]:
    rater_statuses = {
        (rater_status.prompt_id, rater_status.rater_id): rater_status
        for rater_status in RaterStatus.objects.filter(prompt__in=prompts)
    }
    qualification = Anchor.objects.filter(prompt=OuterRef("prompt"), use=Anchor.Use.QUALIFICATION)
    plans = ScoringPlan.objects.filter(Exists(qualification), prompt__in=prompts)
    attempt_limits = dict(plans.values_list("prompt", "attempts"))
    leases = EssayLease.objects.filter(prompt__in=prompts).exclude(
        purpose=EssayLease.Purpose.ADJUDICATION
    )
    readers = set(leases.values_list("prompt", "rater").distinct())
    staff = Enrolment.objects.filter(course__prompts__in=prompts, user__is_active=True)
    members = staff.exclude(role=Role.STUDENT).values_list("course__prompts", "user", "role")
    teams = defaultdict(_Team, {pk: _Team() for pk in prompts.values_list("pk", flat=True)})
    for prompt_id, user_id, role in members:
        team, rater_status = (
            teams[prompt_id],
            rater_statuses.get((prompt_id, user_id)) or RaterStatus(),
        )
        if rater_status.suspended:
            continue
        if role != Role.RATER or rater_status.adjudicates:
            team.adjudicators.add(user_id)
        if role != Role.RATER:
            if (prompt_id, user_id) in readers:
                team.reading_managers.add(user_id)
        elif (
            rater_status.qualified
            or prompt_id not in attempt_limits
            or rater_status.attempts_used < attempt_limits[prompt_id] + rater_status.extra_attempts
        ):
            team.raters.add(user_id)
    return teams
