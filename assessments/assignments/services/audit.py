"""Writing the audit log. Write each entry in the transaction that makes the change.

A summary must not contain a student's name or text.
"""

from collections.abc import Mapping

from django.contrib.auth.models import User

from assessments.assignments.models.audit import AuditEntry
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission

Action = AuditEntry.Action


def record_entry(
    action: str,
    prompt: Prompt,
    actor: User | None,
    summary: str,
    submission: Submission | None = None,
) -> None:
    """Insert one audit entry. `actor` is None for an automatic action."""
    _build_entry(action, prompt, actor, summary, submission.pk if submission else None).save()


def record_entries(
    action: str, prompt: Prompt, actor: User | None, summaries: Mapping[int, str]
) -> None:
    """Insert one audit entry per item of `summaries`, which is keyed by submission id."""
    entries = (_build_entry(action, prompt, actor, text, pk) for pk, text in summaries.items())
    AuditEntry.objects.bulk_create(entries, batch_size=1000)


def _build_entry(
    action: str, prompt: Prompt, actor: User | None, summary: str, submission_id: int | None
) -> AuditEntry:
    return AuditEntry(
        prompt=prompt,
        submission_id=submission_id,
        action=action,
        actor=actor,
        actor_name=actor.get_username() if actor else "",
        summary=summary,
    )
