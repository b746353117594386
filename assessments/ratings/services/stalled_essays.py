"""Manual adjudication of an essay for which the queue has no eligible rater."""

from django.contrib.auth.models import User
from django.db import transaction

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.models.submissions import Submission
from assessments.ratings.models.ratings import Rating
from assessments.ratings.selectors.requirements import get_requirements
from assessments.ratings.services import rating_queue, ratings
from scoring.errors import InputError

ALREADY_SETTLED = "This essay no longer waits for a rater."


def get_unsettled_traits(essay: Submission) -> list[Trait]:
    trait_ids = get_requirements(essay.prompt, [essay.pk]).get(essay.pk, {})
    return list(essay.prompt.traits.filter(pk__in=trait_ids))


@transaction.atomic
def settle_essay(essay: Submission, manager: User, marks: ratings.RatingValues) -> None:
    """Record `marks`, on the raters' scale, as the adjudication of each unsettled trait."""
    Prompt.lock_row(essay.prompt_id)
    if not (traits := get_unsettled_traits(essay)):
        raise InputError(ALREADY_SETTLED)
    if set(traits) != marks.keys():
        raise InputError("The essay's ratings changed after you opened it. Reload the page.")
    ratings.rate_submission(essay, manager, marks, purpose=Rating.Purpose.ADJUDICATION)
    rating_queue.expire_leases(essay.leases.all())
