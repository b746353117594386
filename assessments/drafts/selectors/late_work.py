"""Late and overdue work in SQL, by the rules of `StudentProgress`, for any number of prompts."""

from collections import Counter
from datetime import datetime, timedelta

from django.db.models import Exists, F, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce, Greatest

from assessments.assignments.models.prompts import ClassAssignment, Prompt
from assessments.assignments.models.submissions import Submission
from assessments.courses.models import Enrolment, Role
from assessments.drafts.models import WorkingDraft


def _build_due_date(prompt_field: str, student_field: str, default_field: str) -> Greatest:
    """Return the later of the class's due date and the student's extension, or NULL if neither."""
    prompt, student = OuterRef(prompt_field), OuterRef(student_field)
    assignments = ClassAssignment.objects.filter(prompt=prompt, group__enrolments__user=student)
    class_due_at = Coalesce(Subquery(assignments.values("due_at")[:1]), F(default_field))
    drafts = WorkingDraft.objects.filter(prompt=prompt, student=student)
    extended_to = Subquery(drafts.values("extended_to")[:1])
    # SQLite's GREATEST is NULL if an argument is.
    return Greatest(Coalesce(class_due_at, extended_to), Coalesce(extended_to, class_due_at))


def filter_late(essays: QuerySet[Submission]) -> QuerySet[Submission]:
    """Keep the `essays` that their students handed in after the due date."""
    return essays.filter(submitted_by=F("student")).filter(
        created_at__gt=_build_due_date("prompt", "student", "prompt__due_at")
    )


def count_overdue_students(
    prompts: QuerySet[Prompt], now: datetime, max_age: timedelta
) -> Counter[int]:
    """Count, by prompt id, the students with no essay whose due date is up to `max_age` ago."""
    assignments = ClassAssignment.objects.filter(prompt=OuterRef("prompt_id"))
    essays = Submission.objects.filter(prompt=OuterRef("prompt_id"), student=OuterRef("user"))
    overdue = (
        Enrolment.objects.filter(role=Role.STUDENT, course__prompts__in=prompts)
        .annotate(prompt_id=F("course__prompts"), prompt_due_at=F("course__prompts__due_at"))
        .filter(~Exists(essays))
        .filter(~Exists(assignments) | Exists(assignments.filter(group=OuterRef("group"))))
        .alias(due_at=_build_due_date("prompt_id", "user", "prompt_due_at"))
        .filter(due_at__range=(now - max_age, now))
    )
    return Counter(overdue.values_list("prompt_id", flat=True))
