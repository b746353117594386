"""Filtering, searching and sorting of a prompt's essays and of the students who have none.

It reads a few columns of each essay. Only a filter or a sort by score or by the release policy
loads every essay's grading state.
"""

from collections.abc import Callable, Collection
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import QuerySet

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.models.flags import Flag
from assessments.courses.models import ClassGroup
from assessments.drafts.selectors.late_work import filter_late
from assessments.grading.selectors import class_list, pending_work
from assessments.grading.selectors.grade_records import find_outdated_grades, get_grades_of_record
from assessments.grading.selectors.grading_states import GradingState
from assessments.grading.selectors.release_policy import (
    ReleaseSummary,
    build_release_summary,
    get_current_essays,
)

STATES = {
    "ungraded": "Not graded",
    "held": "Held back",
    "ready": "Ready to release",
    "released": "Released",
    "outdated": "Out of date",
    "regrade": "Asks for another look",
    "flagged": "Flagged",
    "late": "Handed in late",
    "unmatched": "Matches nobody on the roster",
    "missing": "Not handed in",
}


class ListEntry(NamedTuple):
    """An essay, or a student who has none. Entries sort by name."""

    surname: str
    name: str
    # 0 if the student has no essay.
    essay_id: int
    student_id: int | None
    group_name: str
    submitted_at: datetime | None
    external_id: str = ""
    # Set only if the student has no essay.
    display_name: str = ""


def get_grade_fraction(state: GradingState) -> float | None:
    """Return the released or decided grade as a fraction of its maximum, or None."""
    total = state.grade or (state.total if state.is_settled or state.is_accepted_unread else None)
    return total.points / (total.out_of or 1) if total and total.points is not None else None


class EssayListing:
    def __init__(self, prompt: Prompt, group: ClassGroup | None) -> None:
        self.prompt, self.group = prompt, group
        self.essays = get_current_essays(prompt, group)

    @cached_property
    def summary(self) -> ReleaseSummary:
        return build_release_summary(self.prompt, self.group)

    @cached_property
    def entries(self) -> list[ListEntry]:
        students = self.prompt.course.get_student_enrolments()
        group_names = dict(students.order_by().values_list("user", "group__name"))
        rows = self.essays.order_by().values_list("pk", "student", "created_at", "external_id")
        details = {
            pk: (student_id, group_names.get(student_id) or "", created_at, external_id)
            for pk, student_id, created_at, external_id in rows
        }
        entries = [
            ListEntry(entry.surname, entry.name, entry.essay_id, *details[entry.essay_id])
            for entry in class_list.list_class(self.prompt, self.group)
            if entry.essay_id in details
        ]
        roster = self.prompt.get_roster()
        roster = roster.filter(group=self.group) if self.group else roster
        writers = self.prompt.submissions.filter(student__isnull=False).values("student")
        entries += (
            ListEntry(
                (row.user.last_name or row.name).casefold(),
                row.name.casefold(),
                essay_id=0,
                student_id=row.user_id,
                group_name=row.group.name if row.group else "",
                submitted_at=None,
                display_name=row.name,
            )
            for row in roster.exclude(user__in=writers)
        )
        return sorted(entries, key=lambda entry: entry[:3])

    def select_entries(self, state: str, terms: Collection[str], sort_key: str) -> list[ListEntry]:
        """Return the entries in `state` that match every search term, sorted by `sort_key`.

        `sort_key` is a column, descending after a "-". Entries with no value come last. An unknown
        `state` selects all, and an unknown column leaves the name order.
        """
        entries, terms = self.entries, [term.casefold() for term in terms]
        if state in STATES:
            essay_ids = self._find_essay_ids(state)
            entries = [entry for entry in entries if entry.essay_id in essay_ids]
        if terms:
            entries = [
                entry
                for entry in entries
                if all(term in entry.name or term in entry.external_id.casefold() for term in terms)
            ]
        get_value = self._get_sort_function(sort_key.removeprefix("-"))
        valued = [entry for entry in entries if get_value(entry) is not None]
        valued.sort(key=get_value, reverse=sort_key.startswith("-"))
        return valued + [entry for entry in entries if get_value(entry) is None]

    def _find_essay_ids(self, state: str) -> Collection[int]:
        essays: QuerySet[Submission] = self.essays
        match state:
            case "missing":
                return {0}
            case "held":
                return {row.essay.pk for row, _ in self.summary.held}
            case "ready":
                return {row.essay.pk for row in self.summary.ready}
            case "released":
                deferred_fields = ("marks", "inputs", "comment", "annotations")
                return get_grades_of_record(essays.values("pk"), deferred_fields)
            case "outdated":
                return find_outdated_grades(essays.values("pk"))
            case "ungraded":
                essays = pending_work.filter_unreleased(essays).exclude(pending_work.is_decided())
            case "regrade":
                essays = essays.filter(
                    regrade_requests__isnull=False, regrade_requests__answered_at=None
                )
            case "flagged":
                essays = essays.filter(flags__state__in=(Flag.State.OPEN, Flag.State.CONFIRMED))
            case "late":
                essays = filter_late(essays)
            case "unmatched":
                essays = essays.filter(pk__in=self.prompt.get_unmatched_submissions())
        return set(essays.values_list("pk", flat=True))

    def _get_sort_function(self, column: str) -> Callable[[ListEntry], Any]:
        if column == "class":
            return lambda entry: entry.group_name.casefold() or None
        if column == "date":
            return lambda entry: entry.submitted_at
        if column not in ("machine", "grade", "state"):
            return lambda entry: entry[:3]
        summary, values = self.summary, dict[int, float | None]()
        held = [state for state, _ in summary.held]
        for rank, states in enumerate((held, summary.ready, summary.released, summary.unenrolled)):
            for state in states:
                if column == "state":
                    values[state.essay.pk] = rank
                elif column == "machine":
                    total = state.machine_total
                    values[state.essay.pk] = total.points if total else None
                else:
                    # An essay that is ready has a grade, even if it is the machine's alone.
                    total = state.total if states is summary.ready else None
                    fraction = total.points / (total.out_of or 1) if total else None
                    values[state.essay.pk] = fraction if total else get_grade_fraction(state)
        return lambda entry: values.get(entry.essay_id)
