"""Search and redaction of pending upload and import files, which are outside the database."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from assessments import jobs
from assessments.assignments.models.batches import Import
from assessments.core.file_deletion import schedule_file_deletion
from assessments.imports.models import Upload
from assessments.jobs.models import Job
from assessments.privacy.services.erasure.columns import list_text_fields
from assessments.privacy.services.erasure.names import NameMatcher, iterate_strings
from corpora.documents.bundles import list_upload_members
from corpora.documents.reader import ExtractedDocument
from corpora.tables.reader import read_table
from scoring.errors import InputError


def iterate_upload_texts(upload: Upload) -> Iterator[str]:
    yield from iterate_strings([upload.files, upload.options, upload.summary])
    previews = list(upload.essays.values_list(*list_text_fields(upload.essays.model)))
    yield from iterate_strings(previews)
    for name, stored_name in upload.files:
        content = _read_file(stored_name)
        if upload.is_table:
            yield from _iterate_table_texts(name, content)
        elif not previews:
            with suppress(InputError):
                for member in list_upload_members(name, content):
                    yield member.name
                    if isinstance(document := member.extract_document(), ExtractedDocument):
                        yield document.text


def iterate_import_texts(batch: Import) -> Iterator[str]:
    return _iterate_table_texts(batch.file_name, _read_file(batch.file.name))


def _iterate_table_texts(name: str, content: bytes) -> Iterator[str]:
    try:
        table = read_table(name, content)
    except InputError:
        yield content.decode(errors="replace")
        return
    for cells in (table.header, *(row.cells for row in table.rows)):
        # Joined, so that a name in two adjacent columns is found.
        yield "\n".join(cells)


def _read_file(stored_name: str) -> bytes:
    try:
        with default_storage.open(stored_name) as file:
            return bytes(file.read())
    except FileNotFoundError:
        return b""


def rewrite_import(batch: Import, matcher: NameMatcher, redact: Callable[[str], str]) -> None:
    """Drop the student's rows from a waiting table, and apply `redact` to the other cells."""
    try:
        table = read_table(batch.file_name, _read_file(batch.file.name))
    except InputError:
        delete_import_file(batch)
        return
    rows = [
        table.header,
        *(row.cells for row in table.rows if not _is_student_row(row.cells, matcher)),
    ]
    output = io.StringIO(newline="")
    csv.writer(output).writerows([redact(cell) for cell in cells] for cells in rows)
    stored_name = default_storage.save("uploads/table", ContentFile(output.getvalue().encode()))
    _replace_import_file(batch, stored_name)


def delete_import_file(batch: Import) -> None:
    _replace_import_file(batch, "")


def _replace_import_file(batch: Import, stored_name: str) -> None:
    # A running import has read the old file. It restarts, and first discards its hidden rows.
    jobs.release_jobs(Job.objects.filter(batch=batch))
    Import.objects.filter(pk=batch.pk).update(file=stored_name)
    schedule_file_deletion([batch.file.name])


def _is_student_row(cells: Sequence[str], matcher: NameMatcher) -> bool:
    """Return True if a cell, or two adjacent cells, name the student as the row's writer."""
    return any(map(matcher.equals_name, map(" ".join, pairwise(cells)))) or any(
        # A short number is more likely a score or a row id than a student number.
        (matcher.equals_name(cell) and not cell.strip().isdigit())
        or (len(cell.split()) == 1 and matcher.contains_full_name(cell))
        for cell in cells
    )
