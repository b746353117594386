"""The job that parses an upload into a preview of what would be saved."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from django.core.files.storage import default_storage

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import ConditionCode
from assessments.core.validation import UNSTORABLE_PATTERN
from assessments.courses.services import rosters
from assessments.imports.models import Upload, UploadedEssay
from assessments.imports.services import import_options, import_plans, uploads
from assessments.imports.services.import_options import ImportOptions
from assessments.imports.services.import_plans import PromptImportPlan
from corpora import limits
from corpora.documents.bundles import BundleMember, list_upload_members
from corpora.documents.reader import ExtractedDocument
from corpora.errors import FileError
from corpora.schemas.columns import ColumnMapping, find_longest_column
from corpora.schemas.ratings import is_rating_table
from corpora.schemas.student_matching import StudentMatcher, find_duplicates
from corpora.tables.reader import Table, read_table
from scoring.errors import InputError

MAX_PREVIEW_ROWS = 300


def run_preview_job(lease: jobs.Lease) -> None:
    """Replace the `summary` and preview rows of the upload that is the subject of `lease`."""
    upload = lease.get_subject(Upload.objects.select_related("course", "prompt"))
    if upload.is_table:
        lease.report_progress(0, "Checking the table")
        essays = _preview_table(upload)
    else:
        essays = _preview_documents(upload, lease)
    with lease.complete_jobs():
        if Upload.objects.filter(pk=upload.pk).update(summary=upload.summary):
            upload.essays.all().delete()
            UploadedEssay.objects.bulk_create(essays, batch_size=200)


def _read_stored_file(stored_name: str) -> bytes:
    with default_storage.open(stored_name) as file:
        return file.read()


def _preview_documents(upload: Upload, lease: jobs.Lease) -> list[UploadedEssay]:
    members = list(_iterate_members(upload))
    if len(members) > limits.MAX_FILES:
        raise InputError(f"These are over {limits.MAX_FILES:,} files. Upload them in parts.")
    matcher = rosters.build_student_matcher(upload.course)
    essays = []
    for index, member in enumerate(members):
        lease.report_progress(index / len(members), f"Read {index:,} of {len(members):,} files")
        document = member.extract_document() if isinstance(member, BundleMember) else member
        essays.append(
            _build_uploaded_essay(upload, document, matcher, is_bundle=document is member)
        )
    assert upload.prompt is not None
    _match_by_file_ids(essays, upload.prompt)
    _flag_duplicates(essays)
    _flag_stored_essays(essays, upload.prompt)
    return essays


def _iterate_members(upload: Upload) -> Iterator[BundleMember | FileError]:
    for name, stored_name in upload.files:
        try:
            yield from list_upload_members(name, _read_stored_file(stored_name))
        except FileError as error:
            yield error


def _build_uploaded_essay(
    upload: Upload,
    document: ExtractedDocument | FileError,
    matcher: StudentMatcher[int],
    is_bundle: bool,
) -> UploadedEssay:
    essay = UploadedEssay(upload=upload, file_name=_strip_unstorable(document.name))
    match = matcher.match_file(document.name)
    if isinstance(document, FileError):
        essay.fault = document.cause
        essay.code = ConditionCode.BLANK if document.reason == "empty" else ConditionCode.UNREADABLE
        # An unreadable file of a known student is included, so that it can be graded on paper.
        essay.included = not is_bundle and bool(match.student or match.download)
    else:
        essay.text, essay.markup = _strip_unstorable(document.text), asdict(document.markup)
        essay.markup["hidden"] = [_strip_unstorable(passage) for passage in document.markup.hidden]
    if not is_bundle:
        essay.student_id, essay.warning = match.student, match.cause
        essay.student_name = _strip_unstorable(match.name)[:150]
        essay.is_stranger = match.is_unknown_name
    if match.download:
        essay.moodle_id = match.download.moodle_id[:200]
        essay.canvas_id = match.download.canvas_id[:200]
    return essay


def _match_by_file_ids(essays: list[UploadedEssay], prompt: Prompt) -> None:
    """Link each unmatched file to the student of a stored essay with its Moodle or Canvas id."""
    stored = uploads.index_essays_by_writer(prompt)
    for essay in essays:
        earlier = None if essay.student_id else stored.get(uploads.get_writer_key(essay))
        if earlier and earlier.student_id:
            essay.student_id, essay.warning, essay.is_stranger = earlier.student_id, "", False


def _flag_duplicates(essays: list[UploadedEssay]) -> None:
    files = [(essay.file_name, uploads.get_writer_key(essay), essay.text) for essay in essays]
    for index, duplicate in find_duplicates(files).items():
        essays[index].warning, essays[index].included = duplicate.cause, duplicate.should_keep
    seen_writers = {writer for _, writer, text in files if text}
    for essay, (_, writer, text) in zip(essays, files, strict=True):
        if not text and writer in seen_writers:
            essay.included = False
        seen_writers.add(writer)


def _flag_stored_essays(essays: list[UploadedEssay], prompt: Prompt) -> None:
    """Exclude and warn about each of `essays` that equals or would replace a stored essay.

    A replacement stays included by default only if the stored essay has no text.
    """
    stored = uploads.index_essays_by_writer(prompt)
    text_hashes = {
        hash(tuple(text.split())) for text in prompt.submissions.values_list("text", flat=True)
    }
    for essay in essays:
        earlier = uploads.find_replaced_essay(stored, essay)
        is_same = earlier.text.split() == essay.text.split() if earlier else False
        is_known = bool(essay.text) and hash(tuple(essay.text.split())) in text_hashes
        if is_same or (is_known and uploads.get_writer_key(essay) is None):
            essay.warning, essay.included = "this essay is already in the assignment.", False
    included = [essay for essay in essays if essay.included]
    for essay, replaced, warning in uploads.get_replacement_warnings(prompt, included):
        essay.warning, essay.included = warning, bool(replaced.code)


def _preview_table(upload: Upload) -> list[UploadedEssay]:
    """Return the preview rows of a table, and set `upload.summary`.

    A validation error is stored in the summary with the header, so that the user can remap columns.
    """
    [(name, stored_name)] = upload.files
    options = ImportOptions(**upload.options)
    traits = import_options.get_trait_names(options)
    table = read_table(name, _read_stored_file(stored_name), traits)
    upload.summary = {"header": list(map(_strip_unstorable, table.header)), "traits": traits}
    try:
        guessed = import_options.resolve_columns(table, traits, {})
        upload.summary["guessed"] = _get_headings_by_role(table, guessed)
        if guessed.text is None and not is_rating_table(table):
            # A survey export uses the question as the header of its text column.
            longest = table.header[find_longest_column(table)]
            upload.summary["guessed"]["text"] = upload.summary["text"] = _strip_unstorable(longest)
        plans = import_plans.plan_table(upload.course, table, uploads.get_import_options(upload))
    except InputError as error:
        upload.summary["error"] = _strip_unstorable(str(error))
        return []
    upload.summary |= _summarize_plans(plans)
    rows = [(prompt_plan, row) for prompt_plan in plans for row in prompt_plan.rows]
    # If any row matched the roster, list the unmatched rows first.
    if any(prompt_plan.students for prompt_plan in plans):
        rows.sort(key=lambda pair: pair[1].id not in pair[0].unmatched)
    rows.sort(key=lambda pair: pair[1].id not in pair[0].replaced)
    rows = rows[:MAX_PREVIEW_ROWS]
    warnings: dict[int, str] = {}
    for prompt_plan in plans:
        if replaced := [
            prompt_plan.replaced[row.id]
            for row_plan, row in rows
            if row_plan is prompt_plan and row.id in prompt_plan.replaced
        ]:
            warnings |= uploads.describe_replacements(prompt_plan.prompt, replaced)
    return [
        UploadedEssay(
            upload=upload,
            file_name=_strip_unstorable(row.id),
            text=_strip_unstorable(row.text),
            fault="" if row.text.strip() or not prompt_plan.has_texts else "the text is empty.",
            student_id=prompt_plan.students.get(row.id),
            student_name=_strip_unstorable(row.student)[:150],
            warning=warnings[prompt_plan.replaced[row.id].pk]
            if row.id in prompt_plan.replaced
            else prompt_plan.unmatched.get(row.id, ""),
            is_stranger=row.id in prompt_plan.unknown_name_ids,
        )
        for prompt_plan, row in rows
    ]


def _get_headings_by_role(table: Table, columns: ColumnMapping) -> dict[str, str]:
    single_columns = {
        "id": columns.id,
        "text": columns.text,
        "prompt": columns.prompt,
        **columns.scores,
    }
    indices_by_role = {
        role: [] if column is None else [column] for role, column in single_columns.items()
    }
    indices_by_role["student"] = list(columns.student)
    for rating in columns.ratings:
        indices_by_role.setdefault(rating.trait, []).append(rating.column)
    return {
        role: _strip_unstorable(
            ", ".join(table.header[column] for column in dict.fromkeys(indices))
        )
        for role, indices in indices_by_role.items()
    }


def _summarize_plans(plans: list[PromptImportPlan]) -> dict[str, Any]:
    rows = [row for prompt_plan in plans for row in prompt_plan.rows]
    return {
        "essays": len(rows),
        "graded": sum(bool(row.scores or row.ratings) for row in rows),
        "rerated": sum(len(prompt_plan.rerated) for prompt_plan in plans),
        "new_prompts": [
            _strip_unstorable(prompt_plan.prompt.title)
            for prompt_plan in plans
            if prompt_plan.prompt.pk is None
        ],
        "notes": [_strip_unstorable(note) for prompt_plan in plans for note in prompt_plan.notes],
    }


def _strip_unstorable(text: str) -> str:
    return UNSTORABLE_PATTERN.sub("", text)
