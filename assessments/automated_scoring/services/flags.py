"""Storing flags, and recording reviewers' decisions on them."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from assessments.automated_scoring.models.flags import Flag
from assessments.automated_scoring.models.matches import PlagiarismMatch
from assessments.automated_scoring.models.versions import ModelVersion
from assessments.automated_scoring.services import training
from assessments.core import signals
from assessments.core.refusals import Refusal, RefusedError
from assessments.core.validation import check_text
from assessments.courses.models import get_display_name
from scoring import results
from scoring.errors import InputError

MAX_REASON_CHARACTERS = 5000


def store_model_flags(
    version: ModelVersion, flags_by_essay: Mapping[int, Sequence[results.Flag]]
) -> None:
    """Replace the essays' open model flags with `flags_by_essay`. Decided flags are kept."""
    stored = Flag.objects.filter(submission__in=flags_by_essay).exclude(
        kind__in=PlagiarismMatch.Kind.values
    )
    existing = {(flag.submission_id, flag.kind): flag for flag in stored}
    new_flags = []
    for pk, flags in flags_by_essay.items():
        for flag in flags:
            fields = {"reason": flag.reason, "spans": flag.spans, "version": version}
            if (stored_flag := existing.pop((pk, flag.kind), None)) is None:
                new_flags.append(Flag(submission_id=pk, kind=flag.kind, **fields))
            else:
                Flag.objects.filter(pk=stored_flag.pk, state=Flag.State.OPEN).update(**fields)
    obsolete_ids = [flag.pk for flag in existing.values()]
    Flag.objects.filter(pk__in=obsolete_ids, state=Flag.State.OPEN).delete()
    Flag.objects.bulk_create(new_flags, ignore_conflicts=True)
    flagged_ids = {flag.submission_id for flag in new_flags}
    signals.submissions_flagged.send(None, submission_ids=flagged_ids)


def sync_match_flags(
    essay_ids: Collection[int], new_matches: Collection[PlagiarismMatch] = ()
) -> None:
    """Update the plagiarism flags of `essay_ids` from their stored matches.

    Each of `new_matches` reopens a decided flag.
    """
    matches = defaultdict(list)
    for match in PlagiarismMatch.objects.filter(submission__in=essay_ids):
        matches[match.submission_id, match.kind].append(match)
    stored = Flag.objects.filter(submission__in=essay_ids, kind__in=PlagiarismMatch.Kind.values)
    existing = {(flag.submission_id, flag.kind): flag for flag in stored.select_for_update()}
    reopened = {(match.submission_id, match.kind) for match in new_matches}
    flagged_ids = {key[0] for key in matches if key in reopened or key not in existing}
    for (pk, kind), essay_matches in matches.items():
        flag = existing.pop((pk, kind), None) or Flag(submission_id=pk, kind=kind)
        flag.reason = essay_matches[0].reason
        flag.spans = sorted(
            passage["span"] for match in essay_matches for passage in match.passages
        )
        if (pk, kind) in reopened:
            _set_decision(flag, Flag.State.OPEN, None, "")
        flag.save()
    obsolete_ids = [flag.pk for flag in existing.values()]
    Flag.objects.filter(pk__in=obsolete_ids, state=Flag.State.OPEN).delete()
    signals.submissions_flagged.send(None, submission_ids=flagged_ids)


@transaction.atomic
def resolve_flag(flag: Flag, user: User, confirmed: bool, reason: str) -> Flag:
    """Confirm or dismiss `flag` on behalf of `user`. Neither decision changes a score."""
    check_text("The reason", reason, MAX_REASON_CHARACTERS)
    if not reason.strip():
        raise InputError("Give a reason for the decision. It is kept with the flag.")
    try:
        flag.refresh_from_db(from_queryset=Flag.objects.select_for_update())
    except Flag.DoesNotExist:
        raise RefusedError(
            Refusal.FLAG_WITHDRAWN, "A newer model has withdrawn this flag."
        ) from None
    _set_decision(
        flag, Flag.State.CONFIRMED if confirmed else Flag.State.DISMISSED, user, reason.strip()
    )
    flag.save()
    # An essay with a confirmed flag is excluded from other prompts' training.
    training.request_pool_refresh(flag.submission.prompt)
    return flag


def _set_decision(flag: Flag, state: Flag.State, user: User | None, reason: str) -> None:
    if flag.resolved_at:
        flag.earlier_decisions.append(
            {
                "state": flag.state,
                "by": get_display_name(flag.resolved_by) if flag.resolved_by else "",
                "at": flag.resolved_at.date().isoformat(),
                "reason": flag.resolution,
            }
        )
    flag.state, flag.resolved_by, flag.resolution = state, user, reason
    flag.resolved_at = timezone.now() if user else None
