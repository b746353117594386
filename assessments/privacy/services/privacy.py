"""Erasure of a student: a search for their data, its removal, and a verifying second search.

Rows that cascade from the account or the essays are deleted. Every other text column of every
table is searched for the name, so a new model is covered without a change here.
"""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db import transaction

from assessments.privacy.models import Erasure
from assessments.privacy.services.erasure import completion, planning
from assessments.privacy.services.erasure.log import LogEntry
from assessments.privacy.services.erasure.mentions import Mention, MentionFinder
from assessments.privacy.services.erasure.removal import Removal, apply_removal
from assessments.privacy.services.erasure.students import DataSubject
from assessments.privacy.services.student_export import export_student as export

__all__ = ["DataSubject", "ErasurePlan", "apply_plan", "create_plan", "erase_student", "export"]


@dataclass(frozen=True)
class ErasurePlan:
    finder: MentionFinder
    mentions: list[Mention]

    @property
    def default_keys(self) -> set[str]:
        return {mention.key for mention in self.mentions if mention.is_likely}

    def compute_revision(self) -> str:
        """Return a hash of the ids of the student's essays and mentions."""
        mentions = [(mention.key, mention.is_likely) for mention in self.mentions]
        essay_ids = sorted(self.finder.student.essays.values_list("pk", flat=True))
        return hashlib.sha256(repr((mentions, essay_ids)).encode()).hexdigest()


def create_plan(student: DataSubject) -> ErasurePlan:
    """Search for the student's mentions. It reads every table, so call it outside a transaction."""
    finder = MentionFinder(student)
    return ErasurePlan(finder, finder.find_mentions())


def apply_plan(plan: ErasurePlan, keys: Collection[str], actor: User | None = None) -> Erasure:
    """Erase the student's own rows, and the mentions whose `key` is in `keys`.

    The result is pending until `completion.complete_erasures` has cleared the disk.
    """
    student = plan.finder.student
    kept_keys = [mention.key for mention in plan.mentions if mention.key not in keys]
    selected = [mention for mention in plan.mentions if mention.key in keys]
    erasure = _remove_and_record(
        Removal(student.list_root_rows()), plan.finder, selected, kept_keys, actor
    )
    # Verification: a second search finds what was written during the first, or since it.
    kept_rows = {
        (mention.model, mention.pk) for mention in plan.mentions if mention.key not in keys
    }
    if missed := [
        mention
        for mention in plan.finder.find_mentions()
        if mention.is_likely and (mention.model, mention.pk) not in kept_rows
    ]:
        _remove_and_record(Removal(), plan.finder, missed, kept_keys, actor)
    return erasure


def erase_student(student: DataSubject, actor: User | None = None) -> Erasure:
    """Erase the student and every likely mention, and try once to complete the erasure."""
    plan = create_plan(student)
    erasure = apply_plan(plan, plan.default_keys, actor)
    transaction.on_commit(completion.complete_erasures, robust=True)
    erasure.refresh_from_db()
    return erasure


@transaction.atomic
def _remove_and_record(
    removal: Removal,
    finder: MentionFinder,
    mentions: list[Mention],
    kept_keys: list[str],
    actor: User | None,
) -> Erasure:
    entry = LogEntry(kept_keys=kept_keys)
    planning.add_mentions(removal, finder, mentions, entry)
    return completion.create_erasure(actor, *apply_removal(removal, entry), entry)
