"""Matching of file names to roster students.

An ambiguous name is left unmatched, because a wrong match would misassign a grade.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from corpora.documents.file_names import (
    DownloadMetadata,
    is_name_stop_word,
    parse_download_name,
    tokenize_name,
)
from corpora.schemas.rosters import RosterStudent
from corpora.tables.headings import fold_text

_MAX_NAME_CHARACTERS = 300
_MAX_NAME_WORDS = 8
# A shorter number in a file name is more likely a draft number or a class number.
_MIN_IDENTIFIER_LENGTH = 3
# Letters that Unicode normalization does not decompose, and transliterations of umlauts.
_ASCII_EQUIVALENTS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_TRANSLITERATIONS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})


@dataclass(frozen=True)
class StudentMatch[Key: Hashable]:
    """The result of matching a name. `student` is None unless exactly one student matches."""

    student: Key | None
    # The name as spelled in the file, for adding the student to the roster.
    name: str
    # The reason why `student` is None, shown in import previews.
    cause: str = ""
    # The matching students, if the name is ambiguous.
    candidates: tuple[Key, ...] = ()
    download: DownloadMetadata | None = None

    @property
    def is_unknown_name(self) -> bool:
        """True if there is a name, and it matches no student on the roster."""
        return bool(self.name) and self.student is None and not self.candidates


class StudentMatcher[Key: Hashable]:
    """An index of a roster, whose lookup time is independent of the number of students."""

    def __init__(self, students: Mapping[Key, RosterStudent]) -> None:
        self._students = students
        self._order = {key: index for index, key in enumerate(students)}
        self._by_identifier: dict[str, set[Key]] = defaultdict(set)
        self._by_name: dict[str, set[Key]] = defaultdict(set)
        # Names with parts omitted, such as "Ana Diaz" for Ana María Diaz López.
        self._by_short_name: dict[str, set[Key]] = defaultdict(set)
        self._by_part: dict[str, set[Key]] = defaultdict(set)
        self._by_canvas_id = {
            student.canvas_id: key for key, student in students.items() if student.canvas_id
        }
        for key, student in students.items():
            self._index_student(key, student)

    def _index_student(self, key: Key, student: RosterStudent) -> None:
        local_part = student.email.partition("@")[0]
        for identifier in (student.number, student.username, student.email, local_part):
            self._by_identifier[_fold_name(identifier)].add(key)
        for translation in ({}, _TRANSLITERATIONS):
            first, last = (
                [_fold_name(word.translate(translation)) for word in _split_words(name.casefold())]
                for name in (student.first_name, student.last_name)
            )
            words = first + last
            # Index every rotation, because platforms disagree on where the surname starts.
            for offset in range(len(words)):
                self._by_name["".join(words[offset:] + words[:offset])].add(key)
            for given_name in {"".join(first), *first[:1]}:
                for family_name in {"".join(last), *words[1:]} if last else ():
                    if len(family_name) > 2 or family_name == "".join(last):
                        self._by_short_name[given_name + family_name].add(key)
                        self._by_short_name[family_name + given_name].add(key)
            for part in ("".join(first), "".join(last)):
                self._by_part[part].add(key)
            if first and last:
                for name_with_initial in (
                    first[0][:1] + "".join(last),
                    "".join(last) + first[0][:1],
                ):
                    self._by_part[name_with_initial].add(key)
                self._by_part[first[0] + last[0][:1]].add(key)

    def match_name(self, name: str) -> StudentMatch[Key]:
        """Match `name`, which may also be an email address, a username or a student number."""
        return self._build_match(self._find_by_name(name), name)

    def match_file(self, path: str) -> StudentMatch[Key]:
        """Match `path` by its Moodle or Canvas metadata, or else by its stem and directories."""
        download = parse_download_name(path)
        if download and download.moodle_id:
            return self._build_match(self._find_by_name(download.name), download.name, download)
        if download and download.canvas_id in self._by_canvas_id:
            return self._build_match(
                {self._by_canvas_id[download.canvas_id]}, download.name, download
            )
        if download:
            # A student with the same name and another Canvas id is a different person.
            candidates = {
                key
                for key in self._find_by_name(download.name)
                if not self._students[key].canvas_id
            }
            return self._build_match(candidates, download.name, download)
        file_path = PurePosixPath(path)
        for part in (file_path.stem, *reversed(file_path.parts[:-1])):
            if matches := self._find_in_label(part):
                return self._build_match(matches, _remove_stop_words(part))
        return self._build_match(
            set(), _remove_stop_words(file_path.stem) or _remove_stop_words(file_path.parent.name)
        )

    def _find_by_name(self, name: str) -> set[Key]:
        """Return the keys of the students that match all of `name`."""
        words = [_fold_name(word) for word in _split_words(name)]
        name_key = "".join(words)
        if not name_key:
            return set()
        if matches := self._find_by_key(name_key):
            return matches
        # Some sites add a number or a username before or after the name.
        words_with_digits = [word for word in name.split() if any(map(str.isdigit, word))]
        if words_with_digits:
            return self._find_in_label(name)
        if len(words) > 2:
            return self._by_name.get(words[0] + words[-1], set())
        return self._by_part.get(name_key, set()) if len(words) == 1 else set()

    def _find_by_key(self, key: str) -> set[Key]:
        # An email local part such as "ana.diaz" does not distinguish two students of that name.
        name_matches = self._by_name.get(key) or self._by_short_name.get(key, set())
        return name_matches | self._by_identifier.get(key, set())

    def _find_in_label(self, label: str) -> set[Key]:
        """Return the keys of the students named in free text, such as "essay 2 - Ana Diaz"."""
        words = [_fold_name(word) for word in _split_words(label)]
        match_sets = [matches for matches in self._match_longest_runs(words) if matches]
        if match_sets:
            return set.intersection(*match_sets) or set.union(*match_sets)
        # A partial name matches only if no other word could belong to another person's name.
        remainder = "".join(word for word in words if not is_name_stop_word(word))
        return self._by_part.get(remainder, set()) if remainder else set()

    def _match_longest_runs(self, words: Sequence[str]) -> Iterator[set[Key]]:
        matched_end = 0
        for start in range(len(words)):
            for stop in range(
                min(start + _MAX_NAME_WORDS, len(words)), max(start, matched_end), -1
            ):
                run = "".join(words[start:stop])
                is_alone = all(map(is_name_stop_word, [*words[:start], *words[stop:]]))
                # A single word among others, such as the local part "ana", may be part of another
                # name.
                is_distinctive = len(run) >= _MIN_IDENTIFIER_LENGTH and (
                    is_alone or stop - start > 1 or run.isdigit() or len(run) > 6
                )
                if (is_distinctive or stop - start == len(words)) and (
                    matches := self._find_by_key(run)
                ):
                    matched_end = stop
                    yield matches
                    break

    def _build_match(
        self, matches: set[Key], name: str, download: DownloadMetadata | None = None
    ) -> StudentMatch[Key]:
        keys = tuple(sorted(matches, key=self._order.__getitem__))
        if len(keys) == 1:
            return StudentMatch(keys[0], name, download=download)
        cause = "the name matches no student on the roster."
        if keys:
            names = " or ".join(self._students[key].name for key in keys[:3])
            cause = f"the name could be {names}{' or others' if len(keys) > 3 else ''}."
        return StudentMatch(None, name, cause, keys, download)


def _split_words(name: str) -> list[str]:
    return tokenize_name(unicodedata.normalize("NFC", name[:_MAX_NAME_CHARACTERS]))


def _fold_name(words: str) -> str:
    return fold_text(words).translate(_ASCII_EQUIVALENTS)


def _remove_stop_words(label: str) -> str:
    return " ".join(word for word in _split_words(label) if not is_name_stop_word(word))


@dataclass(frozen=True)
class DuplicateFile:
    # The index of the file that this one duplicates.
    original_index: int
    cause: str
    # Identical texts from different students are both kept, for a teacher to review.
    should_keep: bool = False


def find_duplicates(files: Sequence[tuple[str, Hashable | None, str]]) -> dict[int, DuplicateFile]:
    """Return the duplicates by index in `files`, a list of (file name, student or None, text).

    The longest of a student's files counts as the original.
    """
    duplicates = {}
    by_student: dict[Hashable, int] = {}
    by_text: dict[str, int] = {}
    order = sorted(range(len(files)), key=lambda i: (files[i][1] is None, -len(files[i][2]), i))
    for index in order:
        _, student, text = files[index]
        if not (normalized_text := " ".join(text.split())):
            continue
        same_text_index = by_text.setdefault(normalized_text, index)
        same_student_index = index if student is None else by_student.setdefault(student, index)
        if same_student_index != index:
            has_same_text = normalized_text == " ".join(files[same_student_index][2].split())
            relation = "has the same text as" if has_same_text else "comes from the same student as"
            duplicates[index] = DuplicateFile(
                same_student_index, f"the file {relation} {files[same_student_index][0]}."
            )
        elif same_text_index != index:
            cause = f"the file has the same text as {files[same_text_index][0]}."
            duplicates[index] = DuplicateFile(
                same_text_index, cause, should_keep=student is not None
            )
    return duplicates
