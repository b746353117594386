"""Counts of the grades that a prompt's scorer has learnt from, for pages and the API."""

from collections import Counter
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db.models import Count, F, QuerySet

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.models.pooling import POOL_REFRESH_JOB_KIND
from assessments.automated_scoring.models.versions import ModelVersion
from assessments.automated_scoring.selectors import human_grades
from assessments.automated_scoring.selectors.pool_sources import (
    PoolPolicy,
    get_dependent_prompt_ids,
    get_shared_traits,
)
from assessments.courses.models import Role, get_display_name
from assessments.jobs.models import Job
from assessments.jobs.status import UNFINISHED_STATES


@dataclass(frozen=True)
class TrainingSummary:
    """The graded essays of the active version, or without one, those that are available to it."""

    prompt_id: int
    is_trained: bool
    own_grade_count: int
    # By prompt id, the graded essays of each other prompt. Show only the ids that a user manages.
    source_counts: dict[int, int]

    @property
    def other_grade_count(self) -> int:
        return sum(self.source_counts.values())

    @property
    def other_prompt_count(self) -> int:
        return len(self.source_counts)

    @property
    def description(self) -> str:
        """One sentence for a teacher."""
        parts = []
        if self.source_counts:
            adjective = "earlier" if max(self.source_counts) < self.prompt_id else "other"
            prompts = _format_count(self.other_prompt_count, f"{adjective} assignment")
            parts.append(f"{_format_count(self.other_grade_count, 'grade')} on {prompts}")
        if self.own_grade_count:
            parts.append(f"{_format_count(self.own_grade_count, 'grade')} on this assignment")
        if not parts:
            return "The scorer has no grades to learn from yet."
        verb = "has learnt" if self.is_trained else "will learn"
        return f"The scorer {verb} from {', and '.join(parts)}."


@dataclass(frozen=True)
class SharingStatus:
    """One user's view of the consent to pool a prompt's rubric with colleagues."""

    # False for a manager who is not a teacher of the course.
    can_decide: bool
    # The user's latest decision, or None if they have made none.
    is_given: bool | None
    # True if the course's grades are pooled with those of other courses that have agreed.
    is_course_shared: bool
    # The other teachers of the course whose agreement is still needed.
    undecided_names: list[str]
    # The teachers outside the course who have agreed.
    colleague_count: int
    # True if a copy in a colleague's course learns from the prompt.
    has_inheriting_copy: bool


def get_training_summary(prompt: Prompt) -> TrainingSummary:
    version = ModelVersion.objects.filter(prompt=prompt, prompt__active_version=F("pk")).first()
    if version is None:
        sources = [prompt, *PoolPolicy(prompt.rubric_id).get_sources(prompt)]
        graded = human_grades.filter_graded(
            human_grades.get_shareable_submissions(sources), get_shared_traits(prompt, sources)
        )
        counts = _count_by_prompt(graded)
        return TrainingSummary(prompt.pk, False, counts.pop(prompt.pk, 0), counts)
    essays = Submission.with_hidden.exclude(prompt=prompt)
    counts = _count_by_prompt(essays.filter(trained_versions=version))
    own_grade_count = version.graded_count - counts.total()
    if version.pooled_model_id:
        counts += _count_by_prompt(essays.filter(pooled_models=version.pooled_model_id))
    return TrainingSummary(prompt.pk, True, own_grade_count, counts)


def get_sharing_status(prompt: Prompt, user: User) -> SharingStatus:
    policy = PoolPolicy(prompt.rubric_id)
    consents, teacher_ids = (
        policy.get_consents(prompt.rubric_id),
        policy.get_teacher_ids(prompt.course_id),
    )
    undecided = User.objects.filter(pk__in=[pk for pk in teacher_ids if not consents.get(pk)])
    sharing_ids = {
        teacher_id
        for other in policy.get_prompts(prompt.rubric_id)
        if policy.has_consent(other.course_id, prompt.rubric_id)
        for teacher_id in policy.get_teacher_ids(other.course_id)
    }
    copies = Prompt.objects.filter(
        pk__in=get_dependent_prompt_ids([prompt.pk]), copied_from__isnull=False
    )
    return SharingStatus(
        can_decide=prompt.course.enrolments.filter(user=user, role=Role.TEACHER).exists(),
        is_given=consents.get(user.pk),
        is_course_shared=policy.has_consent(prompt.course_id, prompt.rubric_id),
        undecided_names=[get_display_name(row) for row in undecided.exclude(pk=user.pk)],
        colleague_count=len(sharing_ids - teacher_ids - {user.pk}),
        has_inheriting_copy=any(
            policy.is_inherited(prompt, copy) and not policy.has_common_teacher(prompt, copy)
            for copy in copies.exclude(course=prompt.course_id)
        ),
    )


def is_refresh_pending(prompt: Prompt) -> bool:
    """Return True if a change on the rubric of `prompt` has yet to be passed on."""
    refreshes = Job.objects.filter(kind=POOL_REFRESH_JOB_KIND, state__in=UNFINISHED_STATES)
    return refreshes.filter(prompt__rubric=prompt.rubric_id).exists()


def _count_by_prompt(essays: QuerySet[Submission]) -> Counter[int]:
    return Counter(dict(essays.order_by().values_list("prompt").annotate(Count("pk"))))


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
