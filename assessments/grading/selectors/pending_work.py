"""The essays that wait for a grade or a release, in SQL, for any number of prompts."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from assessments.assignments.models.prompts import Trait
from assessments.assignments.models.submissions import Submission
from assessments.courses.models import Enrolment, Role
from assessments.grading.models import AcceptedEssay, Grade, Review
from assessments.grading.selectors.grade_records import get_grades_of_record
from assessments.ratings.models.ratings import Rating, ResolvedScore

SAME_ESSAY = {"submission": OuterRef("pk")}


def has_enrolment(**filters: bool) -> Exists:
    """Return the condition that an essay's student is in its course, and matches `filters`."""
    student = {"user": OuterRef("student"), "course": OuterRef("prompt__course")}
    return Exists(Enrolment.objects.filter(role=Role.STUDENT, **student, **filters))


def filter_unreleased(essays: QuerySet[Submission]) -> QuerySet[Submission]:
    """Keep the current `essays` without a grade of record, except those of removed students."""
    unreleased = essays.filter(
        Q(student=None) | has_enrolment(),
        ~Exists(Grade.objects.exclude_withdrawn().filter(**SAME_ESSAY)),
        replacement=None,
    )
    # A replacement inherits the grade of the essay that it replaces.
    replacement_ids = list(unreleased.exclude(replaces=None).values_list("pk", flat=True))
    inherited = get_grades_of_record(replacement_ids) if replacement_ids else {}
    return unreleased.exclude(pk__in=inherited)


def is_decided() -> Q:
    """Return the condition that a person has given or accepted an essay's scores."""
    scores = ResolvedScore.objects.filter(submission=OuterRef(OuterRef("pk")), trait=OuterRef("pk"))
    unrated_traits = Trait.objects.filter(~Exists(scores), prompt=OuterRef("prompt"))
    has_scores = ~Exists(unrated_traits) | (
        has_enrolment(exempt_from_mechanics=True)
        & ~Exists(unrated_traits.filter(is_mechanics=False))
    )
    return Q(
        has_scores
        | Exists(Review.objects.filter(**SAME_ESSAY).exclude(accepted={}))
        | Exists(AcceptedEssay.objects.filter_in_force().filter(**SAME_ESSAY))
    ) & Q(~Exists(ResolvedScore.objects.filter(**SAME_ESSAY).exclude(needs="")))


def filter_class_work(essays: QuerySet[Submission]) -> QuerySet[Submission]:
    """Keep the `essays` whose grades a teacher is expected to release.

    An essay without a student is left out if a program sent it, if a scoring plan covers it, or if
    it was imported with ratings, because those are scored for export or for training.
    """
    has_imported_rating = Exists(Rating.objects.filter(rater=None, **SAME_ESSAY))
    is_upload = Q(prompt__plan=None) & ~Q(origin=Submission.Origin.API) & ~has_imported_rating
    return essays.filter(Q(student__isnull=False) | is_upload, anchor=None)
