"""A user's eligibility to lease essays from a prompt's queue."""

from dataclasses import dataclass

from django.contrib.auth.models import User

from assessments.assignments.models.prompts import Prompt
from assessments.courses import permissions as course_permissions
from assessments.ratings.models.plans import Anchor, RaterStatus, ScoringPlan

SUSPENDED = "You are suspended from rating this prompt. Ask your administrator."
WINDOW_CLOSED = "The scoring window is closed."


@dataclass(frozen=True)
class Admission:
    plan: ScoringPlan
    rater_status: RaterStatus
    # Course managers choose the qualification essays, so they are exempt from qualifying.
    is_manager: bool
    has_qualification: bool

    @property
    def must_qualify(self) -> bool:
        return self.has_qualification and not (self.is_manager or self.rater_status.qualified)

    @property
    def attempts_left(self) -> int:
        allowed = self.plan.attempts + self.rater_status.extra_attempts
        return max(0, allowed - self.rater_status.attempts_used)

    @property
    def can_attempt_qualification(self) -> bool:
        return self.must_qualify and self.attempts_left > 0 and not self.rater_status.suspended

    @property
    def adjudicates(self) -> bool:
        return not self.rater_status.suspended and (
            self.is_manager or self.rater_status.adjudicates
        )

    def get_refusal_reason(self, adjudicating: bool = False) -> str:
        """Return why the user cannot rate, or adjudicate if `adjudicating`, or "" if they can."""
        if self.rater_status.suspended:
            return SUSPENDED
        if adjudicating:
            return "" if self.adjudicates else "You are not an adjudicator of this prompt."
        if self.can_attempt_qualification:
            return "Pass the qualification set before you rate."
        if self.must_qualify:
            return "You have used your attempts to qualify. Ask your administrator."
        return "" if self.plan.window_opened_at else WINDOW_CLOSED


def get_admission(prompt: Prompt, user: User) -> Admission:
    return Admission(
        ScoringPlan.get_or_default(prompt),
        RaterStatus.get_or_default(prompt, user.pk),
        course_permissions.can_manage_course(user, prompt.course_id),
        prompt.anchors.filter(use=Anchor.Use.QUALIFICATION).exists(),
    )
