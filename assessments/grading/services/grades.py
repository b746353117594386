"""Reviews, grade release and withdrawal, and regrade requests."""

from collections.abc import Collection, Mapping, Sequence
from copy import copy

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from assessments import jobs
from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.models.submissions import Submission
from assessments.assignments.services import audit
from assessments.automated_scoring.models.scores import MachineScore
from assessments.core import signals
from assessments.core.refusals import Refusal, RefusedError
from assessments.core.validation import check_text
from assessments.courses.models import ClassGroup
from assessments.grading.models import Grade, RegradeRequest, Review
from assessments.grading.selectors import grade_records
from assessments.grading.selectors.annotations import get_annotation_snapshots
from assessments.grading.selectors.grading_states import (
    GradingState,
    get_grading_state,
    get_grading_states,
)
from assessments.grading.selectors.release_policy import (
    ReleasePolicy,
    ReleaseSummary,
    build_release_summary,
)
from assessments.grading.services.grade_snapshots import (
    build_grade,
    have_same_snapshot,
)
from assessments.jobs.models import Job
from assessments.ratings.services import ratings
from scoring.errors import InputError

MAX_COMMENT_CHARACTERS = 20_000
BATCH_SIZE = 500
STALE_SELECTION_MESSAGE = (
    "Some of these essays changed again after you opened the page, so nothing was done. "
    "Check the list, and try again."
)


@transaction.atomic
def save_review(
    essay: Submission,
    reviewer: User,
    *,
    assigned: Mapping[Trait, ratings.RatingValue],
    accepted: Mapping[Trait, float],
    comment: str | None = None,
    saw_machine: bool,
    follows: int | None,
    answer: str = "",
    fingerprint: str = "",
) -> Review:
    """Store a review. Scores in `assigned` train the model, and those in `accepted` never do.

    A trait in neither mapping keeps its score, and a `comment` of None keeps the comment. If the
    essay's grade is released, a changed score is released at once where the policy allows it; a
    changed comment alone changes no number.

    Raises InputError if `follows` is not the id of the latest review, if a non-empty
    `fingerprint` is not that of the essay's current inputs, or if the essay was replaced.
    """
    check_text("The comment", comment or "", MAX_COMMENT_CHARACTERS)
    check_text("The answer", answer, MAX_COMMENT_CHARACTERS)
    prompt = Prompt.lock_row(essay.prompt_id)
    essay.check_current()
    before = get_grading_state(essay)
    if (before.review.pk if before.review else None) != follows:
        raise RefusedError(
            Refusal.STALE_SCORES,
            "This essay was reviewed after you opened it. Check it, and save again.",
        )
    if fingerprint and fingerprint != grade_records.get_fingerprints([essay.pk]).get(essay.pk):
        raise InputError(
            "This essay's ratings, flags, rubric or exemptions changed after you opened it. "
            "Check it, and save again."
        )
    if assigned:
        ratings.rate_submission(essay, reviewer, assigned, final=True, saw_machine=saw_machine)
    flag_states = before.review.flag_states if before.review else {}
    if accepted:
        ratings.check_marks(prompt.pk, accepted, final=True)
        scores = ", ".join(f"{trait.name} {value:g}" for trait, value in accepted.items())
        audit.record_entry(audit.Action.GRADE, prompt, reviewer, f"Accepted {scores}", essay)
        flag_states = {flag.kind: flag.state for flag in before.flags}
    saved = Review.objects.create(
        submission=essay,
        reviewer=reviewer,
        accepted=(before.review.accepted if before.review else {})
        | {str(trait.pk): value for trait, value in accepted.items()},
        flag_states=flag_states,
        comment=before.comment if comment is None else comment,
    )
    if answer:
        open_requests = essay.regrade_requests.filter(answered_at=None)
        open_requests.update(answer=answer, answered_by=reviewer, answered_at=timezone.now())
    if before.grade and before.is_released:
        after = get_grading_state(essay)
        has_new_score = bool(assigned) or any(
            mark.trait in accepted
            and mark.human is None
            and mark.value != before.grade.get_value(mark.trait.pk)
            for mark in after.marks
        )
        if has_new_score and not ReleasePolicy(prompt, [essay.pk]).get_hold_reasons(after):
            store_grades(prompt, [after], reviewer)
        else:
            _amend_grade(prompt, before.grade, after, reviewer)
    return saved


