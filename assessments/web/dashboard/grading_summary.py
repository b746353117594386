"""The work that waits for a teacher across many prompts, in a fixed number of queries."""

from collections import Counter
from collections.abc import Iterator
from datetime import timedelta

from django.db.models import Count, Exists, OuterRef, QuerySet
from django.utils import timezone

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.models.flags import Flag
from assessments.courses.models import Enrolment, Role
from assessments.drafts.selectors import late_work
from assessments.grading.models import AcceptedEssay, RegradeRequest, Review
from assessments.grading.selectors import pending_work
from assessments.grading.selectors.grade_records import find_outdated_grades
from assessments.ratings.models.ratings import ResolvedScore

# (item kind, prompt id, text).
type Message = tuple[str, int, str]

# Work that is never handed in is listed for this long after its due date.
MAX_OVERDUE_AGE = timedelta(days=30)


def format_essay_count(count: int, singular: str, plural: str) -> str:
    return f"1 essay {singular}" if count == 1 else f"{count:,} essays {plural}"


def generate_grading_messages(prompts: QuerySet[Prompt]) -> Iterator[Message]:
    essays = Submission.objects.filter(prompt__in=prompts, replacement=None)
    class_work = pending_work.filter_class_work(essays)
    unreleased = pending_work.filter_unreleased(class_work)
    # Under a scoring plan, the raters' queue has the ungraded essays.
    ungraded = unreleased.filter(~pending_work.is_decided(), prompt__plan=None)
    requests = RegradeRequest.objects.filter(answered_at=None)
    flags = Flag.objects.filter(state=Flag.State.OPEN)
    roster = Enrolment.objects.filter(role=Role.STUDENT, course=OuterRef("prompt__course"))
    for kind, rows, verbs, description in (
        (
            "regrades",
            essays.filter(pk__in=requests.values("submission")),
            ("has", "have"),
            "a request for another look",
        ),
        (
            "flags",
            essays.filter(pk__in=flags.values("submission")),
            ("has", "have"),
            "an open flag",
        ),
        (
            "late",
            late_work.filter_late(ungraded),
            ("was", "were"),
            "handed in late, and not graded",
        ),
        (
            "unreleased",
            unreleased.filter(pending_work.is_decided()),
            ("is", "are"),
            "graded, and not released",
        ),
        (
            "unmatched",
            class_work.filter(Exists(roster), student=None),
            ("matches", "match"),
            "nobody on the roster",
        ),
    ):
        for pk, count in rows.order_by().values_list("prompt").annotate(Count("pk")):
            yield kind, pk, f"{format_essay_count(count, *verbs)} {description}."
    yield from _count_ungraded_essays(ungraded)
    yield from _count_outdated_grades(prompts)
    overdue_counts = late_work.count_overdue_students(prompts, timezone.now(), MAX_OVERDUE_AGE)
    for pk, count in overdue_counts.items():
        subject = "1 student has" if count == 1 else f"{count:,} students have"
        yield "overdue", pk, f"{subject} not handed in, and the due date has passed."


def _count_ungraded_essays(ungraded: QuerySet[Submission]) -> Iterator[Message]:
    """Yield an item for each prompt. It leads to Calibrate, until scores are accepted unread."""
    blind = ungraded.filter(
        ~Exists(ResolvedScore.objects.filter(**pending_work.SAME_ESSAY)),
        ~Exists(Review.objects.filter(**pending_work.SAME_ESSAY)),
        ~pending_work.has_enrolment(exempt_from_machine=True),
        code="",
    ).exclude(prompt__in=AcceptedEssay.objects.values("submission__prompt"))
    calibrating_ids = set(blind.order_by().values_list("prompt", flat=True).distinct())
    for pk, count in ungraded.order_by().values_list("prompt").annotate(Count("pk")):
        kind = "to_calibrate" if pk in calibrating_ids else "to_review"
        yield kind, pk, f"{format_essay_count(count, 'waits', 'wait')} for a grade."


def _count_outdated_grades(prompts: QuerySet[Prompt]) -> Iterator[Message]:
    """Yield an item for each prompt and reason."""
    essays = Submission.objects.filter(prompt__in=prompts)
    if not (outdated := find_outdated_grades(essays.values("pk"))):
        return
    counts = Counter(
        (prompt_id, " ".join(outdated[essay_id]))
        for essay_id, prompt_id in essays.values_list("pk", "prompt")
        if essay_id in outdated
    )
    for (prompt_id, reasons), count in counts.items():
        subject = "1 released grade is" if count == 1 else f"{count:,} released grades are"
        yield "outdated_grades", prompt_id, f"{subject} out of date. {reasons}"
