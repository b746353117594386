"""Essay and grade counts for a course's assignments."""

from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.grading.selectors.grade_records import filter_graded_essays


def annotate_counts(prompts: QuerySet[Prompt]) -> QuerySet[Prompt]:
    """Return `prompts`, newest first, annotated with `essays` and `released` counts."""
    essays = Submission.objects.filter(prompt=OuterRef("pk"))
    current, released = essays.filter(replacement=None), filter_graded_essays(essays)
    return prompts.annotate(
        essays=_build_count_subquery(current), released=_build_count_subquery(released)
    ).order_by("-pk")


def _build_count_subquery(essays: QuerySet[Submission]) -> Coalesce:
    counts = essays.order_by().values("prompt").annotate(number=Count("pk")).values("number")
    return Coalesce(Subquery(counts), 0)
