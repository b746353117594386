"""Recording of human ratings, and synchronisation of the resolved scores."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F, QuerySet

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.models.submissions import ConditionCode, Submission
from assessments.assignments.services import audit
from assessments.automated_scoring.services import training
from assessments.core import signals
from assessments.core.refusals import Refusal, RefusedError
from assessments.ratings.models.raters import RaterKey, get_rater_fields
from assessments.ratings.models.ratings import Rating, ResolvedScore
from assessments.ratings.selectors.resolution import ScoreResolver
from assessments.ratings.services.rating_policy import check_rating_allowed
from scoring.errors import InputError

RatingValue = float | str
RatingValues = Mapping[Trait, RatingValue]

CODES = tuple(code for code in ConditionCode if code != ConditionCode.NO_TEXT)
BATCH_SIZE = 500
RESOLVED_FIELDS = (
    *("value", "code", "basis", "reads", "needs"),
    *("blind_value", "blind_reads", "rated_at"),
)


@transaction.atomic
def rate_submission(
    submission: Submission,
    rater: User,
    marks: RatingValues,
    *,
    final: bool = False,
    saw_machine: bool = False,
    purpose: str = Rating.Purpose.READ,
    seconds: float | None = None,
    rater_label: str = "",
) -> list[Rating]:
    """Record a score or a `Code` for each trait. Rating again corrects the earlier rating.

    A final rating is on the reported scale and settles the score. Any other is one read, and
    must pass `check_rating_allowed`. Raises `ObjectDoesNotExist` if the essay, a trait or the
    prompt was deleted after the caller loaded it.

    A non-empty `rater_label` names a rater who has no account, as an imported column does. `rater`
    is then only the actor in the audit log.
    """
    rater_key = rater_label or rater.pk
    prompt = Prompt.lock_row(submission.prompt_id)
    marks = _reload_traits(marks)
    check_marks(prompt.pk, marks, final=final)
    submission = Submission.objects.defer("text").get(pk=submission.pk)
    submission.check_current()
    if not final:
        check_rating_allowed(prompt, submission.pk, rater_key, marks.keys(), purpose)
    earlier = list(Rating.objects.filter(submission=submission, trait__in=marks))
    ratings = [
        build_rating(submission, trait, rater_key, mark, final) for trait, mark in marks.items()
    ]
    for rating in ratings:
        rating.rater, rating.saw_machine = None if rater_label else rater, saw_machine
        rating.purpose, rating.seconds = purpose, seconds
    Rating.objects.bulk_create(ratings)
    for rating in ratings:
        trait_ratings = [old for old in earlier if old.trait_id == rating.trait_id]
        _store_trait_scores(rating.trait, {submission.pk: [*trait_ratings, rating]})
    summary = _format_audit_summary(ratings, earlier) + (rater_label and f", by {rater_label}")
    audit.record_entry(audit.Action.RATING, prompt, rater, summary, submission)
    record_gradings(prompt.pk, int(purpose != Rating.Purpose.REMARK))
    if final and any(rating.is_final and not rating.withdrawn for rating in earlier):
        propagate_correction(prompt)
    return ratings


def _reload_traits(marks: RatingValues) -> RatingValues:
    """Return `marks` keyed by the traits as they are stored now. Call it under the lock."""
    traits = Trait.objects.in_bulk([trait.pk for trait in marks])
    if len(traits) < len(marks):
        raise Trait.DoesNotExist
    return {traits[trait.pk]: mark for trait, mark in marks.items()}


def retract_ratings(prompt: Prompt, ratings: QuerySet[Rating]) -> None:
    """Withdraw `ratings` and resolve their essays without them. Call it under the lock."""
    essay_ids = set(ratings.values_list("submission", flat=True))
    ratings.update(withdrawn=True)
    for trait in prompt.traits.all():
        recompute_resolved_scores(trait, essay_ids)
    record_gradings(prompt.pk, len(essay_ids))
    propagate_correction(prompt)


def propagate_correction(prompt: Prompt) -> None:
    """Retrain `prompt` and its later terms now, since their models learnt the retracted score."""
    terms = [prompt]
    while terms:
        for term in terms:
            training.request_training(term)
            signals.agreement_inputs_changed.send(None, prompt=term)
        terms = list(Prompt.objects.filter(copied_from__in=terms).order_by("pk"))


def check_marks(prompt_id: int, marks: RatingValues, *, final: bool = False) -> None:
    if not marks:
        raise InputError("Give a score for at least one trait.")
    for trait, mark in marks.items():
        scale = trait.scale if final else trait.rater_scale
        if trait.prompt_id != prompt_id:
            raise InputError(f'"{trait.name}" is not in the rubric of this essay.')
        if isinstance(mark, str):
            if mark not in CODES:
                raise InputError(f"A code is one of {', '.join(CODES)}.")
        elif not scale.has_point(mark):
            raise RefusedError(
                Refusal.OFF_SCALE, f"{trait.name}: {mark:g} is off the scale of {scale}."
            )


def _format_audit_summary(ratings: Sequence[Rating], earlier: Sequence[Rating]) -> str:
    def get_slot(rating: Rating) -> tuple[object, ...]:
        return rating.trait_id, rating.is_final or (rating.rater_key, rating.purpose)

    before = {
        get_slot(old): f" (was {_format_rating(old)})" for old in earlier if not old.withdrawn
    }
    marks = (
        f"{new_row.trait.name} {_format_rating(new_row)}{before.get(get_slot(new_row), '')}"
        for new_row in ratings
    )
    kinds = {"routed": "Second read", "agreed": "Agreed score", "remark": "Re-mark"}
    kind = kinds.get(ratings[0].purpose, ratings[0].purpose.capitalize())
    return f"{'Final score' if ratings[0].is_final else kind}: {', '.join(marks)}"


def _format_rating(rating: Rating) -> str:
    return rating.code.replace("_", " ") or f"{rating.value:g}"


def build_rating(
    submission: Submission, trait: Trait, rater_key: RaterKey, mark: RatingValue, final: bool
) -> Rating:
    value, code = (None, mark) if isinstance(mark, str) else (mark, "")
    return Rating(
        submission=submission,
        trait=trait,
        **get_rater_fields(rater_key),
        is_final=final,
        value=value,
        code=code,
    )


def record_gradings(prompt_id: int, essay_count: int) -> None:
    """Add `essay_count` to the prompt's count of changed human scores, and retrain if due."""
    Prompt.with_hidden.filter(pk=prompt_id).update(gradings=F("gradings") + essay_count)
    training.request_training_if_due(prompt_id)
    if essay_count:
        training.request_pool_refresh(Prompt.with_hidden.get(pk=prompt_id))
    signals.agreement_inputs_changed.send(None, prompt=Prompt(pk=prompt_id))


