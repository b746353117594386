"""Writes of inline comments. Each takes the prompt's lock, as a release does."""

import hashlib
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import ReplacedSubmissionError, Submission
from assessments.core.refusals import Refusal, RefusedError
from assessments.grading.models import Annotation
from assessments.grading.services import comment_bank
from scoring.errors import InputError

MAX_ANNOTATION_COUNT = 200


@dataclass(frozen=True)
class AnnotationContent:
    start: int
    end: int
    text: str
    suggestion_key: str = ""


@transaction.atomic
def save_annotation(
    essay: Submission, author: User, content: AnnotationContent, existing: Annotation | None = None
) -> Annotation:
    """Store `content` in `existing` or in a new row, unless an identical comment exists.

    Raises InputError if `content` is invalid, or if `essay` is replaced or has the maximum count.
    """
    _lock_current_essay(essay)
    start, end, text = content.start, content.end, comment_bank.normalize_comment(content.text)
    if (start, end) != (0, 0) and not 0 <= start < end <= len(essay.text):
        raise InputError(
            f"The passage from {start:,} to {end:,} is empty or outside the essay, "
            f"which has {len(essay.text):,} code points."
        )
    if identical := _filter_by_content(essay, content).first():
        if existing and existing != identical:
            existing.delete()
        return identical
    if existing is None and essay.annotations.count() >= MAX_ANNOTATION_COUNT:
        raise RefusedError(
            Refusal.TOO_MANY_COMMENTS, f"An essay takes at most {MAX_ANNOTATION_COUNT} comments."
        )
    annotation = existing or Annotation(submission=essay)
    annotation.author, annotation.suggestion_key = author, content.suggestion_key
    annotation.start, annotation.end, annotation.text = start, end, text
    digest = hashlib.sha256(f"{start}:{end}:{text}".encode()).hexdigest()
    annotation.digest = digest[:12]
    annotation.save()
    if not content.suggestion_key:
        comment_bank.record_use(author, text)
    return annotation


@transaction.atomic
def delete_annotation(annotation: Annotation) -> None:
    _lock_current_essay(annotation.submission)
    annotation.delete()


@transaction.atomic
def replace_annotation(
    essay: Submission, author: User, old: AnnotationContent | None, new: AnnotationContent | None
) -> bool:
    """Replace the comment whose content is `old` by `new`. Either may be None.

    Matching by content makes a retry idempotent, and keeps both texts after concurrent edits.
    Returns False if `new` was stored although `old` had been changed or deleted concurrently.
    """
    _lock_current_essay(essay)
    existing = _filter_by_content(essay, old).first() if old else None
    if new is None:
        if existing:
            existing.delete()
        return True
    is_conflict = old is not None and not existing and not _filter_by_content(essay, new).exists()
    save_annotation(essay, author, new, existing)
    return not is_conflict


def _filter_by_content(essay: Submission, content: AnnotationContent) -> QuerySet[Annotation]:
    text = comment_bank.normalize_comment(content.text)
    return essay.annotations.filter(start=content.start, end=content.end, text=text)


def _lock_current_essay(essay: Submission) -> None:
    Prompt.lock_row(essay.prompt_id)
    if essay.get_current() is not essay:
        raise ReplacedSubmissionError("This essay was replaced, so its comments cannot change.")
