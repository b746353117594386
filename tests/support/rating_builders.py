"""Builders of synthetic machine scores and ratings, for tests that need no trained model."""

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.models.scores import MachineScore
from assessments.automated_scoring.models.versions import ModelVersion
from assessments.ratings.models.ratings import Rating
from assessments.ratings.services import plans, rating_queue, ratings
from corpora.models import StoredSpace
from tests.support.factories import generate_essay_text


def make_essays(prompt, count, **fields):
    start = prompt.submissions.count()
    return Submission.objects.bulk_create(
        Submission(
            prompt=prompt, external_id=f"e{n}", text=generate_essay_text(n % 6 + 1, n), **fields
        )
        for n in range(start, start + count)
    )


def make_version(prompt, scores, *, active=True, **fields):
    """Create a model version. `scores` maps each essay to its raw score on every trait."""
    number = prompt.versions.count() + 1
    version = ModelVersion.objects.create(
        prompt=prompt,
        number=number,
        fingerprint=str(number),
        space=StoredSpace.objects.get_or_create(fingerprint="made up", k=1, term_count=1)[0],
        essay_count=len(scores),
        graded_count=len(scores),
        training_seconds=0,
    )
    if active:
        MachineScore.objects.filter(trait__prompt=prompt).update(is_current=False)
        Prompt.objects.filter(pk=prompt.pk).update(active_version=version)
        prompt.refresh_from_db()
    MachineScore.objects.bulk_create(
        MachineScore(
            submission=essay,
            trait=trait,
            version=version,
            score=trait.scale.round_to_point(raw),
            raw=raw,
            is_current=active,
            **fields,
        )
        for trait in prompt.traits.all()
        for essay, raw in scores.items()
    )
    return version


def import_reads(trait, reads):
    """Store (essay, rater name, score) triples, as an import does."""
    rows = [ratings.build_rating(essay, trait, name, mark, False) for essay, name, mark in reads]
    Rating.objects.bulk_create(rows)
    ratings.recompute_resolved_scores(trait)


def get_essay_quality(essay):
    """Return the quality, from 1 to 6, of an essay that `make_essays` created."""
    return int(essay.external_id[1:]) % 6 + 1


def open_double_reading(prompt):
    plans.save_plan(prompt, None, {"second_read_share": 100, "check_share": 0})
    plans.set_window(prompt, None, True)


def rate_next_essay(prompt, rater, score):
    lease = rating_queue.acquire_lease(prompt, rater)
    rating_queue.submit_rating(lease, dict.fromkeys(lease.get_traits(), score))
    return lease