def _amend_grade(prompt: Prompt, grade: Grade, grading_state: GradingState, actor: User) -> None:
    """Replace `grade` by a copy with the comments of `grading_state` and the same scores."""
    amended = copy(grade)
    amended.comment, amended.reviewed = (
        grading_state.comment,
        grade.reviewed or grading_state.is_settled,
    )
    # Offsets are valid only in the text that the grade was released for.
    if (essay_id := grading_state.essay.pk) == grade.submission_id:
        amended.annotations = get_annotation_snapshots([essay_id])[essay_id]
        digests = grade_records.get_grade_inputs([essay_id])[essay_id]["annotations"]
        amended.inputs = {**grade.inputs, "annotations": digests}
    if have_same_snapshot(grade, amended):
        return
    amended.pk, amended._state.adding, amended.released_by = None, True, actor
    _withdraw_rows([grading_state.essay.pk], actor)
    amended.save()
    signals.grades_released.send(None, prompt=prompt, submission_ids=[], corrected_ids=[essay_id])
    summary = f"Updated the review of the released grade, which stays {grade.label}"
    audit.record_entry(audit.Action.GRADE, prompt, actor, summary, grading_state.essay)


@transaction.atomic
def release_grade(essay: Submission, actor: User) -> None:
    """Release the essay's present scores or code, superseding any grade of record.

    Does nothing if that grade is up to date and identical. Raises InputError if the policy holds
    the essay back, or if it was replaced.
    """
    prompt = Prompt.lock_row(essay.prompt_id)
    essay.check_current()
    grading_state = get_grading_state(essay)
    annotations = get_annotation_snapshots([essay.pk])[essay.pk]
    if (
        grading_state.grade
        and grading_state.grade.submission_id == essay.pk
        and not grading_state.outdated_reasons
        and grading_state.pending_label
        and have_same_snapshot(grading_state.grade, build_grade(grading_state, annotations))
    ):
        return
    if reasons := ReleasePolicy(prompt, [essay.pk]).get_hold_reasons(grading_state):
        raise RefusedError(
            Refusal.GRADE_HELD,
            f"The grade of {grading_state.name} is held back. {' '.join(reasons)}",
        )
    store_grades(prompt, [grading_state], actor)


@transaction.atomic
def release_ready_grades(prompt: Prompt, group: ClassGroup | None, actor: User) -> ReleaseSummary:
    """Release every unreleased grade without a hold, and return the summary from before."""
    summary = build_release_summary(Prompt.lock_row(prompt.pk), group)
    # A release during rescoring would omit essays whose hold is only temporary.
    if summary.is_updating:
        raise RefusedError(
            Refusal.SCORES_UPDATING,
            "The machine is updating its scores. Try again when it has finished.",
        )
    store_grades(prompt, summary.ready, actor)
    return summary


@transaction.atomic
def check_fingerprints(prompt: Prompt, expected: Mapping[int, str]) -> None:
    """Raise InputError unless each essay id in `expected` still has that fingerprint.

    Call it in the transaction that acts on the essays, which then holds the lock of `prompt`.
    """
    Prompt.lock_row(prompt.pk)
    essay_ids = prompt.submissions.filter(pk__in=expected).values("pk")
    if grade_records.get_fingerprints(essay_ids) != expected:
        raise InputError(STALE_SELECTION_MESSAGE)


@transaction.atomic
def rerelease_grades(
    prompt: Prompt, essay_ids: Collection[int] | None, actor: User
) -> ReleaseSummary:
    """Release the current scores of the out-of-date grades among `essay_ids`; None means all.

    Returns a summary of those that were `released`, and those that the policy `held`.
    """
    prompt = Prompt.lock_row(prompt.pk)
    outdated, result = _get_outdated_states(prompt, essay_ids), ReleaseSummary([])
    policy = ReleasePolicy(prompt, [grading_state.essay.pk for grading_state in outdated])
    for grading_state in outdated:
        if reasons := policy.get_hold_reasons(grading_state):
            result.held.append((grading_state, reasons))
        else:
            result.released.append(grading_state)
    store_grades(prompt, result.released, actor)
    return result


@transaction.atomic
def keep_grades(prompt: Prompt, essay_ids: Collection[int] | None, actor: User) -> list[int]:
    """Confirm the out-of-date grades among `essay_ids` as released; None means all.

    They are out of date again after the next change. Returns the ids of their essays.
    """
    Prompt.lock_row(prompt.pk)
    outdated = _get_outdated_states(prompt, essay_ids)
    inputs = grade_records.get_grade_inputs([grading_state.essay.pk for grading_state in outdated])
    kept_grades, summaries = [], {}
    for grading_state in outdated:
        grade = grading_state.grade
        assert grade is not None
        grade.inputs = inputs[grading_state.essay.pk]
        kept_grades.append(grade)
        summaries[grading_state.essay.pk] = (
            f"Kept {grade.label}. {' '.join(grading_state.outdated_reasons)}"
        )
    Grade.objects.bulk_update(kept_grades, ["inputs"], batch_size=BATCH_SIZE)
    audit.record_entries(audit.Action.GRADE, prompt, actor, summaries)
    return list(summaries)


