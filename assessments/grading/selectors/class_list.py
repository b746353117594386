"""A prompt's current essays in name order, without loading them."""

from typing import NamedTuple

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.courses.models import ClassGroup
from assessments.grading.selectors.release_policy import get_current_essays


class ClassListEntry(NamedTuple):
    """Entries sort by surname, then by full name. Both are case-folded."""

    surname: str
    name: str
    essay_id: int


class ClassPosition(NamedTuple):
    # From 1, or 0 if the essay is not in the list.
    number: int
    essay_count: int
    # The list is circular. Both are the essay's own id if the list has no other.
    previous_id: int
    next_id: int


def list_class(prompt: Prompt, group: ClassGroup | None) -> list[ClassListEntry]:
    student_columns = (f"student__{name}" for name in ("first_name", "last_name", "username"))
    essays = get_current_essays(prompt, group).order_by()
    rows = essays.values_list("pk", "student_name", "external_id", *student_columns)
    entries = []
    for pk, imported_name, external_id, first_name, last_name, username in rows:
        if username:
            name, surname = f"{first_name} {last_name}".strip() or username, last_name
        else:
            name, surname = imported_name or external_id, imported_name.rpartition(" ")[2]
        entries.append(ClassListEntry((surname or name).casefold(), name.casefold(), pk))
    return sorted(entries)


def get_position(essay: Submission, group: ClassGroup | None) -> ClassPosition:
    essay_ids = [entry.essay_id for entry in list_class(essay.prompt, group)]
    if essay.pk not in essay_ids:
        targets = essay_ids or [essay.pk]
        return ClassPosition(0, len(essay_ids), targets[-1], targets[0])
    index, count = essay_ids.index(essay.pk), len(essay_ids)
    return ClassPosition(index + 1, count, essay_ids[index - 1], essay_ids[(index + 1) % count])
