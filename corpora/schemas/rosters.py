"""Parsing of rosters: a table with a header, a Moodle or Canvas export, or a list of names."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from corpora import limits
from corpora.archives import COMPOUND_SIGNATURE, ZIP_SIGNATURE
from corpora.decoding import decode_text
from corpora.tables.headings import HEADINGS_BY_ROLE, fold_text, get_heading_key
from corpora.tables.reader import Table, TableRow, normalize_cell, quote_cell, read_table
from corpora.tables.workbooks import read_sheets
from scoring.errors import InputError

MAX_ROSTER_BYTES = 10 * limits.MEGABYTE
MAX_STUDENTS = 10_000
MAX_FIELD_CHARACTERS = 150

_IDENTITY_ROLES = ("student", "first_name", "last_name", "email", "username")
_IDENTITY_HEADINGS = frozenset(name for role in _IDENTITY_ROLES for name in HEADINGS_BY_ROLE[role])
_EMAIL = re.compile(r"[^\s@,;|<>\"()]{1,64}@[^\s@,;|<>\"()]{1,200}\.\w{2,63}")
_LIST_MARKER = re.compile(r"^(?:\d{1,3}[.)]|[-•*]) +")
_SURNAME_PARTICLES = frozenset(
    {"van", "von", "de", "der", "den", "del", "della", "di", "da", "dos", "la"}
)
# Rows of a Canvas gradebook that are not students.
_CANVAS_NON_STUDENT_ROWS = frozenset({"", "pointspossible", "teststudent"})


@dataclass(frozen=True)
class RosterStudent:
    """A student's names and identifiers, as listed in a roster."""

    first_name: str = ""
    last_name: str = ""
    email: str = ""
    # The school's student number: "ID number" in Moodle, "SIS User ID" in Canvas.
    number: str = ""
    username: str = ""
    canvas_id: str = ""
    # The class, group or section.
    group: str = ""

    @property
    def name(self) -> str:
        return f"{self.first_name} {self.last_name}".strip() or self.username or self.email


def split_name(name: str) -> tuple[str, str]:
    """Return the first and last name in `name`, such as "Ana de la Cruz" or "de la Cruz, Ana"."""
    if "," in name:
        last, _, first = name.partition(",")
        return normalize_cell(first), normalize_cell(last)
    words = name.split()
    surname_index = max(len(words) - 1, 1)
    while surname_index > 1 and words[surname_index - 1].casefold() in _SURNAME_PARTICLES:
        surname_index -= 1
    return " ".join(words[:surname_index]), " ".join(words[surname_index:])


def read_roster(name: str, data: bytes) -> list[RosterStudent]:
    """Return the distinct students in the file `data`. Raise `InputError` for an invalid row."""
    limits.check_size(name, len(data), MAX_ROSTER_BYTES)
    if data.startswith((ZIP_SIGNATURE, COMPOUND_SIGNATURE)):
        sheets = read_sheets(name, data).values()
        lines = ["\t".join(map(normalize_cell, cells)).strip() for rows in sheets for cells in rows]
    else:
        lines = [line.strip(" ,;\t") for line in decode_text(name, data).splitlines()]
    if sum(map(bool, lines)) > 10 * MAX_STUDENTS:
        raise InputError(f"{name}: a roster holds at most {MAX_STUDENTS:,} students.")
    headings = {get_heading_key(cell) for line in lines[:30] for cell in re.split("[,;\t|]", line)}
    if headings & _IDENTITY_HEADINGS:
        students = _validate_students(_parse_table_rows(read_table(name, data, _IDENTITY_HEADINGS)))
    else:
        students = _validate_students(_parse_lines(name, lines))
    if not students:
        raise InputError(f"{name}: the file lists no students.")
    return students


def _parse_table_rows(table: Table) -> Iterator[tuple[str, RosterStudent]]:
    is_canvas = table.find_column(["SIS User ID", "SIS Login ID"]) is not None or (
        table.header[:3] == ("Student", "ID", "Section")
    )
    columns = {
        role: table.find_column(HEADINGS_BY_ROLE[role]) for role in (*_IDENTITY_ROLES, "group")
    }
    columns["number"] = table.find_column(
        [*HEADINGS_BY_ROLE["student_id"], *([] if is_canvas else ["id"])]
    )
    columns["canvas_id"] = table.find_column(
        ["id"] if is_canvas else ["canvas user id", "canvas id"]
    )
    if all(columns[role] is None for role in _IDENTITY_ROLES):
        raise table.create_missing_column_error("name")

    def get_cell(row: TableRow, role: str) -> str:
        column = columns[role]
        return "" if column is None else normalize_cell(row.cells[column])

    for row in table.rows:
        first, last, full_name = (
            get_cell(row, role) for role in ("first_name", "last_name", "student")
        )
        if first and not last and full_name and fold_text(first) not in fold_text(full_name):
            # Next to "Vorname", "Name" is the surname.
            last = full_name
        elif not (first and last):
            first, last = split_name(full_name or first or last)
        if is_canvas and fold_text(first + last) in _CANVAS_NON_STUDENT_ROWS:
            continue
        other_roles = ("email", "number", "username", "canvas_id", "group")
        yield (
            table.format_location(row),
            RosterStudent(first, last, **{role: get_cell(row, role) for role in other_roles}),
        )


