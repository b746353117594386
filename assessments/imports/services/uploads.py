"""The lifecycle of an upload: storage, preview job, corrections, and saving or discarding."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from datetime import timedelta
from typing import Any
from uuid import uuid4

from django.contrib.auth.models import User
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.utils import timezone

from assessments import jobs
from assessments.assignments.models.batches import Import
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.source_files import SourceFile
from assessments.assignments.models.submissions import Submission
from assessments.assignments.services import submissions
from assessments.automated_scoring.selectors import training_inputs
from assessments.core.file_deletion import schedule_file_deletion
from assessments.core.validation import UNSTORABLE_PATTERN
from assessments.courses.models import ClassGroup, Course
from assessments.courses.services import rosters
from assessments.grading.selectors.grading_states import GradingState, get_grading_states
from assessments.imports.models import PENDING_DIRECTORY, PREVIEW_UPLOAD, Upload, UploadedEssay
from assessments.imports.services import imports
from assessments.imports.services.import_options import ImportOptions
from assessments.jobs.models import Job
from corpora import limits
from corpora.documents.bundles import derive_essay_ids
from corpora.schemas.rosters import RosterStudent, split_name
from corpora.tables.reader import TABLE_SUFFIXES, normalize_cell
from scoring.errors import InputError

UPLOAD_RETENTION = timedelta(days=1)
REPLACEMENT_WARNING = "the student already has another essay here. Saving this one replaces it."


def create_upload(
    course: Course, prompt: Prompt | None, user: User, files: Sequence[UploadedFile]
) -> Upload:
    """Store `files` and queue their preview. If `prompt` is None, they must be a single table."""
    names = [UNSTORABLE_PATTERN.sub("?", file.name or "") for file in files]
    is_table = len(files) == 1 and names[0].lower().endswith((*TABLE_SUFFIXES, ".xls", ".ods"))
    if prompt is None and not is_table:
        raise InputError("Choose one table here. Documents are uploaded to their assignment.")
    limit = limits.MAX_TABLE_BYTES if is_table else limits.MAX_ZIP_BYTES
    limits.check_size(", ".join(names[:3]), sum(file.size or 0 for file in files), limit)
    stored_names = [default_storage.save(f"{PENDING_DIRECTORY}/{uuid4()}", file) for file in files]
    with transaction.atomic():
        upload = Upload.objects.create(
            course=course,
            prompt=prompt,
            created_by=user,
            is_table=is_table,
            files=list(zip(names, stored_names, strict=True)),
            options={"prompt_id": prompt and prompt.pk},
        )
        jobs.request_job(PREVIEW_UPLOAD, upload)
    return upload


@transaction.atomic
def refresh_preview(upload: Upload, options: Mapping[str, Any]) -> None:
    """Merge `options` into the `ImportOptions` of `upload`, and queue a new preview."""
    upload.options |= options
    upload.save(update_fields=["options"])
    jobs.request_job(PREVIEW_UPLOAD, upload)


def get_import_options(upload: Upload) -> ImportOptions:
    guessed = {"text": upload.summary["text"]} if "text" in upload.summary else {}
    columns = guessed | upload.options.get("columns", {})
    return ImportOptions(**upload.options | {"columns": columns})


def update_uploaded_essay(essay: UploadedEssay, new_student: bool) -> None:
    """Save the edited student and `included` flag of `essay`, and update its warning."""
    essay.is_stranger = essay.student is None and bool(essay.student_name)
    if new_student:
        essay.warning = ""
    if essay.upload.prompt and (new_student or essay.included):
        for _, _, warning in get_replacement_warnings(essay.upload.prompt, [essay]):
            essay.warning = warning
    essay.save()


def describe_replacements(prompt: Prompt, essays: Sequence[Submission]) -> dict[int, str]:
    """Return, by primary key, the warning for an upload that would replace each of `essays`."""
    return {
        state.essay.pk: _format_replacement_warning(state)
        for state in get_grading_states(prompt, essays)
    }


def _is_graded(state: GradingState) -> bool:
    has_scores = state.is_accepted_unread or any(mark.is_settled for mark in state.marks)
    return bool(state.grade or state.review or has_scores)


def _format_replacement_warning(state: GradingState) -> str:
    if state.grade:
        return (
            f"{REPLACEMENT_WARNING} The released grade, {state.grade.label}, and its "
            f"comment stand, listed as"
            " out of date, until you release a new one or take it back."
        )
    if _is_graded(state):
        return (
            f"{REPLACEMENT_WARNING} That essay has been graded, and this one will need "
            f"a grade of its own."
        )
    return REPLACEMENT_WARNING


@transaction.atomic
def enrol_unknown_students(upload: Upload, group: ClassGroup | None, by: User) -> int:
    """Enrol the students of `upload` whose names are not on the roster, and return their count."""
    essays = list(upload.essays.filter(is_stranger=True, included=True, student=None))
    writers = {essay: (essay.student_name, essay.moodle_id, essay.canvas_id) for essay in essays}
    students = {
        key: RosterStudent(*split_name(key[0]), canvas_id=key[2]) for key in writers.values()
    }
    enrolments = rosters.enrol_students(upload.course, list(students.values()), group, by)
    enrolled = dict(zip(students, enrolments, strict=True))
    for essay, key in writers.items():
        essay.student, essay.is_stranger, essay.warning = enrolled[key].user, False, ""
    UploadedEssay.objects.bulk_update(essays, ["student", "is_stranger", "warning"], batch_size=100)
    if upload.is_table:
        refresh_preview(upload, {})
    return len(enrolled)


def get_writer_key(essay: UploadedEssay) -> Hashable | None:
    """Return a key shared by all files of one student, or None if the student is unknown."""
    return _build_writer_key(essay.student_id, essay)


def _build_writer_key(
    student_id: int | None, file: UploadedEssay | SourceFile | None
) -> Hashable | None:
    ids = (file.moodle_id, file.canvas_id) if file else ()
    return student_id or (ids if any(ids) else None)


def index_essays_by_writer(prompt: Prompt) -> dict[Hashable | None, Submission]:
    """Return the current essays of `prompt` by writer key.

    Moodle and Canvas ids are also keys, for essays uploaded before their student was enrolled.
    """
    essays_by_key: dict[Hashable | None, Submission] = {}
    for essay in prompt.submissions.filter(replacement=None).select_related("source_file"):
        file = getattr(essay, "source_file", None)
        essays_by_key[_build_writer_key(essay.student_id, file)] = essays_by_key[
            _build_writer_key(None, file)
        ] = essay
    essays_by_key.pop(None, None)
    return essays_by_key


def find_replaced_essay(
    stored: Mapping[Hashable | None, Submission], essay: UploadedEssay
) -> Submission | None:
    """Return the essay that `essay` would replace, which is never another student's."""
    earlier = stored.get(get_writer_key(essay)) or stored.get(_build_writer_key(None, essay))
    return earlier if earlier and earlier.student_id in (None, essay.student_id) else None