def recompute_resolved_scores(trait: Trait, essay_pks: Iterable[int] | None = None) -> None:
    """Resolve the ratings of `essay_pks`, or of all essays, under the current scale and rule."""
    if essay_pks is None:
        essay_pks = trait.ratings.order_by().values_list("submission", flat=True).distinct()
        signals.agreement_inputs_changed.send(None, prompt=Prompt(pk=trait.prompt_id))
    pks = list(essay_pks)
    for start in range(0, len(pks), BATCH_SIZE):
        store_resolved_scores(trait.ratings.filter(submission__in=pks[start : start + BATCH_SIZE]))


def store_resolved_scores(ratings: Iterable[Rating]) -> None:
    """Resolve and save `ratings`, which must be all those of each essay and trait, oldest first."""
    groups: dict[int, dict[int, list[Rating]]] = defaultdict(lambda: defaultdict(list))
    for rating in ratings:
        groups[rating.trait_id][rating.submission_id].append(rating)
    for essays in groups.values():
        trait, pks = next(iter(essays.values()))[0].trait, list(essays)
        for start in range(0, len(pks), BATCH_SIZE):
            _store_trait_scores(trait, {pk: essays[pk] for pk in pks[start : start + BATCH_SIZE]})


def _store_trait_scores(trait: Trait, essays: Mapping[int, Sequence[Rating]]) -> None:
    rule = ScoreResolver.load(trait, essays.keys())
    resolved = {pk: rule.resolve(ratings) for pk, ratings in essays.items()}
    if unrated := [pk for pk, score in resolved.items() if score is None]:
        ResolvedScore.objects.filter(trait=trait, submission__in=unrated).delete()
    ResolvedScore.objects.bulk_create(
        filter(None, resolved.values()),
        update_conflicts=True,
        unique_fields=("submission", "trait"),
        update_fields=RESOLVED_FIELDS,
    )
