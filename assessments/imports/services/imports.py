"""Table import: validation, writes of hidden rows in short transactions, and publication."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from typing import Any
from uuid import uuid4

from django.contrib.auth.models import User
from django.core.files.base import ContentFile
from django.db import IntegrityError, transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from assessments import jobs
from assessments.assignments.models.batches import Import
from assessments.assignments.models.prompts import Prompt, Reference, Trait
from assessments.assignments.models.submissions import ConditionCode, Submission
from assessments.assignments.services import audit, prompts, replacement, submissions
from assessments.automated_scoring.services import training
from assessments.core import signals
from assessments.core.file_deletion import delete_files_on_error, schedule_file_deletion
from assessments.core.validation import UNSTORABLE_PATTERN, validate_model
from assessments.courses.models import Course
from assessments.imports.services.import_options import ImportOptions
from assessments.imports.services.import_plans import PromptImportPlan, plan_import
from assessments.jobs.models import Job
from assessments.ratings.models.raters import RaterKey
from assessments.ratings.models.ratings import Rating
from assessments.ratings.services import ratings
from corpora import limits
from corpora.models import Corpus
from corpora.schemas.essays import EssayRow
from scoring.errors import InputError

__all__ = ["ImportOptions", "delete_hidden_rows", "import_synchronously", "start_import"]

ROWS_PER_TRANSACTION = 500
RESOLVED_RATER = "Resolved score"

ProgressCallback = Callable[[float, str], None]


def start_import(
    course: Course, user: User | None, file_name: str, content: bytes, options: ImportOptions
) -> Import:
    """Store `content` and queue its import. The import's job reports progress and any error."""
    limits.check_size(file_name, len(content), limits.MAX_TABLE_BYTES)
    batch = _store_import_file(user, file_name, content, options)
    with delete_files_on_error(batch.file.name), transaction.atomic():
        _queue_import(batch, course)
    return batch


def import_synchronously(
    course: Course,
    file_name: str,
    content: bytes,
    options: ImportOptions,
    progress: ProgressCallback | None = None,
) -> Import:
    """Import `content` in this process, saving `course` if it is new. A failure stores nothing."""
    plans = plan_import(course, file_name, content, options)
    batch = _store_import_file(None, file_name, content, options)
    is_new_course = course.pk is None
    with delete_files_on_error(batch.file.name), transaction.atomic():
        validate_model(course)
        course.save()
        _queue_import(batch, course)
        # Under a lease, so that a worker finishes the import if this process is killed.
        lease = jobs.claim_jobs(Job.objects.filter(batch=batch), "import command")
    assert lease is not None
    try:
        with lease.keep_alive():
            write_import(batch, plans, options, lease, progress or lease.report_progress)
    except BaseException:
        batch.refresh_from_db()
        if batch.published_at is None:
            delete_hidden_rows(batch)
            batch.file.delete(save=False)
            (course if is_new_course else batch).delete()
        raise
    return batch


def delete_hidden_rows(batch: Import) -> None:
    """Delete the hidden submissions, prompts and corpora of the unpublished import `batch`."""
    unpublished = {"batch": batch, "batch__published_at": None}
    hidden = Submission.with_hidden.filter(**unpublished)
    while pks := list(hidden.values_list("pk", flat=True)[:ROWS_PER_TRANSACTION]):
        hidden.filter(pk__in=pks).delete()
    new_prompts = Prompt.with_hidden.filter(**unpublished)
    Corpus.objects.filter(source_of__in=new_prompts).delete()
    new_prompts.delete()


def discard_failed_imports() -> None:
    """Delete the hidden rows of each import whose job has failed."""
    failed = Import.objects.filter(published_at=None, job__state=Job.State.FAILED)
    has_rows = Exists(Submission.with_hidden.filter(batch=OuterRef("pk"))) | Exists(
        Prompt.with_hidden.filter(batch=OuterRef("pk"))
    )
    for batch in failed.filter(has_rows):
        delete_hidden_rows(batch)


