"""Selection and ordering of the essays that a teacher grades in Calibrate."""

from collections.abc import Sequence
from itertools import takewhile

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.models.flags import Flag
from assessments.evaluation.selectors.prompt_evidence import is_spot_check_due
from assessments.grading.models import Grade, Review
from assessments.grading.selectors.accepted_essays import find_bulk_accepted_ids
from assessments.grading.selectors.grade_records import get_grades_of_record
from assessments.ratings.models.ratings import Rating, ResolvedScore
from scoring.psychometrics.acceptance import select_spot_check_essay


def _get_unreleased_essays(prompt: Prompt) -> QuerySet[Submission]:
    essays = prompt.submissions.filter(code="", replacement=None)
    # A replacement inherits the grade of the essay that it replaces.
    # This form of the query reads only indexes.
    all_ids = Submission.with_hidden.filter(prompt=prompt).values("pk")
    replacements = Submission.with_hidden.filter(replaces__in=all_ids).order_by()
    replacement_ids = list(replacements.values_list("pk", flat=True))
    inherited = get_grades_of_record(replacement_ids) if replacement_ids else {}
    essays = essays.exclude(student__in=prompt.get_exempt_student_ids()).exclude(pk__in=inherited)
    return essays.filter(
        ~Exists(Grade.objects.exclude_withdrawn().filter(submission=OuterRef("pk")))
    )


def get_ungraded_essays(prompt: Prompt) -> QuerySet[Submission]:
    """Return the essays that the model could train on and that nobody has decided on."""
    return _get_unreleased_essays(prompt).filter(
        ~Exists(ResolvedScore.objects.filter(submission=OuterRef("pk"))),
        ~Exists(Review.objects.filter(submission=OuterRef("pk"))),
        ~Q(pk__in=find_bulk_accepted_ids(prompt)),
    )


def get_next_essay(prompt: Prompt, skipped_ids: Sequence[int]) -> Submission | None:
    """Return the model's top-ranked essay, else an unranked one, else the oldest skipped one.

    During a spot check it is a random unflagged essay instead.
    """
    ranked_ids = prompt.active_version.next_to_grade if prompt.active_version else []
    ranks = {external_id: index for index, external_id in enumerate(ranked_ids)}
    ungraded = get_ungraded_essays(prompt).defer("text")
    unskipped = ungraded.exclude(pk__in=skipped_ids)
    if is_spot_check_due(prompt):
        flags = Flag.objects.filter(submission=OuterRef("pk")).exclude(state=Flag.State.DISMISSED)
        candidate_ids = unskipped.filter(~Exists(flags)).values_list("pk", flat=True)
        if essay := unskipped.filter(pk=select_spot_check_essay(candidate_ids) or 0).first():
            return essay
    skipped = ungraded.filter(pk__in=skipped_ids)
    # The top-ranked essays are nearly always ungraded, so a small batch is tried first.
    for batch in (ranked_ids[:20], ranked_ids[20:1000]):
        if ranked := unskipped.filter(external_id__in=batch):
            return min(ranked, key=lambda essay: ranks[essay.external_id])
    return unskipped.first() or min(
        skipped, key=lambda essay: skipped_ids.index(essay.pk), default=None
    )


def get_correctable_essays(prompt: Prompt, teacher: User) -> QuerySet[Submission]:
    """Return the essays whose only grade is `teacher`'s, first given blind and not released.

    They are ordered by `graded_order`, oldest first. A correction does not reorder them.
    """
    essay = OuterRef("pk")
    ratings = Rating.objects.filter(submission=essay)
    by_teacher = Q(rater=teacher, is_final=True)
    first_active = ratings.filter(by_teacher, withdrawn=False).order_by("pk").values("pk")[:1]
    reviews = Review.objects.filter(submission=essay)
    return (
        _get_unreleased_essays(prompt)
        .filter(
            Exists(ratings.filter(by_teacher, saw_machine=False)),
            ~Exists(ratings.filter(withdrawn=False).exclude(by_teacher)),
            ~Exists(reviews.exclude(reviewer=teacher, accepted={})),
        )
        .annotate(graded_order=Subquery(first_active))
        .filter(graded_order__isnull=False)
        .order_by("graded_order")
    )


def get_previous_essay(
    prompt: Prompt, teacher: User, essay: Submission | None = None
) -> Submission | None:
    """Return the essay that `teacher` graded before `essay`, or their latest if it is ungraded."""
    correctable = get_correctable_essays(prompt, teacher).defer("text")
    ratings = Rating.objects.filter(
        trait__prompt=prompt, rater=teacher, is_final=True, withdrawn=False
    )
    graded_ids = dict.fromkeys(ratings.order_by("pk").values_list("submission", flat=True))
    earlier_ids = list(takewhile(lambda essay_id: not essay or essay_id != essay.pk, graded_ids))
    # The latest are nearly always correctable, so a small batch is tried first.
    return (
        correctable.filter(pk__in=earlier_ids[-20:]).last()
        or correctable.filter(pk__in=earlier_ids[:-20]).last()
    )


def get_grade_version(essay: Submission) -> str:
    """Return a token that changes whenever `essay` is rated, reviewed or has its grade undone."""
    rating_id = essay.ratings.filter(withdrawn=False).values_list("pk", flat=True).last()
    return f"{rating_id or 0}-{essay.reviews.values_list('pk', flat=True).last() or 0}"
