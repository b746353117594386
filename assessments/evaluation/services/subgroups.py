"""Import and deletion of the subgroups used in fairness checks."""

from collections import defaultdict

from django.contrib.auth.models import User
from django.db import transaction

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.services import audit
from assessments.core.validation import check_text
from assessments.evaluation.models.subgroups import Membership
from assessments.evaluation.services import analysis_requests
from corpora.schemas.agreement import MAX_GROUPS
from corpora.schemas.labels import canonicalize_subgroups
from corpora.tables.headings import HEADINGS_BY_ROLE, get_heading_key
from corpora.tables.reader import Table, normalize_cell, quote_cell, read_table
from scoring.errors import InputError

MAX_CATEGORIES = 10
MAX_LABEL_CHARACTERS = 100
ID_HEADINGS = (
    *HEADINGS_BY_ROLE["id"],
    *HEADINGS_BY_ROLE["student_id"],
    *HEADINGS_BY_ROLE["username"],
)
# These columns identify a writer, and must not become groups.
IDENTIFYING_HEADINGS = frozenset(
    (
        *ID_HEADINGS,
        *HEADINGS_BY_ROLE["student"],
        *HEADINGS_BY_ROLE["first_name"],
        *HEADINGS_BY_ROLE["last_name"],
        *HEADINGS_BY_ROLE["email"],
    )
)


@transaction.atomic
def import_subgroups(
    prompt: Prompt, actor: User, file_name: str, content: bytes
) -> tuple[int, int]:
    """Replace the table's categories, and return the counts of matched and unmatched rows."""
    table = read_table(file_name, content, ["subgroup"])
    key = table.find_column(ID_HEADINGS)
    if key is None:
        raise table.create_missing_column_error("id")
    columns = [
        i
        for i, heading in enumerate(table.header)
        if get_heading_key(heading) not in IDENTIFYING_HEADINGS
    ]
    if not 1 <= len(columns) <= MAX_CATEGORIES:
        raise InputError(
            f"{file_name}: beside the id, give from 1 to {MAX_CATEGORIES} columns of groups."
        )
    essays = _index_essays(prompt)
    matched = [essays.get(normalize_cell(row.cells[key]).casefold(), []) for row in table.rows]
    if not any(matched):
        raise InputError(f"{file_name}: no id is that of an essay here, or of its writer.")
    rows = [row for column in columns for row in _build_memberships(table, column, matched)]
    categories = [table.header[column] for column in columns]
    if len(set(categories)) < len(categories):
        raise InputError(f"{file_name}: two columns have the same heading.")
    Prompt.lock_row(prompt.pk)
    Membership.objects.filter(submission__prompt=prompt, category__in=categories).delete()
    Membership.objects.bulk_create(rows, batch_size=1000)
    audit.record_entry(audit.Action.RULE, prompt, actor, "Imported subgroups")
    analysis_requests.request_analysis(prompt)
    return sum(map(bool, matched)), matched.count([])


def _index_essays(prompt: Prompt) -> dict[str, list[int]]:
    """Map identifiers to essay ids. An external id overrides a username or student number."""
    numbers = dict(prompt.course.enrolments.values_list("user", "student_number"))
    by_writer: dict[str, list[int]] = defaultdict(list)
    by_id = {}
    rows = prompt.submissions.values_list("pk", "external_id", "student", "student__username")
    for pk, external_id, student, username in rows:
        by_id[external_id.casefold()] = [pk]
        for key in {
            identifier.casefold() for identifier in (username, numbers.get(student)) if identifier
        }:
            by_writer[key].append(pk)
    return by_writer | by_id


def _build_memberships(table: Table, column: int, matched: list[list[int]]) -> list[Membership]:
    category = table.header[column]
    check_text(f"{table.name}: a heading", category, MAX_LABEL_CHARACTERS)
    labels = canonicalize_subgroups(row.cells[column] for row in table.rows)
    groups: dict[int, str] = {}
    for row, group, pks in zip(table.rows, labels, matched, strict=True):
        if not group:
            continue
        check_text(f"{table.format_location(row)}: the group", group, MAX_LABEL_CHARACTERS)
        if any(groups.setdefault(pk, group) != group for pk in pks):
            raise InputError(
                f"{table.format_location(row)}: an earlier row gives another "
                f"{quote_cell(category)}."
            )
    if len(set(labels)) > MAX_GROUPS:
        raise InputError(f"{table.name}: {quote_cell(category)} has over {MAX_GROUPS} groups.")
    return [
        Membership(submission_id=pk, category=category, group=group_label)
        for pk, group_label in groups.items()
    ]


@transaction.atomic
def clear_subgroups(prompt: Prompt, actor: User) -> None:
    Membership.objects.filter(submission__prompt=prompt).delete()
    audit.record_entry(audit.Action.RULE, prompt, actor, "Deleted the subgroups")
    analysis_requests.request_analysis(prompt)
