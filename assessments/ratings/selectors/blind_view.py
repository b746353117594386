"""Masking of the writer's identity in an essay, for blind rating."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import NamedTuple

from assessments.assignments.models.source_files import SourceFile
from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.models.flags import Flag
from assessments.courses.models import Role
from corpora.models import Document
from scoring.text.masking import Mask, apply_masks, find_masks, map_offset


class BlindEssay(NamedTuple):
    text: str
    # The flagged passages, as offsets into `text`.
    spans: list[list[int]]
    # Each flag's title and masked reason.
    flags: list[tuple[str, str]]
    masks: list[Mask]


def get_masked_text(essay: Submission) -> str:
    return mask_essay(essay).text


def mask_essay(essay: Submission, flags: Sequence[Flag] = ()) -> BlindEssay:
    find = _build_mask_finder(essay)
    masks = find(essay.text)
    return BlindEssay(
        apply_masks(essay.text, masks),
        [[map_offset(offset, masks) for offset in span] for flag in flags for span in flag.spans],
        [(flag.title, apply_masks(flag.reason, find(flag.reason))) for flag in flags],
        list(masks),
    )


def _build_mask_finder(essay: Submission) -> Callable[[str], Iterable[Mask]]:
    prompt, student = essay.prompt, essay.student
    students = prompt.course.enrolments.filter(role=Role.STUDENT)
    others = [
        " ".join(name) for name in students.values_list("user__first_name", "user__last_name")
    ]
    imported = prompt.submissions.exclude(student_name="").order_by()
    others += imported.values_list("student_name", flat=True)
    writer, identifiers = [essay.student_name], [essay.external_id]
    if student:
        writer.append(student.get_full_name())
        identifiers.append(student.get_username())
        numbers = students.filter(user=student).values_list("student_number", "platform_username")
        identifiers += numbers.first() or ()
    if source := SourceFile.objects.filter(submission=essay.pk or 0).first():
        file = PurePosixPath(source.file_name)
        identifiers += [file.name, file.stem]
        if not essay.writer:
            # The writer is unknown, and file and directory names often contain writers' names.
            others += [file.stem, file.parent.name.partition("_")[0]]
    sources = Document.objects.filter(corpus__source_of=prompt).values_list("text", flat=True)
    return partial(
        find_masks,
        writer=writer,
        others=others,
        identifiers=identifiers,
        task=" ".join([prompt.title, prompt.text, *sources]),
        language=prompt.language,
    )
