"""A Bayesian regression of human scores on machine scores, with a prior from earlier prompts.

Essays are selected for grading by their features, so they spread wider than their class and
their sample agreement is optimistic. Selection on the predictor does not bias a regression
(Pearson 1903), which can then be applied to the machine scores of the ungraded essays.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scoring.psychometrics.estimates import FloatArray

DRAW_COUNT = 1000
# The weak prior. The residual SD is relative to the SD of the described machine scores, and each
# strength is in pseudo-observations.
PRIOR_SLOPE = 0.85
PRIOR_RELATIVE_SD = 0.55
SLOPE_PRIOR_STRENGTH = 8.0
VARIANCE_PRIOR_STRENGTH = 5.0
BIAS_PRIOR_STRENGTH = 2.0
# Prompts differ, so n essays of earlier prompts count as n / (1 + n / this) of the present one.
MAX_EARLIER_WEIGHT = 40
# A model that has learnt from related prompts is nearer the right level, by up to this strength.
RELATED_BIAS_STRENGTH = 15.0
# The prior probability that earlier prompts are unrelated to the present one.
UNRELATED_PROBABILITY = 0.05
MIN_RAW_SD = 1e-9


class ScoreMoments(NamedTuple):
    """The sample variances and covariance of one prompt's raw machine and human scores."""

    essay_count: int
    raw_variance: float
    covariance: float
    human_variance: float


class ScorePairs(NamedTuple):
    """One prompt's graded essays, with shape (n_graded,). No machine score saw its own grade."""

    raw: FloatArray
    # `raw` rounded to scale points.
    score: FloatArray
    human: FloatArray

    def compute_moments(self) -> ScoreMoments:
        count = len(self.raw)
        if count < 2:
            return ScoreMoments(count, 0, 0, 0)
        raw, human = self.raw - self.raw.mean(), self.human - self.human.mean()
        sums = raw @ raw, raw @ human, human @ human
        return ScoreMoments(count, *(float(total) / (count - 1) for total in sums))


@dataclass(frozen=True, eq=False)
class ErrorModel:
    """Posterior draws of human = `level` + `slope` * (raw - `centre`) + N(0, `sd`^2).

    The arrays have shape (`DRAW_COUNT`,).
    """

    centre: float
    level: FloatArray
    slope: FloatArray
    sd: FloatArray


class _NormalInverseGamma(NamedTuple):
    """The conjugate distribution of (level, slope) and the residual variance."""

    mean: FloatArray
    precision: FloatArray
    degrees_of_freedom: float
    residual_sum: float

    def update(self, design: FloatArray, targets: FloatArray, count: float) -> _NormalInverseGamma:
        """Condition on `design` (n, 2) and `targets` (n,), with `count` degrees of freedom."""
        precision = self.precision + design.T @ design
        mean = np.linalg.solve(precision, self.precision @ self.mean + design.T @ targets)
        residuals, shift = targets - design @ mean, mean - self.mean
        residual_sum = self.residual_sum + residuals @ residuals + shift @ self.precision @ shift
        return _NormalInverseGamma(
            mean, precision, self.degrees_of_freedom + count, float(residual_sum)
        )

    def compute_log_normaliser(self) -> float:
        """Return the term whose change in `update` is the log marginal likelihood + a constant."""
        shape = self.degrees_of_freedom / 2
        log_determinant = float(np.linalg.slogdet(self.precision)[1])
        return math.lgamma(shape) - shape * math.log(self.residual_sum) - log_determinant / 2

    def draw_parameters(self, count: int, generator: np.random.Generator) -> FloatArray:
        """Return rows of level, slope and residual SD, with shape (3, `count`)."""
        sd = np.sqrt(self.residual_sum / generator.chisquare(self.degrees_of_freedom, count))
        factor = np.linalg.cholesky(np.linalg.inv(self.precision))
        coefficients = self.mean[:, None] + sd * (factor @ generator.standard_normal((2, count)))
        return np.vstack([coefficients, sd])


def fit_error_model(
    graded: ScorePairs, earlier: Sequence[ScoreMoments], target_raw: FloatArray, step: float
) -> ErrorModel:
    """Return the posterior given `graded`. Equal inputs give equal draws.

    `target_raw` holds the machine scores of the essays to describe: shape (n_essays,), not empty.
    `earlier` informs the slope and the residual variance. It does not move the level, which each
    prompt has for itself. The prior is a mixture of one component with that evidence and one
    without (Schmidli et al. 2014), so grades that contradict `earlier` discard it.
    """
    centre, variance = float(target_raw.mean()), float(target_raw.var()) + step**2 / 12
    weak_prior = _NormalInverseGamma(
        np.array([centre, PRIOR_SLOPE]),
        np.diag([BIAS_PRIOR_STRENGTH, SLOPE_PRIOR_STRENGTH * variance]),
        VARIANCE_PRIOR_STRENGTH,
        VARIANCE_PRIOR_STRENGTH * PRIOR_RELATIVE_SD**2 * variance,
    )
    design = np.column_stack([np.ones(len(graded.raw)), graded.raw - centre])
    priors = weak_prior, _add_earlier_evidence(weak_prior, earlier)
    unrelated, related = (prior.update(design, graded.human, len(design)) for prior in priors)
    log_odds = (
        math.log(1 / UNRELATED_PROBABILITY - 1)
        + (related.compute_log_normaliser() - priors[1].compute_log_normaliser())
        - (unrelated.compute_log_normaliser() - priors[0].compute_log_normaliser())
    )
    related_count = round(DRAW_COUNT * (1 + math.tanh(log_odds / 2)) / 2)
    generator = np.random.default_rng(0)
    draws = [
        related.draw_parameters(related_count, generator),
        unrelated.draw_parameters(DRAW_COUNT - related_count, generator),
    ]
    return ErrorModel(centre, *np.hstack(draws))


def _add_earlier_evidence(
    prior: _NormalInverseGamma, earlier: Sequence[ScoreMoments]
) -> _NormalInverseGamma:
    """Return the power prior (Ibrahim and Chen 2000) of `earlier`, each centred on its means."""
    degrees_of_freedom = np.array([max(moments.essay_count - 1, 0) for moments in earlier])
    if not (count := int(degrees_of_freedom.sum())):
        return prior
    weight = 1 / (1 + count / MAX_EARLIER_WEIGHT)
    raw_sum, product_sum, human_sum = weight * degrees_of_freedom @ np.array(earlier)[:, 1:]
    # Two observations with the same sums of squares and products stand for all of them.
    root = math.sqrt(raw_sum)
    fitted = product_sum / root if root > MIN_RAW_SD else 0
    targets = np.array([fitted, math.sqrt(max(human_sum - fitted**2, 0))])
    informed = prior.update(np.array([[0, root], [0, 0]]), targets, count * weight)
    level_precision = np.diag([RELATED_BIAS_STRENGTH * (1 - weight), 0])
    return informed._replace(precision=informed.precision + level_precision)
