"""Inline comments, and the comments that a teacher can reuse."""

from collections import defaultdict
from collections.abc import Collection
from typing import TypedDict

from django.contrib.auth.models import User
from django.db.models import Count, Max, QuerySet

from assessments.assignments.models.submissions import Submission
from assessments.grading.models import Annotation, BankComment

MAX_RECENT_COMMENTS = 30


class ReleasedAnnotation(TypedDict):
    start: int
    end: int
    text: str


class ReusableComment(TypedDict):
    text: str
    use_count: int


def get_annotations(essay: Submission, blind_user: User | None = None) -> QuerySet[Annotation]:
    """Return the inline comments of `essay`. A `blind_user` gets only those that they wrote."""
    annotations = essay.annotations.select_related("author")
    return annotations.filter(author=blind_user, suggestion_key="") if blind_user else annotations


def get_annotation_snapshots(essay_ids: Collection[int]) -> dict[int, list[ReleasedAnnotation]]:
    """Map each of `essay_ids` to the value of `Grade.annotations` that a release stores."""
    snapshots: dict[int, list[ReleasedAnnotation]] = defaultdict(list)
    rows = Annotation.objects.filter(submission__in=essay_ids)
    for essay_id, start, end, text in rows.values_list("submission", "start", "end", "text"):
        snapshots[essay_id].append({"start": start, "end": end, "text": text})
    return snapshots


def list_reusable_comments(user: User, prompt_id: int) -> list[ReusableComment]:
    """Return the bank of `user`, most used first, then their recent single-use comments.

    A single-use comment is not copied into the bank, so it is deleted with its essay.
    """
    use_counts = dict(BankComment.objects.filter(owner=user).values_list("text", "use_count"))
    recent_texts = (
        Annotation.objects.filter(author=user, suggestion_key="", submission__prompt=prompt_id)
        .values("text")
        .annotate(essay_count=Count("submission", distinct=True), latest_id=Max("pk"))
        .filter(essay_count=1)
        .order_by("-latest_id")
        .values_list("text", flat=True)
    )
    for text in recent_texts[:MAX_RECENT_COMMENTS]:
        use_counts.setdefault(text, 1)
    return [{"text": text, "use_count": count} for text, count in use_counts.items()]
