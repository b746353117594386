"""The progress of human scoring on a prompt, and its raters."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from assessments.assignments.models.prompts import Prompt
from assessments.courses.models import Role
from assessments.ratings.models.plans import RaterStatus
from assessments.ratings.models.raters import RaterKey, get_rater_fields
from assessments.ratings.models.ratings import Rating, ResolvedScore
from assessments.ratings.selectors.rater_names import get_rater_names

Need = ResolvedScore.Need


@dataclass(frozen=True)
class RatingProgress:
    essays: int
    unread: int
    second_reads: int
    adjudications: int

    @property
    def settled(self) -> int:
        return self.essays - self.unread - self.second_reads - self.adjudications


@dataclass(frozen=True)
class TeamMember:
    name: str
    rater_status: RaterStatus
    # False for an imported rater, who has no enrolment.
    enrolled: bool
    # The rater's statistics from the analysis, or None before their first rating.
    profile: dict[str, Any] | None


def get_unsettled_scores() -> QuerySet[ResolvedScore]:
    """Return the scores of current, readable essays that need another read or adjudication."""
    waiting = ResolvedScore.objects.exclude(needs="")
    return waiting.filter(submission__code="", submission__replacement=None)


def get_rating_progress(prompt: Prompt) -> RatingProgress:
    readable = prompt.submissions.filter(code="", replacement=None)
    waiting = get_unsettled_scores().filter(trait__prompt=prompt).values("submission").distinct()
    return RatingProgress(
        essays=readable.count(),
        unread=readable.filter(resolved_scores=None).count(),
        second_reads=waiting.exclude(needs=Need.ADJUDICATION).count(),
        adjudications=waiting.filter(needs=Need.ADJUDICATION).count(),
    )


def get_team_members(prompt: Prompt, profiles: list[dict[str, Any]]) -> list[TeamMember]:
    """Return the raters by descending severity, followed by those without ratings."""
    by_name = {profile["rater"]: profile for profile in profiles}
    statuses_by_key = {
        rater_status.rater_key: rater_status for rater_status in prompt.rater_statuses.all()
    }
    statuses = {
        name: statuses_by_key[key] for key, name in get_rater_names(statuses_by_key).items()
    }
    roles = dict(
        prompt.course.enrolments.exclude(role=Role.STUDENT).values_list("user__username", "role")
    )
    names = {*by_name, *statuses, *(name for name, role in roles.items() if role == Role.RATER)}

    def get_sort_key(name: str) -> tuple[bool, float, str]:
        severity = by_name[name]["severity"]["value"] if name in by_name else None
        return name not in by_name, -(severity or 0), name

    return [
        TeamMember(name, statuses.get(name) or RaterStatus(), name in roles, by_name.get(name))
        for name in sorted(names, key=get_sort_key)
    ]


def is_rater(prompt: Prompt, rater_key: RaterKey) -> bool:
    if not rater_key:
        return False
    rater_fields = get_rater_fields(rater_key)
    staff = prompt.course.enrolments.exclude(role=Role.STUDENT)
    return (
        (isinstance(rater_key, int) and staff.filter(user=rater_key).exists())
        or prompt.rater_statuses.filter(**rater_fields).exists()
        or Rating.objects.filter(trait__prompt=prompt, **rater_fields).exists()
    )