def _get_outdated_states(prompt: Prompt, essay_ids: Collection[int] | None) -> list[GradingState]:
    essays = prompt.submissions.filter(replacement=None).select_related("student").defer("text")
    essays = essays if essay_ids is None else essays.filter(pk__in=essay_ids)
    return [
        grading_state
        for grading_state in get_grading_states(prompt, essays)
        if grading_state.outdated_reasons
    ]


def store_grades(prompt: Prompt, ready: Sequence[GradingState], actor: User) -> None:
    """Release `ready`. The caller holds the lock of `prompt`, and has applied the policy."""
    for start in range(0, len(ready), BATCH_SIZE):
        batch = ready[start : start + BATCH_SIZE]
        inputs = grade_records.get_grade_inputs([grading_state.essay.pk for grading_state in batch])
        annotations = get_annotation_snapshots(inputs.keys())
        grades, summaries = [], {}
        for grading_state in batch:
            grade = build_grade(grading_state, annotations[grading_state.essay.pk])
            grade.released_by, grade.inputs = actor, inputs[grading_state.essay.pk]
            grades.append(grade)
            previous = f" (was {grading_state.grade.label})" if grading_state.grade else ""
            summaries[grading_state.essay.pk] = f"Released {grade.label}{previous}"
        corrected_ids = {grading_state.essay.pk for grading_state in batch if grading_state.grade}
        _withdraw_rows(corrected_ids, actor)
        Grade.objects.bulk_create(grades)
        signals.grades_released.send(
            None,
            prompt=prompt,
            submission_ids=summaries.keys() - corrected_ids,
            corrected_ids=corrected_ids,
        )
        audit.record_entries(audit.Action.GRADE, prompt, actor, summaries)


def _withdraw_rows(essay_ids: Collection[int], actor: User | None) -> None:
    """Withdraw every grade in the replacement chains, so that no earlier one takes effect."""
    chain_ids = {*essay_ids, *grade_records.get_replacement_chains(essay_ids)}
    grades = Grade.objects.exclude_withdrawn().filter(submission__in=chain_ids)
    grades.update(withdrawn_at=timezone.now(), withdrawn_by=actor)


def withdraw_grade(essay: Submission, actor: User | None) -> None:
    """Withdraw the grade of record of `essay`, without deleting its row."""
    withdraw_grades(essay.prompt, [essay.pk], actor)


@transaction.atomic
def withdraw_grades(prompt: Prompt, essay_ids: Collection[int], actor: User | None) -> list[int]:
    """Withdraw the grades of record of `essay_ids`, and return the ids of those that had one."""
    prompt = Prompt.lock_row(prompt.pk)
    valid_ids = list(prompt.submissions.filter(pk__in=essay_ids).values_list("pk", flat=True))
    grades = grade_records.get_grades_of_record(valid_ids)
    withdrawn_ids = [essay_id for essay_id in valid_ids if essay_id in grades]
    _withdraw_rows(withdrawn_ids, actor)
    signals.grades_withdrawn.send(None, prompt=prompt, submission_ids=withdrawn_ids)
    summaries = dict.fromkeys(withdrawn_ids, "Took the released grade back")
    audit.record_entries(audit.Action.GRADE, prompt, actor, summaries)
    # They were left out of each rescoring while they were released.
    active_scores = MachineScore.objects.filter_current().filter(
        submission=OuterRef("submission"), version=prompt.active_version_id or 0
    )
    score_jobs = prompt.jobs.filter(kind=Job.Kind.SCORE, submission__in=withdrawn_ids)
    if (stale_jobs := score_jobs.filter(~Exists(active_scores))).exists():
        jobs.request_rescoring(stale_jobs)
    return withdrawn_ids


@transaction.atomic
def request_regrade(essay: Submission, reason: str) -> RegradeRequest:
    """Store a regrade request on the student's current essay, even if `essay` was replaced."""
    check_text("Your message", reason, MAX_COMMENT_CHARACTERS)
    Prompt.lock_row(essay.prompt_id)
    if not reason.strip():
        raise InputError("Say what you would like your teacher to look at.")
    if grade_records.get_grade_of_record(essay) is None:
        raise InputError("There is no grade to look at yet.")
    current = essay.get_current()
    if current.regrade_requests.filter(answered_at=None).exists():
        raise InputError("You have already asked. Your teacher's answer will appear here.")
    return RegradeRequest.objects.create(submission=current, reason=reason.strip())
