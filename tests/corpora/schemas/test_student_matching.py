"""Tests of matching files to students, and of duplicate detection."""

import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpora.documents.bundles import derive_essay_ids
from corpora.documents.file_names import DownloadMetadata
from corpora.schemas.rosters import RosterStudent
from corpora.schemas.student_matching import StudentMatcher, find_duplicates

MATCHER = StudentMatcher(
    {
        "ana": RosterStudent("Ana María", "de la Cruz", "ana@example.org", "00123"),
        "ann": RosterStudent("Ann", "Lee"),
        "joann": RosterStudent("Jo Ann", "Lee"),
        "jonas": RosterStudent("Jonas", "Müller", username="jm77"),
        "sean": RosterStudent("Seán", "O’Neil-McCoy", canvas_id="55"),
        "sam 1": RosterStudent("Sam", "Roth", "sam.roth@example.org", "4001"),
        "sam 2": RosterStudent("Sam", "Roth", "sam.roth2@example.org", "4002"),
    }
)


@pytest.mark.parametrize(
    ("path", "student"),
    [
        ("Ana María de la Cruz_71_assignsubmission_file_/Ann Lee's idea.docx", "ana"),
        ("8B/Ana de la Cruz_71_assignsubmission_onlinetext/onlinetext.html", "ana"),
        ("Jonas Peter Müller_72_assignsubmission_file_essay.pdf", "jonas"),
        ("4002 Sam Roth_73_assignsubmission_file/essay.pdf", "sam 2"),
        ("Seán ONeil-McCoy_74_assignsubmission_file/essay.pdf", "sean"),
        ("cruzanamaríadela_LATE_901_4410_Essay_2.docx", "ana"),
        ("leeann_902_text.html", "ann"),
        ("mccoyjohnny_55_4411_essay.docx", "sean"),
        (unicodedata.normalize("NFD", "essay 2 - Jonas Müller.docx"), "jonas"),
        ("MUELLER_Jonas_final.odt", "jonas"),
        ("JonasMuller.pdf", "jonas"),
        ("jmuller essay.pdf", "jonas"),
        ("jm77.txt", "jonas"),
        ("Jo Ann Lee.docx", "joann"),
        ("Lee, Ann - The Dam.docx", "ann"),
        ("Ann Lee/essay.docx", "ann"),
        ("essay_00123.docx", "ana"),
        ("Sam Roth 4001.docx", "sam 1"),
        ("essay_2027_01_ann lee.docx", "ann"),
        ("jonas.docx", "jonas"),
    ],
)
def test_match_file_returns_student(path, student):
    assert MATCHER.match_file(path).student == student


@pytest.mark.parametrize(
    ("path", "name", "candidates"),
    [
        ("Sam Roth_73_assignsubmission_file/essay.pdf", "Sam Roth", ("sam 1", "sam 2")),
        ("Mary Ann Lee_75_assignsubmission_file/essay.pdf", "Mary Ann Lee", ()),
        ("Participant_76_assignsubmission_file/essay.pdf", "Participant", ()),
        ("oneilmccoyseán_56_4411_essay.docx", "oneilmccoyseán", ()),
        ("Eva Müller - essay.docx", "Eva Müller", ()),
        ("Ana Smith.docx", "Ana Smith", ()),
        ("lee.docx", "lee", ("ann", "joann")),
        ("Ann Lee and Jonas Müller.docx", "Ann Lee and Jonas Müller", ("ann", "jonas")),
        ("essay 2.docx", "", ()),
    ],
)
def test_ambiguous_or_unknown_name_is_unmatched(path, name, candidates):
    match = MATCHER.match_file(path)
    assert (match.student, match.name, match.candidates) == (None, name, candidates)
    assert ("could be" if candidates else "matches no student") in match.cause


@pytest.mark.parametrize("cell", ["ANA@example.org", "00123", "de la Cruz, Ana Maria", "ana cruz"])
def test_match_name_accepts_names_and_identifiers(cell):
    assert MATCHER.match_name(cell).student == "ana"


def test_download_names_yield_platform_ids_and_essay_ids():
    paths = ["Ann Lee_71_assignsubmission_file/essay.pdf", "rothsam_LATE_9_44_essay.pdf"]
    assert [MATCHER.match_file(path).download for path in paths] == [
        DownloadMetadata("Ann Lee", moodle_id="71"),
        DownloadMetadata("rothsam", canvas_id="9", is_late=True),
    ]
    assert derive_essay_ids(paths) == ["Ann Lee", "rothsam"]


@settings(derandomize=True, deadline=None)
@given(st.text())
def test_match_has_either_student_or_cause(name):
    for match in (MATCHER.match_file(name), MATCHER.match_name(name)):
        assert (match.student is None) == bool(match.cause)


def test_duplicates_are_detected_by_student_and_text():
    duplicates = find_duplicates(
        [
            ("note.txt", "ann", "See my essay."),
            ("copy.pdf", None, "Rivers should run free."),
            ("ann.docx", "ann", "Rivers should run free."),
            ("ann.pdf", "ann", "Rivers should run free."),
            ("sam.docx", "sam", "Rivers should run free."),
            ("blank.txt", "sam", ""),
        ]
    )
    assert {
        index: (duplicate.original_index, duplicate.should_keep)
        for index, duplicate in duplicates.items()
    } == {
        0: (2, False),
        1: (2, False),
        3: (2, False),
        4: (2, True),
    }
    assert duplicates[0].cause == "the file comes from the same student as ann.docx."
