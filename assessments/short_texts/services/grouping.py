"""Ordering of a task's unlabelled texts for human review, by group or by lowest confidence."""

from collections import defaultdict

from django.db.models import Q, QuerySet

from assessments import jobs
from assessments.jobs.models import Job
from assessments.jobs.status import UNFINISHED_STATES
from assessments.short_texts.models import (
    IS_LABELLED,
    SORT_SHORT_TEXTS,
    ShortTextResponse,
    ShortTextTask,
)

# Only this many of the newest unlabelled texts are sorted at a time.
MAX_SORTED_TEXTS = 2000


def get_unlabelled_texts(task: ShortTextTask) -> QuerySet[ShortTextResponse]:
    newest = task.texts.exclude(IS_LABELLED).order_by("-pk").values("pk")[:MAX_SORTED_TEXTS]
    return task.texts.filter(pk__in=newest)


def request_sorting(task: ShortTextTask) -> Job | None:
    """Request a sorting job if a group or prediction is stale. Return any unfinished job."""
    job = jobs.filter_jobs_by_subject(SORT_SHORT_TEXTS, task)
    if unfinished := job.filter(state__in=(*UNFINISHED_STATES, Job.State.FAILED)).first():
        return unfinished
    stale = Q(predicted_by__lt=task.active_version.number if task.active_version else 0)
    if (
        not get_unlabelled_texts(task)
        .filter(stale | Q(group=None) if task.is_question else stale)
        .exists()
    ):
        return None
    jobs.request_job(SORT_SHORT_TEXTS, task)
    return job.first()


def list_groups(task: ShortTextTask) -> list[list[ShortTextResponse]]:
    """Return the groups, largest first, each with its most typical answer first."""
    groups = defaultdict(list)
    for row in get_unlabelled_texts(task).exclude(group=None):
        groups[row.group].append(row)
    ordered = sorted(groups.values(), key=lambda rows: -len(rows))
    return [sorted(rows, key=lambda row: row.pk != row.group) for rows in ordered]


def list_least_certain(task: ShortTextTask, count: int) -> list[ShortTextResponse]:
    """Return up to `count` distinct unlabelled texts, in ascending order of confidence."""
    rows_by_text: dict[str, ShortTextResponse] = {}
    for row in (
        get_unlabelled_texts(task)
        .exclude(confidence=None)
        .order_by("confidence", "pk")[: 20 * count]
    ):
        rows_by_text.setdefault(row.text.strip().casefold(), row)
    return list(rows_by_text.values())[:count]