def _store_import_file(
    user: User | None, file_name: str, content: bytes, options: ImportOptions
) -> Import:
    name = UNSTORABLE_PATTERN.sub("?", file_name)[-255:]
    batch = Import(created_by=user, file_name=name, options=asdict(options))
    batch.file.save(uuid4().hex, ContentFile(content), save=False)
    return batch


@transaction.atomic
def delete_import_file(batch: Import) -> None:
    Import.objects.filter(pk=batch.pk).update(file="")
    schedule_file_deletion([batch.file.name])
    batch.file = ""


def _queue_import(batch: Import, course: Course) -> None:
    batch.course = course
    batch.save()
    jobs.request_job(Job.Kind.IMPORT, batch)


def write_import(
    batch: Import,
    plans: list[PromptImportPlan],
    options: ImportOptions,
    lease: jobs.Lease,
    progress: ProgressCallback,
) -> None:
    """Write `plans` as hidden rows under `lease`, and then publish them in one transaction."""
    row_count, written_count = sum(len(prompt_plan.rows) for prompt_plan in plans), 0
    new_plans = [prompt_plan for prompt_plan in plans if prompt_plan.prompt.pk is None]
    for prompt_plan in plans:
        if prompt_plan.prompt.pk is None:
            if options.shared_rubric and not options.rubric_id and prompt_plan is not new_plans[0]:
                _share_rubric(new_plans[0], prompt_plan)
            with lease.lock_jobs():
                _write_prompt(batch, prompt_plan, options)
        for start in range(0, len(prompt_plan.rows), ROWS_PER_TRANSACTION):
            rows = prompt_plan.rows[start : start + ROWS_PER_TRANSACTION]
            _write_essays(batch, prompt_plan, rows, lease)
            written_count += len(rows)
            progress(written_count / row_count, f"Saved {written_count:,} of {row_count:,} essays")
    with lease.complete_jobs():
        _publish_import(batch, plans)
    delete_import_file(batch)


def _share_rubric(saved: PromptImportPlan, unsaved: PromptImportPlan) -> None:
    unsaved.prompt.rubric = saved.prompt.rubric
    for trait, original in zip(unsaved.traits, saved.traits, strict=True):
        trait.uid = original.uid


def _write_prompt(batch: Import, prompt_plan: PromptImportPlan, options: ImportOptions) -> None:
    prompt_plan.prompt.course, prompt_plan.prompt.batch = batch.course, batch
    prompts.save_prompt(
        prompt_plan.prompt,
        prompt_plan.traits,
        [Reference(text=t) for t in options.references],
        infer_overall=options.rubric_id is None,
    )
    for title, text in options.sources:
        prompts.add_source(prompt_plan.prompt, title, text, owner=batch.created_by)


def _write_essays(
    batch: Import, prompt_plan: PromptImportPlan, rows: list[EssayRow], lease: jobs.Lease
) -> None:
    fields: dict[str, Any] = {
        "batch": batch,
        "origin": Submission.Origin.IMPORT,
        "submitted_by": batch.created_by,
    }
    if not prompt_plan.has_texts:
        fields["code"] = ConditionCode.NO_TEXT
    essays = [
        submissions.build_submission(
            prompt_plan.prompt,
            row.id,
            row.text,
            student_id=prompt_plan.students.get(row.id),
            student_name=row.student[:200],
            **fields,
        )
        for row in rows
    ]
    new_ratings = [
        rating
        for essay, row in zip(essays, rows, strict=True)
        for rating in _build_ratings(essay, prompt_plan.traits, row)
    ]
    try:
        with lease.lock_jobs():
            submissions.insert_submissions(
                essays, state=Job.State.HIDDEN, priority=Job.Priority.BULK
            )
            Rating.objects.bulk_create(new_ratings)
            ratings.store_resolved_scores(new_ratings)
    except IntegrityError:
        raise InputError(
            f"{batch.file_name}: an essay with one of these ids reached "
            f'"{prompt_plan.prompt.title}" during the import, or is in another unfinished import.'
        ) from None


