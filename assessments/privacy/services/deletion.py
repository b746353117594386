"""Deletion of essays, prompts and courses that were created in error and have no released grade."""

from collections.abc import Collection

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.assignments.services import audit, replacement
from assessments.automated_scoring.services import pool_membership
from assessments.core.refusals import Refusal, RefusedError
from assessments.courses.models import Course
from assessments.grading.models import Grade
from assessments.privacy.services.erasure import completion, removal
from corpora.models import Corpus

RELEASED_GRADE_MESSAGE = "A grade has been released for it, so it stays on record."


def delete_essay(essay: Submission, by: User) -> None:
    delete_essays(essay.prompt, [essay.pk], by)


@transaction.atomic
def delete_essays(prompt: Prompt, essay_ids: Collection[int], by: User) -> None:
    """Delete essays, retire the model versions that were trained on them, and request retraining.

    Raises InputError, and deletes none, if one has ever had a released grade.
    """
    removal.lock_related_prompts([prompt.pk])
    prompt = Prompt.lock_row(prompt.pk)
    essays = Submission.with_hidden.filter(prompt=prompt, pk__in=essay_ids)
    if graded := essays.filter(grades__isnull=False).first():
        subject = "This essay"
        if len(essay_ids) > 1:
            subject = f"Nothing was deleted. The essay of {graded.writer or graded.external_id}"
        raise RefusedError(
            Refusal.GRADE_RELEASED, f"{subject} cannot be deleted. {RELEASED_GRADE_MESSAGE}"
        )
    for essay in essays.defer("text"):
        audit.record_entry(audit.Action.GRADE, prompt, by, f"Deleted essay number {essay.pk}")
        replacement.unlink_submission(essay)
    _delete_essays(essays.all(), by)


@transaction.atomic
def delete_prompt(prompt: Prompt, by: User) -> None:
    removal.lock_related_prompts([prompt.pk])
    Prompt.lock_row(prompt.pk)
    if Grade.objects.filter(submission__prompt=prompt).exists():
        raise RefusedError(
            Refusal.GRADE_RELEASED, f'"{prompt.title}" cannot be deleted. {RELEASED_GRADE_MESSAGE}'
        )
    if (essays := Submission.with_hidden.filter(prompt=prompt)).exists():
        _delete_essays(essays, by)
    corpora = [corpus.pk for corpus in (*prompt.sources.all(), *prompt.background.all())]
    pool_membership.detach_copies(prompt.copies.filter(copied_from__detachment__isnull=False))
    prompt.copies.update(copied_from=prompt.copied_from)
    prompt.delete()
    Corpus.objects.filter(pk__in=corpora, source_of=None, background_of=None).delete()


def delete_course(course: Course) -> None:
    if course.prompts.exists():
        raise RefusedError(
            Refusal.COURSE_NOT_EMPTY, "The course still has assignments. Delete those first."
        )
    course.delete()


def _delete_essays(essays: QuerySet[Submission], actor: User) -> None:
    """Delete `essays`. Unlike an erasure, this keeps their alerts, and a restore undoes it."""
    completion.create_erasure(actor, *removal.delete_essays(essays))
    completion.complete_on_commit()
