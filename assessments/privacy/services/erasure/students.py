"""The subject of an export or an erasure, and the rows that belong to them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import cast

from django.contrib.admin.utils import NestedObjects
from django.contrib.auth.models import User
from django.db import DEFAULT_DB_ALIAS
from django.db.models import Model, Q, QuerySet

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.source_files import SourceFile
from assessments.assignments.models.submissions import Submission
from assessments.core.refusals import Refusal, RefusedError
from assessments.courses.models import Course, get_display_name
from assessments.privacy.permissions import get_student_accounts
from assessments.privacy.services.erasure.names import NameMatcher, split_words
from scoring.errors import InputError


@dataclass(frozen=True)
class DataSubject:
    """A student who is identified by an account, or else by the name on unlinked records."""

    name: str
    essays: QuerySet[Submission]
    account: User | None = None

    @classmethod
    def from_account(cls, account: User) -> DataSubject:
        return cls(
            get_display_name(account), Submission.with_hidden.filter(student=account), account
        )

    @classmethod
    def from_username(cls, username: str) -> DataSubject:
        if account := get_student_accounts().filter(username=username).first():
            return cls.from_account(account)
        raise RefusedError(Refusal.UNKNOWN_STUDENT, f'No student has the username "{username}".')

    @classmethod
    def from_name(cls, name: str) -> DataSubject:
        """Return a student who is known by `name` alone, in any course."""
        if not split_words(name):
            raise InputError(f'The name "{name}" contains no letters.')
        return cls(" ".join(name.split()), Submission.with_hidden.none())

    @classmethod
    def from_essay(cls, essay: Submission) -> DataSubject:
        """Return the author of the unlinked `essay`, excluding namesakes in other courses."""
        essays = Submission.with_hidden.filter(student=None, prompt__course=essay.prompt.course_id)
        if name := essay.student_name:
            return cls(name, essays.filter(student_name=name))
        return cls(essay.external_id, essays.filter(pk=essay.pk))

    def list_root_rows(self) -> list[Model]:
        """Return the account, if there is one, and the essays."""
        return [*([self.account] if self.account else []), *self.essays.all()]

    @cached_property
    def course_ids(self) -> frozenset[int]:
        """The courses in which the student is enrolled or has work."""
        course_ids = set(self.essays.values_list("prompt__course", flat=True))
        if self.account:
            for path in ("enrolments__user", "prompts__works__student"):
                courses = Course.objects.filter(Q((path, self.account)))
                course_ids.update(courses.values_list("pk", flat=True))
        return frozenset(course_ids)

    @cached_property
    def matcher(self) -> NameMatcher:
        """The student's `NameMatcher`, cached so that it survives the deletion of their rows."""
        prompts = Prompt.with_hidden.filter(course__in=self.course_ids)
        languages = set(prompts.values_list("language", flat=True))
        if self.account is None:
            # The id of a nameless essay, such as "essay-12", does not identify a person.
            if self.essays.filter(student_name="").exists():
                return NameMatcher([])
            if any(map(str.isdigit, self.name)):
                return NameMatcher([], [self.name])
            return NameMatcher([self.name], [], languages)
        identifiers = [self.account.username, self.account.email]
        columns = ("student_number", "platform_username", "canvas_id")
        for row in self.account.enrolments.values_list(*columns):
            identifiers += row
        files = SourceFile.objects.filter(submission__in=self.essays)
        identifiers += files.values_list("canvas_id", flat=True)
        return NameMatcher([self.account.get_full_name()], identifiers, languages)


def collect_rows(roots: Iterable[Model]) -> dict[type[Model], set[Model]]:
    """Return `roots` and every row that cascades from them, by model."""
    roots_by_model: dict[type[Model], list[Model]] = {}
    for root in roots:
        roots_by_model.setdefault(type(root), []).append(root)
    collector = NestedObjects(DEFAULT_DB_ALIAS)
    for rows in roots_by_model.values():
        collector.collect(rows)
    return cast("dict[type[Model], set[Model]]", collector.model_objs)
