"""Tests of roster parsing."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpora.schemas.rosters import RosterStudent, read_roster
from corpora.tables.writer import build_xlsx
from scoring.errors import InputError

NAMES = [("Zoë", "de la Cruz"), ("Mark", "Page")]
ROSTER_VARIANTS = {
    "bare": "Zoë de la Cruz\r\n\r\nMark Page\r\n",
    "numbered": "1. Zoë de la Cruz\n2. Mark Page",
    "surname first": 'de la Cruz, Zoë\n"Page, Mark"',
    "two cells": "Zoë,de la Cruz\nMark,Page",
    "addresses": "Zoë de la Cruz <z@example.org>\nPage, Mark, m@example.org",
    "one heading": "Name\nZoë de la Cruz\nMark Page",
    "title": "Class 8B;\n\n SURNAME ;first name\nde la Cruz;Zoë\nPage;Mark",
    "German": "Name;Vorname;Klasse\nde la Cruz;Zoë;8b\nPage;Mark;8b",
    "worksheet": "Identifier,Full name\nParticipant 1,Zoë de la Cruz\nParticipant 2,Mark Page",
}


def parse_roster(text, encoding="utf-8"):
    return read_roster("class.csv", text.encode(encoding))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("variant", ROSTER_VARIANTS)
def test_roster_variants_yield_same_names(variant, encoding):
    assert [
        (student.first_name, student.last_name)
        for student in parse_roster(ROSTER_VARIANTS[variant], encoding)
    ] == NAMES


def test_workbook_roster_is_parsed_with_or_without_header():
    for rows in (NAMES, [("First name", "Last name"), *NAMES]):
        students = read_roster("class.xlsx", build_xlsx(rows[0], rows[1:]))
        assert [(student.first_name, student.last_name) for student in students] == NAMES


def test_moodle_participant_in_two_groups_is_merged():
    text = '"First name","Last name","ID number","Email address",Groups\n'
    text += "Ana,Diaz,007,ana@example.org,8A\nAna,Diaz,007,ANA@example.org,8B\n"
    assert parse_roster(text) == [
        RosterStudent("Ana", "Diaz", "ana@example.org", "007", group="8A")
    ]


def test_canvas_gradebook_skips_non_student_rows():
    text = (
        "Student,ID,SIS User ID,SIS Login ID,Section,Essay (12),Current Score\n"
        ",,,,,Manual Posting,\n    Points Possible,,,,,10,(read only)\n"
        '"Diaz, Ana",101,007,adiaz,8A,9,90\n"Student, Test",103,,9f2c,8A,,\n'
    )
    assert parse_roster(text) == [RosterStudent("Ana", "Diaz", "", "007", "adiaz", "101", "8A")]


def test_headerless_cell_roles_are_inferred_from_content():
    assert parse_roster("00123\tAna Diaz\t8B") == [
        RosterStudent("Ana", "Diaz", number="00123", group="8B")
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "lists no students"),
        ("Name,Email\nAna Diaz,ana@", 'row 2: "ana@" is not an email address'),
        ("Name,Email\nAna Diaz,a@b.org\nBo Li,a@b.org", 'row 3: "Bo Li" has the same email as'),
        ("Ana Diaz\nBo Li\nAna Diaz", 'row 3: "Ana Diaz" is listed twice'),
        ("Name,Class\nAna Diaz,8A\n,8B", "row 3: the student has no name"),
        ("Ana Diaz, Bo Li, Cy Roth", "row 1: .* not clearly one student"),
    ],
)
def test_invalid_roster_error_names_row_and_cause(text, message):
    with pytest.raises(InputError, match=message):
        parse_roster(text)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.sampled_from(sorted(ROSTER_VARIANTS)), st.floats(0, 1), st.binary(max_size=6))
def test_corrupted_roster_yields_students_or_input_error(form, fraction, noise):
    data = ROSTER_VARIANTS[form].encode()
    offset = int(fraction * len(data))
    with suppress(InputError):
        assert all(
            student.name
            for student in read_roster("a.csv", data[:offset] + noise + data[offset + 2 :])
        )
