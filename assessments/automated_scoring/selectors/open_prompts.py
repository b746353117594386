"""Selection of the prompts whose scores may still change with other prompts' grades."""

from collections.abc import Collection
from datetime import timedelta

from django.db.models import Exists, OuterRef, QuerySet, Subquery
from django.utils import timezone

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.assignments.selectors.releases import is_released
from assessments.automated_scoring.selectors.human_grades import is_author_enrolled

# A prompt whose newest essay is older than this is treated as finished.
MAX_IDLE_TIME = timedelta(days=90)


def get_open_prompts(prompt_ids: Collection[int]) -> QuerySet[Prompt]:
    """Return those of `prompt_ids` with an essay that awaits a decision, newest essays first.

    A prompt is excluded if it has a released grade, scores that were accepted in bulk, a pinned
    version or an open scoring window.
    """
    essays = Submission.objects.filter(prompt=OuterRef("pk"))
    undecided = essays.filter(
        ~is_author_enrolled(exempt_from_machine=True),
        code="",
        replacement=None,
        resolved_scores=None,
        reviews=None,
    )
    return (
        Prompt.objects.filter(pk__in=prompt_ids, version_pinned=False, plan__window_opened_at=None)
        .annotate(last_essay_at=Subquery(essays.order_by("-pk").values("created_at")[:1]))
        .filter(
            Exists(undecided),
            ~Exists(essays.filter(is_released("pk"))),
            ~Exists(essays.filter(acceptance__isnull=False)),
            last_essay_at__gte=timezone.now() - MAX_IDLE_TIME,
        )
        .select_related("course")
        .order_by("-last_essay_at", "-pk")
    )
