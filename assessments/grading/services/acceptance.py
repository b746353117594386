"""Accepting machine scores unread, and undoing that."""

from collections.abc import Collection, Mapping

from django.contrib.auth.models import User
from django.db import transaction

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.services import audit
from assessments.core.refusals import Refusal, RefusedError
from assessments.grading.models import AcceptedEssay
from assessments.grading.selectors import acceptance
from assessments.grading.selectors.grading_states import get_grading_states
from assessments.grading.selectors.release_policy import build_release_summary
from assessments.grading.services import grades
from scoring.errors import InputError


@transaction.atomic
def accept_essays(prompt: Prompt, fingerprints: Mapping[int, str], actor: User) -> list[int]:
    """Accept the machine scores of the essays in `fingerprints`, and return their ids.

    `fingerprints` maps essay ids to the `compute_score_fingerprint` that `actor` was shown. The
    scores become ready to release, and never train a model. Raises InputError, and accepts nothing,
    unless the present offer includes every essay with that fingerprint.
    """
    if not fingerprints:
        raise InputError("Select at least one essay.")
    prompt = Prompt.lock_row(prompt.pk)
    offer = acceptance.build_offer(build_release_summary(prompt))
    if offer.status.state != "offered":
        raise RefusedError(
            Refusal.ACCEPTANCE_NOT_OFFERED,
            " ".join(["Nothing was accepted.", *offer.status.reasons]),
        )
    states = [state for state in offer.acceptable if state.essay.pk in fingerprints]
    present = {state.essay.pk: acceptance.compute_score_fingerprint(state) for state in states}
    if present != fingerprints:
        raise RefusedError(
            Refusal.STALE_SCORES,
            "Some of these essays or their scores changed after you opened the list, so nothing "
            "was accepted. Check the list, and try again.",
        )
    # An essay can still have a row that a change of its rubric or exemptions has made void.
    AcceptedEssay.objects.filter(submission__in=present).delete()
    AcceptedEssay.objects.bulk_create(
        (
            AcceptedEssay.from_scores(state.essay, {m.trait: m.value for m in state.marks}, actor)
            for state in states
        ),
        batch_size=grades.BATCH_SIZE,
    )
    summary = (
        f"Accepted {len(states):,} of the scores of {prompt.active_version} unread. "
        f"{offer.forecast_text}"
    )
    audit.record_entry(audit.Action.GRADE, prompt, actor, summary)
    summaries = {state.essay.pk: f"Accepted {state.pending_label} unread" for state in states}
    audit.record_entries(audit.Action.GRADE, prompt, actor, summaries)
    return list(present)


@transaction.atomic
def undo_acceptance(prompt: Prompt, essay_ids: Collection[int] | None, actor: User) -> list[int]:
    """Undo the acceptance of `essay_ids`, where None means all, and return those that had one.

    A released grade that nobody has read since is withdrawn with it.
    """
    prompt = Prompt.lock_row(prompt.pk)
    rows = AcceptedEssay.objects.filter(submission__prompt=prompt, submission__replacement=None)
    if essay_ids is not None:
        rows = rows.filter(submission__in=essay_ids)
    essays = prompt.submissions.filter(pk__in=rows.values("submission")).defer("text")
    unread = [state for state in get_grading_states(prompt, essays) if not state.is_settled]
    undone_ids = [state.essay.pk for state in unread]
    grades.withdraw_grades(prompt, [state.essay.pk for state in unread if state.is_released], actor)
    AcceptedEssay.objects.filter(submission__in=undone_ids).delete()
    summaries = dict.fromkeys(undone_ids, "Undid the acceptance of the machine's score")
    audit.record_entries(audit.Action.GRADE, prompt, actor, summaries)
    return undone_ids
