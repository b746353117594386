"""Assignment of a stored essay to a student, its reassignment and its unassignment."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, TextChoices

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.source_files import SourceFile
from assessments.assignments.models.submissions import Submission, generate_external_id
from assessments.assignments.services import audit, replacement
from assessments.automated_scoring.models.matches import PlagiarismMatch
from assessments.automated_scoring.models.scores import MachineScore
from assessments.automated_scoring.services import flags, training
from assessments.courses.models import get_display_name
from assessments.courses.services import rosters
from assessments.drafts.models import KeptReason, WorkingDraft
from assessments.drafts.services import draft_history
from assessments.grading.models import Grade
from assessments.grading.services import grades, regrade_requests
from assessments.jobs.models import Job
from assessments.wellbeing.services import alert_reassignment
from scoring.errors import InputError


class OnConflict(TextChoices):
    """The action to take if the target student already has an essay."""

    REFUSE = "refuse", "Change nothing"
    REPLACE = "replace", "Count this essay, and keep the other as an earlier version"
    KEEP = "keep", "Count the other essay, and keep this one as an earlier version"
    SWAP = "swap", "Swap the writers of the two essays"


class SubmissionConflictError(InputError):
    """The target student already has the essay `existing`."""

    def __init__(self, existing: Submission) -> None:
        super().__init__(
            f"The student already has essay number {existing.pk} for this assignment. "
            "Choose whether to replace it, keep it or swap the two."
        )
        self.existing = existing


@dataclass
class AssignmentResult:
    """The side effects of `assign_submission`, as primary keys of submissions."""

    withdrawn_grades: list[int] = field(default_factory=list)
    # The former student's earlier essay, if it became current again.
    restored: int | None = None
    # The target student's essay, if there was a conflict.
    conflicting: int | None = None


class _Move(NamedTuple):
    essay: Submission
    former: User | None
    student: User | None


@transaction.atomic
def assign_submission(
    essay: Submission, student: User | None, by: User, on_conflict: str = OnConflict.REFUSE
) -> AssignmentResult:
    """Make `student` the writer of `essay`. None leaves the essay unmatched.

    An unmatched essay moves with its whole chain; any other moves alone. A released grade is
    withdrawn, unless an unmatched essay goes to a student who has no essay and no exemption.

    Raises:
        SubmissionConflictError: `student` has an essay and `on_conflict` is "refuse".
        InputError: `student` is not on the roster, or `essay` does not exist.
    """
    if on_conflict not in OnConflict.values:
        raise InputError(f"on_conflict must be one of {', '.join(OnConflict.values)}.")
    prompt = Prompt.lock_row(essay.prompt_id)
    if not prompt.submissions.filter(pk=essay.pk).exists():
        raise InputError(f"Essay number {essay.pk} has been deleted.")
    essay.refresh_from_db()
    former, result = essay.student, AssignmentResult()
    if student == former:
        if on_conflict == OnConflict.REPLACE:
            replacement.restore_submission(essay, by)
        return result
    enrolment = (
        prompt.course.get_student_enrolments().filter(user=student).first() if student else None
    )
    if student and enrolment is None:
        raise InputError(f"{get_display_name(student)} is not a student on this course's roster.")
    existing = _find_current(prompt, student)
    if existing and on_conflict == OnConflict.REFUSE:
        raise SubmissionConflictError(existing)
    swapped = existing if on_conflict == OnConflict.SWAP else None
    if swapped:
        essay.check_current()

    chain = [essay]
    if former is None:
        head = essay.get_current()
        chain = [head, *head.get_predecessors()]
    elif restored := replacement.unlink_submission(essay):
        result.restored = None if swapped else restored.pk
    # The essay of `student` that remains, and with whose chain `essay` is merged.
    remaining = replacement.unlink_submission(swapped) if swapped else existing
    is_exempt = enrolment and (enrolment.exempt_from_machine or enrolment.exempt_from_mechanics)
    if former or existing or is_exempt:
        result.withdrawn_grades = _withdraw_grades([*chain, *filter(None, [swapped])], by)

    moves = [_Move(essay, former, student), *([_Move(swapped, student, former)] if swapped else [])]
    _remove_former_identity(prompt, moves)
    if remaining and on_conflict == OnConflict.KEEP:
        _set_predecessor([remaining, *remaining.get_predecessors()][-1], chain[0])
    else:
        _set_predecessor(chain[-1], remaining)
    for member in chain:
        _set_student(prompt, member, student, by)
    if swapped:
        _set_predecessor(swapped, _find_current(prompt, former))
        _set_student(prompt, swapped, former, by)
    _reassign_regrade_requests(prompt, moves)
    training.request_training(prompt)
    essay.refresh_from_db()
    result.conflicting = existing.pk if existing else None
    return result


def _find_current(prompt: Prompt, student: User | None) -> Submission | None:
    return prompt.submissions.filter(student=student, replacement=None).last() if student else None


def _withdraw_grades(essays: Sequence[Submission], by: User) -> list[int]:
    released = Grade.objects.exclude_withdrawn().filter(submission__in=essays)
    released_ids = list(released.values_list("submission", flat=True))
    return grades.withdraw_grades(essays[0].prompt, released_ids, by)


def _set_predecessor(essay: Submission, predecessor: Submission | None) -> None:
    Submission.objects.filter(pk=essay.pk).update(replaces=predecessor)


def _remove_former_identity(prompt: Prompt, moves: Sequence[_Move]) -> None:
    """Clear a name that identifies the former student, and the Moodle and Canvas ids beside it.

    A gradebook would otherwise send the grade to the former student. In a swap, the two files
    exchange their ids.
    """
    matcher, ids_by_student = rosters.build_student_matcher(prompt.course), {}
    for essay, former, _ in moves:
        if former and matcher.match_name(essay.student_name).student == former.pk:
            Submission.objects.filter(pk=essay.pk).update(student_name="")
            file = SourceFile.objects.filter(submission=essay)
            ids_by_student[former] = file.values("moodle_id", "canvas_id").first()
            file.update(moodle_id="", canvas_id="")
    for essay, _, student in moves:
        if student and (ids := ids_by_student.get(student)):
            SourceFile.objects.filter(submission=essay).update(**ids)


def _anonymize_upload(prompt: Prompt, essay: Submission, student: User | None) -> None:
    """Replace the file name, and the id and name derived from it, if they may name another student.

    A file name that matches no student may still be a misspelling of the former student's name.
    """
    file = SourceFile.objects.filter(submission=essay).first()
    if file is None:
        return
    named_id = rosters.build_student_matcher(prompt.course).match_file(file.file_name).student
    if named_id is None:
        may_name_other = essay.student_id is not None
    else:
        may_name_other = named_id != student.pk if student else named_id == essay.student_id
    if not may_name_other:
        return
    file.file_name = generate_external_id()
    file.save(update_fields=["file_name"])
    Submission.objects.filter(pk=essay.pk).update(external_id=file.file_name, student_name="")


def _set_student(prompt: Prompt, essay: Submission, student: User | None, by: User) -> None:
    former, changes = essay.student, dict[str, object](student=student)
    _anonymize_upload(prompt, essay, student)
    if former:
        _clear_reopened_text(essay, former)
        # The plagiarism check skipped the former student's other essays.
        changes["compared"] = False
    Submission.objects.filter(pk=essay.pk).update(**changes)
    essay.refresh_from_db()
    alert_reassignment.reassign_alerts(essay, by)
    is_hand_graded = essay.student_id in prompt.get_exempt_student_ids()
    if is_hand_graded:
        MachineScore.objects.filter(submission=essay).delete()
    if former or is_hand_graded:
        jobs.request_rescoring(jobs.filter_jobs_by_subject(Job.Kind.SCORE, essay))
    if student:
        _delete_self_matches(essay, student)
    verb = "Unassigned" if student is None else "Reassigned" if former else "Assigned"
    audit.record_entry(audit.Action.GRADE, prompt, by, f"{verb} the essay", essay)


def _clear_reopened_text(essay: Submission, former: User) -> None:
    """Remove the copy of `essay` that reopening put in the editor of `former`, unless they edited
    it.
    """
    working_drafts = WorkingDraft.objects.filter(prompt=essay.prompt_id, student=former)
    working_draft = working_drafts.filter(reopened=essay).select_for_update().first()
    if (
        working_draft
        and essay.submitted_by_id != former.pk
        and working_draft.text.split() == essay.text.split()
    ):
        authored_drafts = working_draft.drafts.filter(kept_reason__in=("", KeptReason.REPLACED))
        earlier = authored_drafts.exclude(text=working_draft.text).last()
        draft_history.write_text(working_draft, earlier.text if earlier else "")
    working_drafts.filter(reopened=essay).update(reopened=None)


def _delete_self_matches(essay: Submission, student: User) -> None:
    """Delete the plagiarism matches between `essay` and other essays of `student`."""
    matches = PlagiarismMatch.objects.filter(
        Q(submission=essay, other__student=student) | Q(other=essay, submission__student=student)
    )
    essay_ids = set(matches.values_list("submission", flat=True))
    matches.delete()
    flags.sync_match_flags(essay_ids)


def _reassign_regrade_requests(prompt: Prompt, moves: Sequence[_Move]) -> None:
    """Keep each regrade request with the student who wrote it.

    A request moves to its author's current essay. Without one, its text is stored as a draft.
    """
    requests = [(row, former) for essay, former, _ in moves for row in essay.regrade_requests.all()]
    # Deleting first satisfies the `one_open_second_look` constraint while two requests are swapped.
    for essay, former, _ in moves:
        if former:
            essay.regrade_requests.all().delete()
    for request, former in requests:
        if former is None:
            continue
        current = _find_current(prompt, former)
        if current and (
            request.answered_at or not current.regrade_requests.filter(answered_at=None)
        ):
            request.submission = current
            request.save_base(raw=True, force_insert=True)
        else:
            working_draft, _ = draft_history.lock_working_draft(prompt, former)
            draft_history.add_draft(working_draft, request.reason, KeptReason.REGRADE_REQUEST)
    for move in moves:
        current = move.essay.get_current()
        for predecessor in current.get_predecessors():
            regrade_requests.move_open_request(predecessor, current)