def _build_ratings(essay: Submission, traits: Sequence[Trait], row: EssayRow) -> Iterator[Rating]:
    for trait in traits:
        for row_rating in row.ratings:
            if row_rating.trait == trait.name:
                yield ratings.build_rating(
                    essay, trait, row_rating.rater[:200], row_rating.mark, final=False
                )
        if (score := row.scores.get(trait.name)) is not None:
            yield ratings.build_rating(essay, trait, RESOLVED_RATER, score, final=True)


def _publish_import(batch: Import, plans: list[PromptImportPlan]) -> None:
    rows = [row for prompt_plan in plans for row in prompt_plan.rows]
    batch.essay_count = len(rows)
    batch.blank_count = sum(not row.text.strip() for p in plans if p.has_texts for row in p.rows)
    batch.notes = [note for prompt_plan in plans for note in prompt_plan.notes]
    graded_counts = {}
    for prompt_plan in sorted(plans, key=lambda prompt_plan: prompt_plan.prompt.pk):
        Prompt.lock_row(prompt_plan.prompt.pk)
        graded_count = sum(bool(row.scores or row.ratings) for row in prompt_plan.rows)
        graded_counts[prompt_plan.prompt.pk] = graded_count + _add_ratings(prompt_plan)
    batch.graded_count = sum(graded_counts.values())
    with ExitStack() as stack:
        for prompt_plan in (prompt_plan for prompt_plan in plans if prompt_plan.students):
            hidden = Submission.with_hidden.filter(batch=batch, prompt=prompt_plan.prompt)
            linked = list(hidden.exclude(student=None).defer("text", "markup"))
            stack.enter_context(replacement.link_submissions(prompt_plan.prompt, linked))
        batch.published_at = timezone.now()
        batch.save()
    batch.prompts.set(graded_counts)
    Job.objects.filter(submission__batch=batch).update(state=Job.State.PENDING)
    jobs.wake_worker("scoring")
    for prompt_plan in plans:
        published = batch.submissions.filter(prompt=prompt_plan.prompt)
        signals.submissions_accepted.send(None, prompt=prompt_plan.prompt, submissions=published)
        ratings.record_gradings(prompt_plan.prompt.pk, graded_counts[prompt_plan.prompt.pk])
        # An import triggers retraining immediately, regardless of its number of ratings.
        if graded_count := graded_counts[prompt_plan.prompt.pk]:
            summary = f"Imported ratings of {graded_count:,} essays"
            audit.record_entry(audit.Action.RATING, prompt_plan.prompt, batch.created_by, summary)
            training.request_training(prompt_plan.prompt)


def _add_ratings(prompt_plan: PromptImportPlan) -> int:
    """Store the ratings that differ from their rater's latest, and return the number of essays."""
    if not prompt_plan.rerated:
        return 0
    # An essay may have been replaced since the table was checked.
    for essay in prompt_plan.prompt.submissions.exclude(replacement=None).only("prompt"):
        if (row := prompt_plan.rerated.get(essay.pk)) and (row.scores or row.ratings):
            essay.check_current()
    stored = list(Rating.objects.filter(trait__in=prompt_plan.traits).prefetch_related("trait"))
    latest = {_get_rating_key(rating): (rating.value, rating.code) for rating in stored}
    new_ratings = [
        rating
        for pk, row in prompt_plan.rerated.items()
        for rating in _build_ratings(Submission(pk=pk), prompt_plan.traits, row)
        if latest.get(_get_rating_key(rating)) != (rating.value, rating.code)
    ]
    Rating.objects.bulk_create(new_ratings, batch_size=1000)
    changed_ids = {rating.submission_id for rating in new_ratings}
    ratings.store_resolved_scores(
        rating for rating in stored + new_ratings if rating.submission_id in changed_ids
    )
    return len(changed_ids)


def _get_rating_key(rating: Rating) -> tuple[int, int, RaterKey, bool]:
    return rating.submission_id, rating.trait_id, rating.rater_key, rating.is_final
