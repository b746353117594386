"""Autosave of grading forms. A draft is no rating or review, so it counts for nothing."""

from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.core.validation import check_text
from assessments.grading.models import GradingDraft
from assessments.grading.services.grades import MAX_COMMENT_CHARACTERS


class DraftConflictError(Exception):
    """Another page has changed, submitted or discarded the draft. `stored` is None if deleted."""

    def __init__(self, stored: GradingDraft | None) -> None:
        super().__init__()
        self.stored = stored


@dataclass(frozen=True)
class DraftStore:
    """The draft that `user` has of the form `key` for `essay`."""

    essay: Submission
    user: User
    key: str
    # The present version of the essay's grade, if other users can change it.
    version: str = ""
    saw_machine: bool = False

    @property
    def _rows(self) -> QuerySet[GradingDraft]:
        return GradingDraft.objects.filter(submission=self.essay, user=self.user, key=self.key)

    def load(self) -> GradingDraft | None:
        return self._rows.first()

    def delete(self) -> None:
        self._rows.delete()

    @transaction.atomic
    def save(self, values: dict[str, str], *, revision: str, base_revision: str) -> None:
        """Store `values` as `revision`, if the stored draft is `base_revision` or this page's.

        `base_revision` is "" if the page has seen no draft. Raises `DraftConflictError` otherwise.
        """
        for value in values.values():
            check_text("The text", value, MAX_COMMENT_CHARACTERS)
        Prompt.lock_row(self.essay.prompt_id)
        stored = self.load()
        stored_revision = stored.revision if stored else ""
        stored_page_id, _, stored_number = stored_revision.partition("-")
        page_id, _, number = revision.partition("-")
        if stored_page_id == page_id:
            # A request that timed out may arrive after its retry.
            if int(number) <= int(stored_number):
                return
        elif stored_revision != base_revision and values != (stored.values if stored else {}):
            raise DraftConflictError(stored)
        draft = stored or GradingDraft(submission=self.essay, user=self.user, key=self.key)
        if not draft.values:
            draft.base_version, draft.saw_machine = self.version, False
        draft.values, draft.revision = values, revision
        draft.saw_machine |= self.saw_machine
        draft.save()

    @transaction.atomic
    def restore_comment(self, comment: str) -> None:
        """Keep the `comment` of an undone grade in the draft, unless that has a later one."""
        stored = self.load()
        values = {"comment": comment, **(stored.values if stored else {})}
        self.delete()
        self.save(values, revision="server-1", base_revision="")
