"""What the scoring plan still requires of each essay before its score may be released."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet, TextChoices

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.models.submissions import Submission
from assessments.ratings.models.ratings import ResolvedScore


class Requirement(TextChoices):
    """The label is the reason that is shown for holding a grade back."""

    FIRST_READ = "first_read", "The scoring plan requires a rater to read it."
    SECOND_READ = "second_read", "It waits for another rater."
    ADJUDICATION = "adjudication", "It waits for an adjudicator."

    @classmethod
    def from_need(cls, need: str) -> Requirement:
        """Convert a non-empty `ResolvedScore.needs`."""
        return cls.ADJUDICATION if need == ResolvedScore.Need.ADJUDICATION else cls.SECOND_READ


def filter_unread(essays: QuerySet[Submission]) -> QuerySet[Submission]:
    """Keep the readable `essays` that have a scoring plan and a trait with no human score."""
    scores = ResolvedScore.objects.filter(submission=OuterRef(OuterRef("pk")), trait=OuterRef("pk"))
    unrated_traits = Trait.objects.filter(~Exists(scores), prompt=OuterRef("prompt"))
    return essays.filter(Exists(unrated_traits), code="", prompt__plan__isnull=False)


def get_requirements(
    prompt: Prompt, essay_ids: Collection[int] | QuerySet[Submission, Any]
) -> dict[int, dict[int, Requirement]]:
    """Return the unmet requirements by essay id and trait id, in three queries.

    An essay with none is absent. A plan binds whether its window is open or closed.
    `essay_ids` is a collection of primary keys, or a queryset of `values("pk")`.
    """
    unread_ids = filter_unread(prompt.submissions.filter(pk__in=essay_ids)).values_list(
        "pk", flat=True
    )
    trait_ids = list(prompt.traits.values_list("pk", flat=True))
    requirements: dict[int, dict[int, Requirement]] = defaultdict(dict)
    for essay_id in unread_ids:
        requirements[essay_id] = dict.fromkeys(trait_ids, Requirement.FIRST_READ)
    scores = ResolvedScore.objects.filter(submission__in=essay_ids)
    for essay_id, trait_id, need in scores.values_list("submission", "trait", "needs"):
        if need:
            requirements[essay_id][trait_id] = Requirement.from_need(need)
        elif essay_id in requirements:
            requirements[essay_id].pop(trait_id, None)
    return dict(requirements)
