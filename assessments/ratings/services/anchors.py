"""Anchor essays, and raters' answers to practice, qualification and check essays."""

import random
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Max, QuerySet

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.models.submissions import Submission
from assessments.assignments.services import audit, submissions
from assessments.core import signals
from assessments.core.refusals import Refusal, RefusedError
from assessments.core.validation import check_text, validate_model
from assessments.ratings.models.plans import Anchor, AnchorAnswer, EssayLease, RaterStatus
from assessments.ratings.models.ratings import Rating
from assessments.ratings.selectors.admission import SUSPENDED, get_admission
from assessments.ratings.services import ratings
from scoring.errors import InputError

Use = Anchor.Use

MAX_NOTE_CHARACTERS = 10_000
# Raters see the agreed scores of anchors with these uses.
DISCLOSED_USES = (Use.EXAMPLE, Use.PRACTICE)


class AnchorInput(NamedTuple):
    essay: Submission
    use: str
    scores: Mapping[Trait, float]
    note: str


@transaction.atomic
def create_anchors(inputs: Sequence[AnchorInput], actor: User) -> None:
    """Create an anchor for each of `inputs`, all or none. An identical anchor is left as it is."""
    for essay, use, scores, note in inputs:
        Prompt.lock_row(essay.prompt_id)
        stored = (
            Anchor.objects.filter(submission=essay).values_list("use", "scores", "note").first()
        )
        if stored is None:
            save_anchor(essay, actor, use, scores, note)
        elif stored != (use, _serialize_scores(scores), note.strip()):
            raise InputError(
                f"Nothing was saved. {essay.external_id} was given agreed scores meanwhile. "
                "Leave it out here, and change it under Anchors."
            )


def _serialize_scores(scores: Mapping[Trait, float]) -> dict[str, float]:
    return {str(trait.pk): score for trait, score in scores.items()}


@transaction.atomic
def save_anchor(
    essay: Submission, actor: User, use: str, scores: Mapping[Trait, float], note: str = ""
) -> Anchor:
    """Create or update an anchor. `scores`, on the rater scale, also resolve the essay."""
    prompt = Prompt.lock_row(essay.prompt_id)
    check_text("The note", note, MAX_NOTE_CHARACTERS)
    if essay.code:
        raise RefusedError(Refusal.ANCHOR_UNREADABLE, "An anchor needs a text to read.")
    if missing := [trait.name for trait in prompt.traits.all() if trait not in scores]:
        raise InputError(f"Give the agreed score for {', '.join(missing)}.")
    anchor = Anchor.objects.filter(submission=essay).first()
    if (
        anchor
        and anchor.use in DISCLOSED_USES
        and use not in DISCLOSED_USES
        and _has_rating_started(prompt)
    ):
        raise RefusedError(
            Refusal.ANCHOR_DISCLOSED,
            "Raters may have seen this essay's scores, so it cannot test them.",
        )
    anchor = anchor or Anchor(prompt=prompt, submission=essay)
    agreed = _serialize_scores(scores)
    is_pasted = essay.origin == Submission.Origin.ANCHOR
    if is_pasted:
        ratings.check_marks(prompt.pk, scores)
        ratings.propagate_correction(prompt)
    elif agreed != anchor.scores:
        ratings.rate_submission(essay, actor, scores, purpose=Rating.Purpose.AGREED)
    anchor.use, anchor.scores, anchor.note = use, agreed, note.strip()
    validate_model(anchor)
    anchor.save()
    summary = f"Saved as an essay with agreed scores: {anchor.get_use_display().lower()}"
    if is_pasted:
        audit.record_entry(audit.Action.RULE, prompt, actor, f"{summary} ({essay.external_id})")
    else:
        audit.record_entry(audit.Action.RULE, prompt, actor, summary, essay)
    return anchor


def build_pasted_essay(prompt: Prompt, actor: User, text: str, external_id: str) -> Submission:
    """Return the unsaved submission that holds a pasted anchor's `text`."""
    return submissions.build_submission(
        prompt,
        external_id,
        text,
        origin=Submission.Origin.ANCHOR,
        submitted_by=actor,
        compared=True,
    )


@transaction.atomic
def save_pasted_anchor(
    essay: Submission, actor: User, use: str, scores: Mapping[Trait, float], note: str = ""
) -> Anchor:
    """Store `essay`, from `build_pasted_essay`, with its anchor. A repeated call updates it."""
    Prompt.lock_row(essay.prompt_id)
    same_id = Submission.with_hidden.filter(prompt=essay.prompt_id, external_id=essay.external_id)
    if (stored := same_id.first()) is None:
        essay.save()
    elif (stored.origin, stored.text) != (essay.origin, essay.text):
        raise InputError("Another essay has this id. Paste the text again.")
    return save_anchor(stored or essay, actor, use, scores, note)


def _has_rating_started(prompt: Prompt) -> bool:
    return prompt.leases.exists() or AnchorAnswer.objects.filter(anchor__prompt=prompt).exists()


