"""The status of each student for a prompt: in progress, submitted, late or reopened."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.contrib.auth.models import User
from django.db.models import Count, Q
from django.utils import timezone

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.courses.models import Enrolment
from assessments.drafts.models import FEEDBACK_JOB_KIND, WorkingDraft
from assessments.jobs.models import Job


@dataclass(frozen=True)
class StudentProgress:
    """The working draft, submission and due date of `student` for `prompt`."""

    prompt: Prompt
    student: User
    work: WorkingDraft | None
    # The student's current submission, even if the working draft has been reopened.
    essay: Submission | None
    # The due date of the student's class, without any extension.
    class_due_at: datetime | None
    draft_count: int
    # The number of drafts with `is_unresolved` set.
    unresolved_count: int

    @property
    def due(self) -> datetime | None:
        extended = self.work.extended_to if self.work else None
        return (
            max(extended, self.class_due_at)
            if extended and self.class_due_at
            else self.class_due_at or extended
        )

    @property
    def is_extended(self) -> bool:
        return self.due != self.class_due_at

    @property
    def is_reopened(self) -> bool:
        return bool(self.essay and self.work and self.work.reopened_id == self.essay.pk)

    @property
    def is_submitted(self) -> bool:
        return self.essay is not None and not self.is_reopened

    @property
    def is_started(self) -> bool:
        return bool(self.work and self.work.saved_at)

    @property
    def is_submitted_by_teacher(self) -> bool:
        """True if a user other than `student` collected or uploaded the submission."""
        return self.essay is not None and self.essay.submitted_by_id != self.student.pk

    @property
    def late_by(self) -> timedelta | None:
        """The time from the due date to the submission, or None if it was not late.

        A submission by a teacher is never late, because its timestamp is not the time of writing.
        """
        if self.essay is None or self.due is None or self.is_submitted_by_teacher:
            return None
        return self.essay.created_at - self.due if self.essay.created_at > self.due else None

    @property
    def is_overdue(self) -> bool:
        return not self.is_submitted and self.due is not None and timezone.now() > self.due

    @property
    def is_collectable(self) -> bool:
        """True if the draft is started, was never submitted and has no future due date."""
        return self.is_started and self.essay is None and (self.due is None or self.is_overdue)

    @property
    def remaining_draft_count(self) -> int | None:
        limit = self.prompt.max_drafts
        return None if limit is None else max(limit - self.draft_count, 0)


def get_student_progress(prompt: Prompt, student: User) -> StudentProgress:
    return _load_progress([(prompt, student, prompt.get_due_date(student))])[0]


def list_student_assignments(student: User, prompts: Iterable[Prompt]) -> list[StudentProgress]:
    """Return the progress of `student` on `prompts`, unsubmitted ones first by due date."""
    progress_list = _load_progress(
        [(prompt, student, prompt.get_due_date(student)) for prompt in prompts]
    )
    distant_future = timezone.now() + timedelta(days=36_500)
    return sorted(
        progress_list,
        key=lambda p: (
            p.is_submitted,
            distant_future if p.is_submitted else p.due or distant_future,
            -p.prompt.pk,
        ),
    )


def get_class_progress(prompt: Prompt) -> dict[Enrolment, StudentProgress]:
    """Return the progress of each enrolment on the roster of `prompt`."""
    due_dates: dict[int | None, datetime | None] = dict(
        prompt.class_assignments.values_list("group", "due_at")
    )
    roster = list(prompt.get_roster())
    progress_list = _load_progress(
        [(prompt, row.user, due_dates.get(row.group_id) or prompt.due_at) for row in roster]
    )
    return dict(zip(roster, progress_list, strict=True))


def _load_progress(cases: list[tuple[Prompt, User, datetime | None]]) -> list[StudentProgress]:
    """Return the progress for each (prompt, student, due date) of `cases`, in two queries."""
    filters = {
        "prompt__in": {case[0] for case in cases},
        "student__in": {case[1] for case in cases},
    }
    working_drafts = WorkingDraft.objects.filter(**filters).defer("text")
    # A draft whose feedback job failed does not count against `max_drafts`.
    failed_draft_ids = Job.objects.filter(kind=FEEDBACK_JOB_KIND, state=Job.State.FAILED).values(
        "subject_id"
    )
    counts_against_limit = Q(drafts__wants_feedback=True) & ~Q(drafts__pk__in=failed_draft_ids)
    annotated = working_drafts.annotate(
        draft_count=Count("drafts", filter=counts_against_limit),
        unresolved_count=Count("drafts", filter=Q(drafts__is_unresolved=True)),
    )
    essays = Submission.objects.filter(**filters, replacement=None).defer("text")
    essays_by_key = {(essay.prompt_id, essay.student_id): essay for essay in essays}
    working_drafts_by_key = {
        (working_draft.prompt_id, working_draft.student_id): working_draft
        for working_draft in annotated
    }
    progress_list = []
    for prompt, student, due in cases:
        working_draft, essay = (
            working_drafts_by_key.get((prompt.pk, student.pk)),
            essays_by_key.get((prompt.pk, student.pk)),
        )
        counts = (
            (working_draft.draft_count, working_draft.unresolved_count) if working_draft else (0, 0)
        )
        progress_list.append(StudentProgress(prompt, student, working_draft, essay, due, *counts))
    return progress_list
