"""The order in which a teacher reviews the essays."""

from collections.abc import Collection

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.models.flags import Flag
from assessments.automated_scoring.models.scores import MachineScore
from assessments.courses.models import ClassGroup
from assessments.grading.models import AcceptedEssay, Grade, RegradeRequest, Review
from assessments.grading.selectors.accepted_essays import find_accepted_ids
from assessments.grading.selectors.grading_states import get_grading_states
from assessments.grading.selectors.release_policy import ReleasePolicy, get_current_essays
from assessments.ratings.models.ratings import ResolvedScore

SAME_ESSAY = {"submission": OuterRef("pk")}


def get_review_queue(prompt: Prompt, group: ClassGroup | None = None) -> QuerySet[Submission]:
    """Return the essays for which `ReleasePolicy.needs_review` is true, in review order.

    Regrade requests come first, then flagged essays, unscored ones, and the most uncertain.
    Those that wait for a second rater come last. The policy is evaluated only for essays that
    SQL cannot decide, so that a large prompt is not loaded.
    """
    resolved = ResolvedScore.objects.filter(**SAME_ESSAY).order_by().values("submission")
    doubts = (
        MachineScore.objects.filter_current()
        .filter(doubt__isnull=False, **SAME_ESSAY)
        .order_by("-doubt")
    )
    essays = get_current_essays(prompt, group).alias(
        asked=Exists(RegradeRequest.objects.filter(answered_at=None, **SAME_ESSAY)),
        flagged=Exists(Flag.objects.filter(**SAME_ESSAY).exclude(state=Flag.State.DISMISSED)),
        awaits_rater=Exists(resolved.exclude(needs="")),
        rated_trait_count=Coalesce(
            Subquery(resolved.annotate(n=Count("pk")).values("n")), Value(0)
        ),
        doubt=Subquery(doubts.values("doubt")[:1]),
    )
    unreleased = ~Exists(Grade.objects.exclude_withdrawn().filter(**SAME_ESSAY))
    unfinished = unreleased & (
        Q(rated_trait_count__lt=prompt.traits.count()) | Q(awaits_rater=True)
    )
    ordinary_students = (
        prompt.course.get_student_enrolments().filter(exempt_from_mechanics=False).values("user")
    )
    unreviewed = (
        Q(replaces=None)
        & (Q(student=None) | Q(student__in=ordinary_students))
        & ~Exists(Review.objects.filter(**SAME_ESSAY))
        & ~Exists(AcceptedEssay.objects.filter(**SAME_ESSAY))
    )
    candidates = get_current_essays(prompt, group).filter(unreleased, ~unreviewed).order_by()
    if candidate_ids := set(candidates.values_list("pk", flat=True)):
        candidate_ids -= find_accepted_ids(prompt)
    undecided = (
        list(essays.filter(unfinished, pk__in=candidate_ids).defer("text")) if candidate_ids else []
    )
    policy = ReleasePolicy(prompt, [essay.pk for essay in undecided])
    waiting_ids = [
        grading_state.essay.pk
        for grading_state in (get_grading_states(prompt, undecided) if undecided else ())
        if policy.needs_review(grading_state)
    ]
    return essays.filter(
        Q(asked=True) | (unfinished & unreviewed) | Q(pk__in=waiting_ids)
    ).order_by("-asked", "awaits_rater", "-flagged", F("doubt").desc(nulls_first=True), "pk")


def get_next_review_essay(
    prompt: Prompt, group: ClassGroup | None, skipped: Collection[int]
) -> Submission | None:
    queue = get_review_queue(prompt, group).only("prompt")
    return queue.exclude(pk__in=skipped).first() or _get_earliest_skipped(queue, skipped)


def _get_earliest_skipped(
    essays: QuerySet[Submission], skipped: Collection[int]
) -> Submission | None:
    essays_by_id = essays.in_bulk(skipped)
    return next((essays_by_id[pk] for pk in skipped if pk in essays_by_id), None)
