"""Fast look-ups of the essays with accepted scores, which build no `GradingState`."""

import json
import math
from collections import defaultdict
from functools import cache

from django.db.models import Q, TextField
from django.db.models.functions import Cast

from assessments.assignments.models.prompts import Prompt
from assessments.automated_scoring.models.flags import Flag
from assessments.grading.models import AcceptedEssay, Review
from assessments.grading.selectors.grading_drafts import find_drafted_ids
from assessments.ratings.models.plans import ScoringPlan
from assessments.ratings.models.ratings import ResolvedScore


def find_accepted_ids(prompt: Prompt) -> set[int]:
    """Return ids of essays whose accepted scores nothing holds back.

    It is conservative: `ReleasePolicy.get_hold` has no reason for these, and decides the rest.
    """
    if ScoringPlan.objects.filter(prompt=prompt).exists():
        return set()
    rubric = list(prompt.traits.all())
    flag_states = defaultdict(set)
    flags = Flag.objects.filter(submission__prompt=prompt).exclude(state=Flag.State.DISMISSED)
    for essay_id, kind, state in flags.order_by().values_list("submission", "kind", "state"):
        flag_states[essay_id].add((kind, state))
    rated_trait_ids: dict[int, set[int]] = defaultdict(set)
    awaiting_ids = set()
    scores = ResolvedScore.objects.filter(trait__in=rubric).order_by()
    for essay_id, trait_id, needs in scores.values_list("submission", "trait", "needs"):
        rated_trait_ids[essay_id].add(trait_id)
        if needs:
            awaiting_ids.add(essay_id)

    # Many essays have the same scores, so each distinct JSON text is parsed once.
    @cache
    def find_unaccepted_ids(accepted_json: str) -> set[int]:
        accepted = json.loads(accepted_json)
        return {t.pk for t in rubric if not t.scale.is_in_range(accepted.get(str(t.pk), math.nan))}

    rows = Review.objects.filter(submission__prompt=prompt).values_list(
        "submission", Cast("accepted", TextField()), Cast("flag_states", TextField())
    )
    latest_reviews = {essay_id: (accepted, states) for essay_id, accepted, states in rows}
    essay_ids = {
        essay_id
        for essay_id, (accepted, states) in latest_reviews.items()
        if find_unaccepted_ids(accepted) <= rated_trait_ids.get(essay_id, set())
        and (essay_id not in flag_states or flag_states[essay_id] <= json.loads(states).items())
    }
    if bulk_ids := find_bulk_accepted_ids(prompt):
        drafted_ids = find_drafted_ids(prompt)
        essay_ids |= bulk_ids.difference(latest_reviews, flag_states, rated_trait_ids, drafted_ids)
    return essay_ids - awaiting_ids


def find_bulk_accepted_ids(prompt: Prompt) -> set[int]:
    """Return the ids of the essays whose acceptance no rubric change or exemption has made void."""
    # Evaluated once, and only if there is an acceptance.
    traits = prompt.traits.all()

    @cache
    def has_every_score(scores_json: str) -> bool:
        values = AcceptedEssay(scores=json.loads(scores_json)).get_scores(list(traits)).values()
        return bool(values) and None not in values

    is_exempt = Q(exempt_from_mechanics=True) | Q(exempt_from_machine=True)
    acceptances = (
        AcceptedEssay.objects.filter_in_force()
        .filter(submission__prompt=prompt)
        .exclude(submission__student__in=prompt.course.enrolments.filter(is_exempt).values("user"))
        .values_list("submission", Cast("scores", TextField()))
    )
    return {essay_id for essay_id, text in acceptances if has_every_score(text)}