@transaction.atomic
def save_table(upload: Upload, user: User) -> Import:
    _consume_upload(upload)
    [(name, stored_name)] = upload.files
    with default_storage.open(stored_name) as file:
        return imports.start_import(
            upload.course, user, name, file.read(), get_import_options(upload)
        )


def save_documents(upload: Upload, user: User) -> list[Submission]:
    """Save the included files of `upload` as submissions, and return them.

    Raise InputError, and update the preview, if it lacks the warning for a replacement.
    """
    with transaction.atomic():
        prompt = Prompt.lock_row(upload.prompt_id or 0)
        if not (changed := _update_replacement_warnings(prompt, upload)):
            return _store_documents(prompt, upload, user)
    raise InputError(
        f"Nothing was saved. {changed[0].file_name} would replace an essay that was handed in or "
        "graded after this preview was made. Check its warning, and save again."
    )


def get_replacement_warnings(
    prompt: Prompt, essays: Sequence[UploadedEssay]
) -> list[tuple[UploadedEssay, Submission, str]]:
    """Return (essay, replaced submission, warning) for `essays` that replace a text or a grade."""
    stored = index_essays_by_writer(prompt)
    pairs = [
        (essay, earlier) for essay in essays if (earlier := find_replaced_essay(stored, essay))
    ]
    replaced = [earlier for _, earlier in pairs]
    states = {state.essay.pk: state for state in get_grading_states(prompt, replaced)}
    return [
        (essay, earlier, _format_replacement_warning(states[earlier.pk]))
        for essay, earlier in pairs
        if not earlier.code or _is_graded(states[earlier.pk])
    ]


