"""The demo's scoring session, whose simulated raters add bias and noise to the demo's scores."""

import random
from collections.abc import Iterator, Mapping
from datetime import timedelta

from django.utils import timezone

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.models.submissions import Submission
from assessments.assignments.services import prompts, submissions
from assessments.evaluation.models.subgroups import Membership
from assessments.ratings.models.plans import Anchor, AnchorAnswer, RaterStatus
from assessments.ratings.models.ratings import Rating, ResolvedScore
from assessments.ratings.services import plans, ratings
from corpora.models import Document

TITLE = "Scoring session with simulated raters"
TRAIT_COUNT = 2
# By rater name: the mean offset in points, and the mean seconds per essay.
RATERS = {
    "Simulated Ada": (0.0, 150),
    "Simulated Ben": (-0.6, 190),
    "Simulated Cleo": (0.15, 120),
    "Simulated Dev": (0.0, 160),
}
DRIFTING_RATER, DRIFT_START_INDEX, DRIFT_POINTS = "Simulated Dev", 32, 1.3
NOISE_SD = 0.35
UNRATED_ESSAY_COUNT = 4
ANCHOR_USES = (
    *(Anchor.Use.EXAMPLE, Anchor.Use.PRACTICE, Anchor.Use.CHECK, Anchor.Use.QUALIFICATION) * 3,
)

TrueScores = Mapping[tuple[str, str], float]


def create_scoring_session(original: Prompt) -> None:
    """Copy the prompt `original` with its essays, and add an open window, ratings and anchors."""
    rng = random.Random(0)
    prompt = Prompt(course=original.course, title=TITLE, text=original.text)
    traits = [
        Trait(name=row.name, description=row.description, minimum=row.minimum, maximum=row.maximum)
        for row in original.traits.all()[:TRAIT_COUNT]
    ]
    prompts.save_prompt(prompt, traits)
    for source in Document.objects.filter(corpus__source_of=original):
        prompts.add_source(prompt, source.title, source.text)
    resolved = ResolvedScore.objects.filter(trait__prompt=original, value__isnull=False)
    true_scores = {
        (essay, trait): value or 0
        for essay, trait, value in resolved.values_list(
            "submission__external_id", "trait__name", "value"
        )
    }
    essays = [
        submissions.build_submission(
            prompt, row.external_id, row.text, student_name=row.student_name
        )
        for row in original.submissions.filter(code="")
    ]
    submissions.create_submissions(prompt, essays)
    plans.save_plan(prompt, None, {"second_read_share": 100, "allowed_gap": 2})
    plans.set_window(prompt, None, True)
    rated_essays = [essay for essay in essays if (essay.external_id, traits[0].name) in true_scores]
    rng.shuffle(rated_essays)
    rated_essays = rated_essays[: len(essays) - UNRATED_ESSAY_COUNT]

    simulated_ratings = list(_simulate_ratings(rated_essays, traits, true_scores, rng))
    timestamps = [rating.created_at for rating in simulated_ratings]
    Rating.objects.bulk_create(simulated_ratings)
    for rating, timestamp in zip(simulated_ratings, timestamps, strict=True):
        rating.created_at = timestamp
    Rating.objects.bulk_update(simulated_ratings, ["created_at"])
    _create_anchors(rated_essays, traits, true_scores, rng)
    for trait in traits:
        ratings.recompute_resolved_scores(trait)
    RaterStatus.objects.bulk_create(
        RaterStatus(prompt=prompt, rater_name=name, qualified=True) for name in RATERS
    )
    Membership.objects.bulk_create(
        Membership(
            submission=essay, category="Invented campus", group=("North", "South")[index % 2]
        )
        for index, essay in enumerate(essays)
    )
    ratings.record_gradings(prompt.pk, len(rated_essays))


def _simulate_ratings(
    essays: list[Submission], traits: list[Trait], true_scores: TrueScores, rng: random.Random
) -> Iterator[Rating]:
    start = timezone.now() - timedelta(hours=2 * len(essays))
    for index, essay in enumerate(essays):
        for name in rng.sample(list(RATERS), len(RATERS)):
            offset, seconds = RATERS[name]
            offset += DRIFT_POINTS * (name == DRIFTING_RATER and index >= DRIFT_START_INDEX)
            for trait in traits:
                perceived_score = true_scores[essay.external_id, trait.name] + rng.gauss(
                    offset, NOISE_SD
                )
                rating = ratings.build_rating(
                    essay, trait, name, trait.scale.round_to_point(perceived_score), False
                )
                rating.seconds = seconds * rng.uniform(0.7, 1.4)
                rating.created_at = start + timedelta(hours=2 * index)
                yield rating


def _create_anchors(
    essays: list[Submission], traits: list[Trait], true_scores: TrueScores, rng: random.Random
) -> None:
    """Create anchors at even steps of the score ranking, so that each use covers several scores."""
    ranked = sorted(essays, key=lambda essay: true_scores[essay.external_id, traits[0].name])
    for use, essay in zip(ANCHOR_USES, ranked[:: len(ranked) // len(ANCHOR_USES)], strict=False):
        agreed_scores = {
            trait: trait.scale.round_to_point(true_scores[essay.external_id, trait.name])
            for trait in traits
        }
        level = f"{agreed_scores[traits[0]]:g}:"
        lines = (line for line in traits[0].description.splitlines() if line.startswith(level))
        anchor = Anchor.objects.create(
            prompt=essay.prompt,
            submission=essay,
            use=use,
            scores={str(trait.pk): score for trait, score in agreed_scores.items()},
            note=f"The rubric's {next(lines, level)}",
        )
        for trait, score in agreed_scores.items():
            rating = ratings.build_rating(essay, trait, "Simulated panel", score, False)
            rating.purpose = Rating.Purpose.AGREED
            rating.save()
            AnchorAnswer.objects.bulk_create(
                AnchorAnswer(
                    anchor=anchor,
                    trait=trait,
                    rater_name=name,
                    use=use,
                    value=trait.scale.round_to_point(score + rng.gauss(offset, NOISE_SD)),
                )
                for name, (offset, _) in RATERS.items()
                if use == Anchor.Use.CHECK
            )