def _parse_lines(name: str, lines: Sequence[str]) -> Iterator[tuple[str, RosterStudent]]:
    """Yield the location and student of each headerless line, inferring cell roles from content."""
    for line_number, line in enumerate(lines, 1):
        if not line:
            continue
        location = f"{name}, row {line_number}"
        if len(line) > 5 * MAX_FIELD_CHARACTERS:
            raise InputError(f"{location}: the row is too long to be a student's name.")
        email = match[0] if (match := _EMAIL.search(line)) else ""
        remainder = _LIST_MARKER.sub("", line.replace(email, "").strip())
        cells = [
            value
            for cell in re.split("[,;\t|]", remainder)
            if (value := normalize_cell(cell.strip(' "<>()')))
        ]
        cells_with_digits = [cell for cell in cells if any(map(str.isdigit, cell))]
        names = [
            cell for cell in cells if cell not in cells_with_digits and any(map(str.isalpha, cell))
        ]
        if not (email or names or cells_with_digits):
            continue
        if not (email or names) or len(names) > 2 or len(cells_with_digits) > 2:
            raise InputError(
                f"{location}: {quote_cell(line)} is not clearly one student. Add a header "
                f"row, such as "
                '"First name, Last name, Email", or write one name on each line.'
            )
        if len(names) == 2 and ", ".join(names) not in normalize_cell(line):
            first, last = names
        else:
            first, last = split_name(", ".join(names))
        numbers = [cell for cell in cells_with_digits if sum(map(str.isdigit, cell)) > 2]
        groups = [cell for cell in cells_with_digits if not cell.isdigit() and cell not in numbers]
        yield (
            location,
            RosterStudent(first, last, email, "".join(numbers[:1]), group="".join(groups[:1])),
        )


def _validate_students(rows: Iterator[tuple[str, RosterStudent]]) -> list[RosterStudent]:
    """Validate `rows` and merge duplicates, which Moodle exports for a student in two groups."""
    students: list[RosterStudent] = []
    students_by_identifier: dict[tuple[str, str], RosterStudent] = {}
    for location, student in rows:
        student = replace(student, email=student.email.removeprefix("mailto:"))
        _check_fields(location, student)
        identifiers = [
            (field, value.casefold())
            for field in ("email", "number", "username", "canvas_id")
            if (value := getattr(student, field))
        ]
        for field, value in identifiers:
            if (field, value) in students_by_identifier and fold_text(
                students_by_identifier[field, value].name
            ) != fold_text(student.name):
                raise InputError(
                    f"{location}: {quote_cell(student.name)} has the same "
                    f"{field.replace('_', ' ')} as "
                    f"{quote_cell(students_by_identifier[field, value].name)}. "
                    "Each student needs their own, or none."
                )
        name_key = ("name", f"{student.name}\n{student.group}".casefold())
        if not identifiers and name_key in students_by_identifier:
            raise InputError(
                f"{location}: {quote_cell(student.name)} is listed twice. If they are two "
                f"students, add "
                "an initial, an email address or a student number."
            )
        if not any(identifier in students_by_identifier for identifier in identifiers):
            students.append(student)
        students_by_identifier.update(dict.fromkeys(identifiers or [name_key], student))
        if len(students) > MAX_STUDENTS:
            raise InputError(f"{location}: a roster holds at most {MAX_STUDENTS:,} students.")
    return students


def _check_fields(location: str, student: RosterStudent) -> None:
    if not student.name:
        raise InputError(f"{location}: the student has no name.")
    if max(map(len, vars(student).values())) > MAX_FIELD_CHARACTERS:
        raise InputError(f"{location}: a cell has over {MAX_FIELD_CHARACTERS} characters.")
    if student.email and not _EMAIL.fullmatch(student.email):
        raise InputError(f"{location}: {quote_cell(student.email)} is not an email address.")