@transaction.atomic
def remove_anchor(anchor: Anchor, actor: User) -> None:
    """Withdraw the agreed scores and delete raters' answers. A pasted essay is deleted too."""
    prompt = Prompt.lock_row(anchor.prompt_id)
    anchor.refresh_from_db()
    if anchor.submission.origin == Submission.Origin.ANCHOR:
        delete_pasted_essay(anchor.submission, actor)
        return
    summary = "No longer an essay with agreed scores"
    audit.record_entry(audit.Action.RULE, anchor.prompt, actor, summary, anchor.submission)
    leases = EssayLease.objects.filter(submission=anchor.submission_id, state=EssayLease.State.HELD)
    leases.filter(purpose=EssayLease.Purpose.CHECK).update(state=EssayLease.State.EXPIRED)
    anchor.delete()
    agreed = Rating.objects.filter(submission=anchor.submission_id, purpose=Rating.Purpose.AGREED)
    ratings.retract_ratings(prompt, agreed)


@transaction.atomic
def delete_pasted_essay(essay: Submission, actor: User) -> None:
    prompt = Prompt.lock_row(essay.prompt_id)
    signals.pasted_anchor_removed.send(None, submission=essay, actor=actor)
    ratings.propagate_correction(prompt)


def _save_answers(
    anchor: Anchor, rater: User, marks: ratings.RatingValues, attempt: int | None = None
) -> None:
    """Store `marks` as a new attempt, or as `attempt`, whose existing answers are kept."""
    ratings.check_marks(anchor.prompt_id, marks)
    if attempt is None:
        earlier = anchor.answers.filter(rater=rater, use=anchor.use)
        attempt = earlier.aggregate(last=Max("attempt", default=0))["last"] + 1
    answers = (
        AnchorAnswer(
            anchor=anchor,
            trait=trait,
            rater=rater,
            use=anchor.use,
            attempt=attempt,
            **{"code" if isinstance(mark, str) else "value": mark},
        )
        for trait, mark in marks.items()
    )
    AnchorAnswer.objects.bulk_create(answers, ignore_conflicts=True)


def answer_check(anchor: Anchor, rater: User, marks: ratings.RatingValues) -> None:
    if RaterStatus.get_or_default(anchor.prompt, rater.pk).suspended:
        raise InputError(SUSPENDED)
    _save_answers(anchor, rater, marks)
    signals.agreement_inputs_changed.send(None, prompt=anchor.prompt)


def answer_practice(anchor: Anchor, rater: User, marks: ratings.RatingValues) -> None:
    _save_answers(anchor, rater, marks, attempt=1)


def get_remaining_qualification_anchors(prompt: Prompt, rater_status: RaterStatus) -> list[Anchor]:
    """Return the current attempt's unanswered anchors, shuffled by rater and attempt."""
    attempt = rater_status.attempts_used + 1
    essays = list(prompt.anchors.filter(use=Use.QUALIFICATION))
    random.Random(f"{rater_status.rater_key}:{attempt}").shuffle(essays)
    answered = set(_get_attempt_answers(prompt, rater_status).values_list("anchor", flat=True))
    return [anchor for anchor in essays if anchor.pk not in answered]


def _get_attempt_answers(prompt: Prompt, rater_status: RaterStatus) -> QuerySet[AnchorAnswer]:
    return AnchorAnswer.objects.filter(
        anchor__prompt=prompt,
        anchor__use=Use.QUALIFICATION,
        use=Use.QUALIFICATION,
        rater=rater_status.rater_id,
        attempt=rater_status.attempts_used + 1,
    )


@transaction.atomic
def answer_qualification(
    anchor: Anchor, rater: User, attempt: int, marks: ratings.RatingValues
) -> None:
    """Store an answer. Ignore it if `attempt` is not the current one, as after a double click."""
    Prompt.lock_row(anchor.prompt_id)
    rater_admission = get_admission(anchor.prompt, rater)
    if (
        rater_admission.can_attempt_qualification
        and attempt == rater_admission.rater_status.attempts_used + 1
    ):
        _save_answers(anchor, rater, marks, attempt)
        finish_attempt(anchor.prompt, rater)


@transaction.atomic
def finish_attempt(prompt: Prompt, rater: User) -> None:
    """Apply the pass rule, if every qualification essay has been answered."""
    Prompt.lock_row(prompt.pk)
    rater_admission = get_admission(prompt, rater)
    rater_status, plan = rater_admission.rater_status, rater_admission.plan
    if not rater_admission.can_attempt_qualification or get_remaining_qualification_anchors(
        prompt, rater_status
    ):
        return
    gaps = [
        round(abs(answer.value - agreed) / answer.trait.rater_scale.step)
        if answer.value is not None
        else None
        for answer in _get_attempt_answers(prompt, rater_status).select_related("anchor", "trait")
        if (agreed := answer.anchor.get_agreed_score(answer.trait)) is not None
    ]
    exact, adjacent = (
        round(100 * fmean(gap is not None and gap <= max_gap for gap in gaps), 6)
        for max_gap in (0, 1)
    )
    rater_status.exact, rater_status.adjacent = exact, adjacent
    rater_status.qualified = exact >= plan.pass_exact and adjacent >= plan.pass_adjacent
    rater_status.attempts_used += 1
    rater_status.save()
    summary = (
        f"{rater.username} {'passed' if rater_status.qualified else 'failed'} the qualification "
        f"set: {exact:.0f}% exact, {adjacent:.0f}% within one step"
    )
    audit.record_entry(audit.Action.RATER, prompt, rater, summary)
