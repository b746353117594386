"""The evidence on a trained model's accuracy, from its held-out scores and its rubric model."""

import math
from collections.abc import Mapping, Sequence

from scoring.model import Model
from scoring.psychometrics.error_model import ScoreMoments
from scoring.psychometrics.rubric_evidence import RubricEvidence, ScoreTable
from scoring.results import Result, Score
from scoring.task import Essay


def get_held_out_scores(model: Model, essays: Sequence[Essay]) -> list[Mapping[str, Score]]:
    """Return each training essay's held-out scores by trait name, without explanations."""
    by_trait = {
        trait.name: model.estimator.get_held_out_scores(index)
        for index, trait in enumerate(model.traits)
    }
    return [
        {name: scores[essay.id] for name, scores in by_trait.items() if essay.id in scores}
        for essay in essays
    ]


def build_model_evidence(
    model: Model, graded: Sequence[Essay], ungraded: Sequence[Result]
) -> RubricEvidence:
    """Return the evidence on the unflagged of `ungraded`. The traits have equal weights.

    `graded` are essays that `model` was trained on.
    """
    names = [trait.name for trait in model.traits]
    held_out = zip(get_held_out_scores(model, graded), graded, strict=True)
    return RubricEvidence(
        [trait.scale for trait in model.traits],
        [1] * len(names),
        ScoreTable.from_results(names, [(scores, essay.scores) for scores, essay in held_out]),
        ScoreTable.from_results(names, [(r.scores, {}) for r in ungraded if not r.flags]),
        earlier_moments=_get_rubric_moments(model),
    )


def _get_rubric_moments(model: Model) -> dict[int, ScoreMoments]:
    """Return the held-out agreement of the rubric model, by trait index.

    A raw score is the expected grade, scaled to the variance of the grades.
    """
    moments = {}
    for index, trait in enumerate(model.traits):
        if regression := model.rubric and model.rubric.regressions.get(trait.name):
            variance = regression.explained_variance + regression.error_variance
            covariance = math.sqrt(regression.explained_variance * variance)
            moments[index] = ScoreMoments(regression.grade_count, variance, covariance, variance)
    return moments
