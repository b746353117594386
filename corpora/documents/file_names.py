"""Parsing of student names and ids from file names, including Moodle's and Canvas's."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from corpora.tables.headings import fold_text

# A directory per student, or a file name prefix. Moodle removes "_" from student names.
_MOODLE_NAME = re.compile(r"(?P<name>[^_]+)_(?P<id>\d+)_assignsubmission_")
# The name is "Diaz, Ana" in lower case, reduced to letters and digits.
_CANVAS_NAME = re.compile(
    r"(?P<name>[^\W\d_][^\sA-Z_]*)(?P<late>_LATE|_late)?_(?P<id>\d+)_(?:\d+_.+|text\.html|link\.html)"
)
_WORD = re.compile(r"\d+|[^\W\d_]+")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-zß-ÿ])(?=[A-ZÀ-Þ])")
_STOP_WORD_TEXT = """
    essay essays paper assignment homework hw draft final version v copy of by the my s submission
    submissions document doc untitled text file scan response answer writing revised new english
    aufsatz abgabe devoir redaction ensayo tarea tema
"""
_STOP_WORDS = frozenset(_STOP_WORD_TEXT.split())


@dataclass(frozen=True)
class DownloadMetadata:
    """The student identifiers in the name of a file downloaded from Moodle or Canvas."""

    name: str
    # Moodle's participant number, which differs between assignments.
    moodle_id: str = ""
    canvas_id: str = ""
    is_late: bool = False


def parse_download_name(path: str) -> DownloadMetadata | None:
    """Return the identifiers in `path`, or None if it has neither platform's naming pattern."""
    parts = PurePosixPath(path).parts
    for part in parts:
        if match := _MOODLE_NAME.match(part):
            return DownloadMetadata(" ".join(match["name"].split()), moodle_id=match["id"])
    match = _CANVAS_NAME.fullmatch(parts[-1]) if parts else None
    if match and not is_name_stop_word(match["name"]):
        return DownloadMetadata(match["name"], canvas_id=match["id"], is_late=bool(match["late"]))
    return None


def tokenize_name(name: str) -> list[str]:
    """Split `name` into words and numbers: "AnaDiaz_essay2" gives Ana, Diaz, essay and 2."""
    return _WORD.findall(_CAMEL_CASE_BOUNDARY.sub(" ", name))


def is_name_stop_word(word: str) -> bool:
    """Return True if `word` is a number or a generic file name word, and so not a person's name."""
    return word.isdigit() or fold_text(word) in _STOP_WORDS