def _update_replacement_warnings(prompt: Prompt, upload: Upload) -> list[UploadedEssay]:
    """Update the warnings of the included files of `upload`, and return those that changed."""
    changed = []
    essays = list(upload.essays.filter(included=True))
    for essay, _, warning in get_replacement_warnings(prompt, essays):
        if essay.warning != warning:
            essay.warning = warning
            changed.append(essay)
    UploadedEssay.objects.bulk_update(changed, ["warning"], batch_size=100)
    return changed


def _store_documents(prompt: Prompt, upload: Upload, user: User) -> list[Submission]:
    essays = list(upload.essays.filter(included=True))
    _consume_upload(upload)
    if not essays:
        raise InputError("Every file is left out, so there is nothing to save.")
    file_counts = Counter(map(get_writer_key, essays))
    if duplicates := [
        essay for essay in essays if (key := get_writer_key(essay)) and file_counts[key] > 1
    ]:
        raise InputError(
            f"{duplicates[0].file_name} is not the only file from its writer. Leave the others out."
        )
    stored = index_essays_by_writer(prompt)
    rows = [
        submissions.build_submission(
            prompt,
            external_id,
            essay.text,
            training_inputs.deserialize_markup(essay.markup),
            code=essay.code,
            student_id=essay.student_id,
            student_name=essay.student_name,
            replaces=find_replaced_essay(stored, essay),
            submitted_by=user,
            origin=Submission.Origin.IMPORT,
        )
        for essay, external_id in zip(essays, _generate_unique_ids(prompt, essays), strict=True)
    ]
    submissions.create_submissions(prompt, rows)
    copied_fields = ("file_name", "moodle_id", "canvas_id", "fault")
    SourceFile.objects.bulk_create(
        SourceFile(submission=row, **{name: getattr(essay, name) for name in copied_fields})
        for row, essay in zip(rows, essays, strict=True)
    )
    return rows


def _generate_unique_ids(prompt: Prompt, essays: Sequence[UploadedEssay]) -> list[str]:
    used_ids = set(
        Submission.with_hidden.filter(prompt=prompt).values_list("external_id", flat=True)
    )
    ids = []
    for name in derive_essay_ids([essay.file_name for essay in essays]):
        candidate, number = (stem := normalize_cell(name[-190:])), 1
        while candidate in used_ids:
            number += 1
            candidate = f"{stem} ({number})"
        used_ids.add(candidate)
        ids.append(candidate)
    return ids


def _consume_upload(upload: Upload) -> None:
    """Delete `upload`, so that it is saved only once. Raise InputError unless its preview
    succeeded.
    """
    job = jobs.filter_jobs_by_subject(PREVIEW_UPLOAD, upload).select_for_update().first()
    if job is None or job.state != Job.State.DONE or "error" in upload.summary:
        raise InputError("This upload is not ready to be saved, or it has been saved already.")
    discard_upload(upload)


@transaction.atomic
def discard_upload(upload: Upload) -> None:
    jobs.filter_jobs_by_subject(PREVIEW_UPLOAD, upload).delete()
    Upload.objects.filter(pk=upload.pk).delete()
    schedule_file_deletion(stored_name for _, stored_name in upload.files)


def discard_expired_uploads() -> None:
    """Delete the uploads and pending files that are older than `UPLOAD_RETENTION`."""
    cutoff = timezone.now() - UPLOAD_RETENTION
    for upload in Upload.objects.filter(created_at__lt=cutoff):
        discard_upload(upload)
    # An upload that was deleted by cascade from its course or prompt leaves orphaned files.
    names = (
        default_storage.listdir(PENDING_DIRECTORY)[1]
        if default_storage.exists(PENDING_DIRECTORY)
        else []
    )
    for path in (f"{PENDING_DIRECTORY}/{name}" for name in names):
        if default_storage.get_modified_time(path) < cutoff:
            schedule_file_deletion([path])
