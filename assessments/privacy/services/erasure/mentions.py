"""The search for everything that names a student without being linked to them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Model, Q

from assessments.assignments.models.batches import Import
from assessments.assignments.models.source_files import SourceFile
from assessments.assignments.models.submissions import Submission
from assessments.courses.models import Course, Enrolment
from assessments.imports.models import Upload
from assessments.privacy.services.erasure import columns, waiting_files
from assessments.privacy.services.erasure.names import (
    NameMatcher,
    NameOccurrence,
    Span,
    fold_text,
    iterate_strings,
    split_words,
)
from assessments.privacy.services.erasure.students import DataSubject, collect_rows
from assessments.short_texts.models import ShortTextResponse
from assessments.wellbeing.models import Alert
from corpora.models import Corpus, Document

EXCERPT_CONTEXT = 40
# The number of leading characters of an essay in which a name probably identifies its author.
HEADER_LENGTH = 60
# Fields whose whole value identifies a person.
USERNAME_FIELDS = frozenset({"actor_name", "learner", "speaker", "student_name"})


class MentionAction(StrEnum):
    DELETE = "delete"
    REDACT = "redact"
    DISCARD = "discard"
    REWRITE = "rewrite"


DESCRIPTIONS = {
    MentionAction.DELETE: "Delete {} that is under this name",
    MentionAction.REDACT: "Mask the name in {}",
    MentionAction.DISCARD: "Discard an unsaved upload",
    MentionAction.REWRITE: "Take the student out of a waiting import",
}
LABELS = {
    "submission": "an essay",
    "alert": "a wellbeing alert",
    "alertevent": "a note on a wellbeing alert",
    "shorttextresponse": "a short text",
    "review": "a teacher's comment",
    "annotation": "an inline comment",
    "bankcomment": "a teacher's comment bank",
    "gradingdraft": "a teacher's unsaved comment",
    "suggestionset": "the machine's suggested comments",
    "grade": "a released grade's comment",
    "workingdraft": "a student's work in progress",
    "job": "a job's error message",
    "idempotencyrecord": "a stored API response",
    "machinescore": "a score's explanation",
}


@dataclass(frozen=True)
class Mention:
    action: MentionAction
    model: type[Model]
    pk: int
    # False if it may be about someone else. Such a mention is erased only on request.
    is_likely: bool
    course_id: int | None
    course_name: str
    excerpt: str

    @property
    def key(self) -> str:
        """A stable id that holds no personal data, such as "redact-review-12"."""
        suffix = "-uncertain" if self.action == MentionAction.REDACT and not self.is_likely else ""
        return f"{self.action}-{self.model._meta.model_name}-{self.pk}{suffix}"

    @property
    def description(self) -> str:
        meta = self.model._meta
        label = LABELS.get(meta.model_name or "", f"a record of type “{meta.verbose_name}”")
        return DESCRIPTIONS[self.action].format(label)


class MentionFinder:
    """A search for one student's mentions, which uses namesakes to rate each as likely or not."""

    def __init__(self, student: DataSubject) -> None:
        self.student = student
        self.matcher: NameMatcher = student.matcher
        self._course_ids = student.course_ids
        self._course_names = dict(Course.objects.values_list("pk", "name"))
        # Other accounts with the same full name.
        self.namesakes: list[User] = []
        # Name parts that another person also has, by course. The key None covers all accounts.
        self._shared_parts: dict[int | None, set[str]] = {None: set()}
        self._namesake_course_ids: set[int | None] = set()
        # Nameless essays that only begin with the name, and so may be someone else's.
        self._header_only_ids: set[int] = set()
        self._source_parts = self._find_source_parts()
        self._load_accounts()
        self._load_unlinked_names()

    def _load_accounts(self) -> None:
        accounts = User.objects.exclude(pk=self.student.account.pk if self.student.account else 0)
        for account in accounts.only("username", "first_name", "last_name").iterator():
            name = account.get_full_name()
            if parts := self.matcher.parts.intersection([*split_words(name), account.username]):
                enrolments = Enrolment.objects.filter(user=account)
                course_ids = [None, *enrolments.values_list("course", flat=True)]
                for course_id in course_ids:
                    self._shared_parts.setdefault(course_id, set()).update(parts)
                if self.matcher.equals_name(name):
                    self.namesakes.append(account)
                    self._namesake_course_ids.update(course_ids)

    def _load_unlinked_names(self) -> None:
        essays = Submission.with_hidden.filter(student=None).exclude(student_name="").order_by()
        for course_id, name in essays.values_list("prompt__course", "student_name").distinct():
            if not self.matcher.equals_name(name) and not self.matcher.resembles_name(name):
                parts = self.matcher.parts.intersection(split_words(name))
                self._shared_parts.setdefault(course_id, set()).update(parts)
            elif not self._is_in_scope(course_id):
                self._namesake_course_ids.add(course_id)

    def _is_in_scope(self, course_id: int | None) -> bool:
        return not self._course_ids or course_id is None or course_id in self._course_ids

    def _is_unique_in(self, course_id: int | None) -> bool:
        return self._is_in_scope(course_id) and course_id not in self._namesake_course_ids

    def find_spans(
        self, model: type[Model], field: str, text: str, course_id: int | None
    ) -> list[tuple[Span, bool]]:
        """Return each span of `text` that may name the student, and whether that is likely."""
        is_username = field in USERNAME_FIELDS or model in columns.RESULT_MODELS
        if is_username and self.student.account and text == self.student.account.username:
            return [((0, len(text)), True)]
        rated = (
            (occurrence.span, self._rate_occurrence(occurrence, model, text, course_id))
            for occurrence in self.matcher.find_occurrences(text)
        )
        return [(span, is_likely) for span, is_likely in rated if is_likely is not None]

    def _rate_occurrence(
        self, occurrence: NameOccurrence, model: type[Model], text: str, course_id: int | None
    ) -> bool | None:
        """Return True if it is likely the student, False if uncertain, and None to ignore it."""
        matched = fold_text(text[slice(*occurrence.span)])
        if occurrence.is_full:
            if matched.isdigit():
                return self._is_in_scope(course_id)
            is_identifier = matched in self.matcher.identifiers
            return is_identifier or course_id not in self._namesake_course_ids
        is_shared = matched in self._shared_parts.get(course_id, ())
        if course_id not in self._course_ids:
            if is_shared or matched in self.matcher.common_parts:
                return None
            if not self._is_in_scope(course_id) or model in (Corpus, Document):
                return False
        return not (is_shared or occurrence.is_ambiguous or matched in self._source_parts)

    def _find_source_parts(self) -> set[str]:
        """Return the name parts that occur in the courses' sources, such as a character's name."""
        documents = Document.objects.filter(corpus__source_of__course__in=self._course_ids)
        return {
            fold_text(text[slice(*occurrence.span)])
            for text in documents.values_list("text", flat=True).distinct()
            for occurrence in self.matcher.find_occurrences(text)
            if not occurrence.is_full
        }

    def find_mentions(self, created_before: datetime | None = None) -> list[Mention]:
        """Return the deletions first, then the files, then the redactions."""
        deletions = self.find_unlinked_rows()
        mentions = [*deletions, *self._find_waiting_files()]
        if created_before:
            mentions = [
                mention
                for mention in mentions
                if mention.model._base_manager.filter(
                    pk=mention.pk, created_at__lte=created_before
                ).exists()
            ]
        # A row under the name is deleted whole, or else is a namesake's and is not redacted.
        essay_ids = {m.pk for m in deletions if m.model is Submission} - self._header_only_ids
        essays = [*self.student.essays.all(), *Submission.with_hidden.filter(pk__in=essay_ids)]
        account = self.student.account
        roots: list[Model] = [*essays, *Alert.objects.filter(submission__in=essays)]
        if account:
            roots += [account, *ShortTextResponse.filter_by_accounts([account])]
        deleted = {(model, row.pk) for model, rows in collect_rows(roots).items() for row in rows}
        deleted |= {(m.model, m.pk) for m in deletions if m.model is not Submission}
        for model in columns.list_scanned_models():
            for row in columns.iterate_rows(model, created_before):
                if (model, row["pk"]) not in deleted:
                    mentions += self._find_in_row(model, row)
        return mentions

    def find_unlinked_rows(self) -> list[Mention]:
        """Return the essays, alerts and short texts that only carry the student's name."""
        return [*self._find_unlinked_essays(), *self._find_other_unlinked_rows()]

    def _find_in_row(self, model: type[Model], row: dict[str, Any]) -> Iterator[Mention]:
        pk, course_id = row.pop("pk"), row.pop("scope_course_id")
        excerpts: dict[bool, str] = {}
        for field, value in row.items():
            for text in iterate_strings(value, all_keys=model in columns.RESULT_MODELS):
                for span, is_likely in self.find_spans(model, field, text, course_id):
                    excerpts.setdefault(is_likely, _get_excerpt(text, span))
        for is_likely, excerpt in excerpts.items():
            yield self._create_mention(
                MentionAction.REDACT, model, pk, is_likely, course_id, excerpt
            )

    def _rate_writer(self, name: str, course_id: int | None) -> bool | None:
        """Rate a field that holds a writer's name, with the results of `_rate_occurrence`."""
        if self.matcher.equals_name(name):
            return self._is_unique_in(course_id)
        if self.matcher.contains_full_name(name):
            return self._is_unique_in(course_id) and len(name.split()) == 1
        return False if self._is_in_scope(course_id) and self.matcher.resembles_name(name) else None

    def _find_unlinked_essays(self) -> Iterator[Mention]:
        essays = Submission.with_hidden.filter(student=None).exclude(pk__in=self.student.essays)
        files = SourceFile.objects.filter(submission__student=None)
        file_names = dict(files.values_list("submission", "file_name"))
        rows = essays.values_list("pk", "prompt__course", "student_name", "external_id", "text")
        for pk, course_id, name, external_id, text in rows.iterator(500):
            label = name or file_names.get(pk) or external_id
            if name:
                is_likely = self._rate_writer(name, course_id)
            elif self.matcher.contains_full_name(f"{external_id}\n{label}"):
                is_likely = self._is_unique_in(course_id)
            elif self.matcher.contains_full_name(text[:HEADER_LENGTH]):
                is_likely = False
                self._header_only_ids.add(pk)
            else:
                continue
            if is_likely is not None:
                excerpt = f"{label}: {_get_excerpt(text, (0, EXCERPT_CONTEXT))}"
                yield self._create_mention(
                    MentionAction.DELETE, Submission, pk, is_likely, course_id, excerpt
                )

    def _find_other_unlinked_rows(self) -> Iterator[Mention]:
        """Yield the matching short texts, and the matching alerts whose essay has been deleted."""
        alerts = Alert.objects.filter(student=None, submission=None)
        for pk, course_id, name in alerts.values_list("pk", "course", "student_name"):
            if (is_likely := self._rate_writer(name, course_id)) is not None:
                yield self._create_mention(
                    MentionAction.DELETE, Alert, pk, is_likely, course_id, ""
                )
        username = self.student.account and self.student.account.username
        # With this username, a text is the student's own or belongs to an earlier holder of it.
        texts = ShortTextResponse.objects.exclude(
            Q(learner="", speaker="") | Q(learner=username or None)
        )
        texts = texts.filter(learner_account=None)
        rows = texts.values_list("pk", "task__course", "learner", "speaker", "text")
        for pk, course_id, learner, speaker, text in rows.iterator(500):
            if self.matcher.equals_name(name := learner or speaker):
                is_likely = self._is_unique_in(course_id) and self.matcher.contains_full_name(name)
                excerpt = f"{name}: {_get_excerpt(text, (0, EXCERPT_CONTEXT))}"
                yield self._create_mention(
                    MentionAction.DELETE,
                    ShortTextResponse,
                    pk,
                    is_likely or name == username,
                    course_id,
                    excerpt,
                )

    def _find_waiting_files(self) -> Iterator[Mention]:
        for upload in Upload.objects.all():
            account = self.student.account
            if account and upload.essays.filter(student=account).exists():
                yield self._create_mention(
                    MentionAction.DISCARD, Upload, upload.pk, True, upload.course_id, str(upload)
                )
            else:
                texts = waiting_files.iterate_upload_texts(upload)
                yield from self._find_in_file(MentionAction.DISCARD, upload, texts)
        for batch in Import.objects.exclude(file=""):
            texts = waiting_files.iterate_import_texts(batch)
            yield from self._find_in_file(MentionAction.REWRITE, batch, texts)

    def _find_in_file(
        self, action: MentionAction, row: Upload | Import, texts: Iterable[str]
    ) -> Iterator[Mention]:
        excerpts = {
            is_likely: f"{row}: {_get_excerpt(text, span)}"
            for text in texts
            for span, is_likely in self.find_spans(type(row), "", text, row.course_id)
        }
        if excerpts:
            is_likely = True in excerpts and self._is_in_scope(row.course_id)
            excerpt = excerpts[True in excerpts]
            yield self._create_mention(action, type(row), row.pk, is_likely, row.course_id, excerpt)

    def _create_mention(
        self,
        action: MentionAction,
        model: type[Model],
        pk: int,
        is_likely: bool,
        course_id: int | None,
        excerpt: str,
    ) -> Mention:
        # Only an alert's own readers may see its text.
        excerpt = "" if model.__module__ == Alert.__module__ else excerpt
        course_name = self._course_names.get(course_id or 0, "")
        return Mention(action, model, pk, is_likely, course_id, course_name, excerpt)


def _get_excerpt(text: str, span: Span) -> str:
    start, end = max(0, span[0] - EXCERPT_CONTEXT), span[1] + EXCERPT_CONTEXT
    return "…" * (start > 0) + " ".join(text[start:end].split()) + "…" * (end < len(text))
