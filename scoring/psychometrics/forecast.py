"""The agreement to expect between machine and human scores on the essays not yet graded."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from scoring.psychometrics.agreement import Moments
from scoring.psychometrics.error_model import (
    DRAW_COUNT,
    ErrorModel,
    ScoreMoments,
    ScorePairs,
    fit_error_model,
)
from scoring.psychometrics.estimates import Estimate, FloatArray, build_undefined_estimate
from scoring.scale import Scale

# With fewer compared essays, earlier prompts' included, a forecast would only repeat its prior.
MIN_COMPARED_ESSAYS = 5
# QWK is unstable on fewer ungraded essays than this, so the whole class is described instead.
MIN_TARGET_ESSAYS = 10
# The observed share of close scores corrects the normal model with weight n / (n + this).
HIT_CORRECTION_STRENGTH = 30
# Hit probabilities use every tenth draw, and are computed once for raw scores in the same bin.
HIT_DRAW_STRIDE = 10
RAW_BIN_COUNT = 200
MAX_STEP_DIVISOR = 8
TOLERANCE = 1e-6

_NORMAL_KNOTS = np.linspace(-6, 6, 1201)
_NORMAL_CDF = np.array([math.erfc(-knot / math.sqrt(2)) / 2 for knot in _NORMAL_KNOTS])


def get_close_margin(scale: Scale) -> float:
    """Return one step, or on a scale of 15 steps or more a tenth of its range in whole steps."""
    return scale.step * max(1, math.floor((scale.size - 1) / 10 + 0.5))


@dataclass(frozen=True)
class Forecast:
    """Posterior predictive medians with 95% intervals. The field names are JSON keys."""

    qwk: Estimate
    r: Estimate
    smd: Estimate
    # The percentage of machine scores within `margin` of the human score.
    close: Estimate
    margin: float
    # The compared essays of this prompt and of earlier ones, and the essays described.
    graded_count: int
    earlier_count: int
    ungraded_count: int


@dataclass(frozen=True, eq=False)
class ScoreEvidence:
    """What is known about the machine's accuracy on one trait of a prompt, or on a total."""

    graded: ScorePairs
    earlier: Sequence[ScoreMoments]
    # The machine scores of the ungraded essays, each of shape (n_ungraded,).
    raw: FloatArray
    score: FloatArray
    minimum: float
    maximum: float
    step: float
    margin: float

    @property
    def earlier_count(self) -> int:
        return sum(moments.essay_count for moments in self.earlier)

    @property
    def is_sufficient(self) -> bool:
        """True if there is an essay to describe, and enough compared ones for a forecast."""
        graded_count = len(self.graded.raw)
        has_essays = graded_count + len(self.raw) > 0
        return has_essays and graded_count + self.earlier_count >= MIN_COMPARED_ESSAYS

    def find_close_scores(self, pairs: ScorePairs) -> NDArray[np.bool_]:
        return np.abs(pairs.score - pairs.human) <= self.margin + TOLERANCE

    @cached_property
    def forecast(self) -> Forecast:
        count = len(self.graded.raw)
        if self.is_sufficient:
            figures = [_summarize_draws(self.draws[name], count) for name in ("qwk", "r", "smd")]
            targets = (self.raw, self.score) if len(self.raw) else self._targets
            figures.append(self.estimate_close_share(*targets))
        else:
            figures = [build_undefined_estimate(count, "Too few essays have been graded.")] * 4
        qwk, r, smd, close = figures
        return Forecast(qwk, r, smd, close, self.margin, count, self.earlier_count, len(self.raw))

    @cached_property
    def draws(self) -> dict[str, FloatArray]:
        """Draws of "qwk", "r" and "smd" on the ungraded essays. It requires `is_sufficient`.

        Each statistic depends on the unknown residuals only through their sum, their sum of
        squares and their products with the two machine scores, which are drawn directly.
        """
        model, (raw, score) = self._error_model, self._targets
        count, generator = len(raw), np.random.default_rng(1)
        known = np.column_stack([np.ones(count), raw - model.centre, score - model.centre])
        gram = known.T @ known
        eigenvalues, eigenvectors = np.linalg.eigh(gram)
        normals = generator.standard_normal((3, DRAW_COUNT))
        # Each column is known.T @ residuals.
        products = model.sd * ((eigenvectors * np.sqrt(eigenvalues.clip(0))) @ normals)
        residual_sum = model.sd**2 * (
            (normals**2).sum(axis=0) + generator.chisquare(max(count - 3, 1), DRAW_COUNT)
        )
        weights = np.stack([model.level - model.centre, model.slope, np.zeros(DRAW_COUNT)])
        human_products = gram @ weights + products
        human_square = (weights * (human_products + products)).sum(axis=0) + residual_sum

        def compute_moments(column: int) -> Moments:
            sums = (count, human_products[0], gram[0, column], human_square, gram[column, column])
            return Moments(np.stack(np.broadcast_arrays(*sums, human_products[column])))

        with np.errstate(all="ignore"):
            rounded = compute_moments(2)
            return {
                "qwk": rounded.compute_qwk(),
                "r": compute_moments(1).compute_correlation(),
                "smd": rounded.compute_smd(),
            }

    def compute_close_probabilities(self, raw: FloatArray, score: FloatArray) -> FloatArray:
        """Return each essay's probability of a human score within `margin`: shape (n_essays,)."""
        probabilities, indices = self._draw_close_probabilities(raw, score)
        return np.asarray(probabilities.mean(axis=0)[indices])

    def estimate_close_share(self, raw: FloatArray, score: FloatArray) -> Estimate:
        """Return the expected percentage of the given essays, at least one, within `margin`."""
        probabilities, indices = self._draw_close_probabilities(raw, score)
        shares = (probabilities @ np.bincount(indices) / len(raw)).clip(0, 1)
        counts = np.random.default_rng(2).binomial(len(raw), shares.repeat(HIT_DRAW_STRIDE))
        value = float(shares.mean())
        # A count of few essays is coarse, so the interval also covers the probability's own.
        limits = [
            value,
            *(np.quantile(v, q) for v in (counts / len(raw), shares) for q in (0.025, 0.975)),
        ]
        bounds = 100 * float(min(limits)), 100 * float(max(limits))
        return Estimate(100 * value, len(self.graded.raw), *bounds)

    @cached_property
    def _targets(self) -> tuple[FloatArray, FloatArray]:
        if len(self.raw) >= MIN_TARGET_ESSAYS:
            return self.raw, self.score
        return np.append(self.raw, self.graded.raw), np.append(self.score, self.graded.score)

    @cached_property
    def _error_model(self) -> ErrorModel:
        return fit_error_model(self.graded, self.earlier, self._targets[0], self.step)

    @cached_property
    def _resolution(self) -> float:
        """The spacing of the human scores, which is below `step` for means of several ratings."""
        errors = self.graded.human - self.graded.score
        for divisor in range(1, MAX_STEP_DIVISOR + 1):
            multiples = errors * divisor / self.step
            if np.sum(np.abs(multiples - multiples.round()) > 0.05) <= len(errors) / 10:
                return self.step / divisor
        return 0

    @cached_property
    def _close_correction(self) -> float:
        """The graded essays' observed share of close scores minus the modelled one, shrunk."""
        if not (count := len(self.graded.raw)):
            return 0
        probabilities, indices = self._draw_normal_probabilities(self.graded.raw, self.graded.score)
        excess = self.find_close_scores(self.graded) - probabilities.mean(axis=0)[indices]
        return float(excess.sum() / (count + HIT_CORRECTION_STRENGTH))

    def _draw_close_probabilities(
        self, raw: FloatArray, score: FloatArray
    ) -> tuple[FloatArray, NDArray[np.intp]]:
        probabilities, indices = self._draw_normal_probabilities(raw, score)
        return (probabilities + self._close_correction).clip(0, 1), indices

    def _draw_normal_probabilities(
        self, raw: FloatArray, score: FloatArray
    ) -> tuple[FloatArray, NDArray[np.intp]]:
        """Return probabilities of shape (n_draws, n_bins), and each essay's bin index.

        The human score is a normal variable rounded to `_resolution`. Its variance is the
        residual variance with Sheppard's correction.
        """
        width = (self.maximum - self.minimum) / RAW_BIN_COUNT
        bins, indices = np.unique((raw / width).round() * width + 1j * score, return_inverse=True)
        model, half_width = self._error_model, self.margin + self._resolution / 2
        level, slope, sd = (
            draws[::HIT_DRAW_STRIDE, None] for draws in (model.level, model.slope, model.sd)
        )
        mean = level + slope * (bins.real - model.centre)
        sd = np.sqrt(np.maximum(sd**2 - self._resolution**2 / 12, sd**2 / 4))
        upper = np.where(bins.imag + self.margin < self.maximum, bins.imag + half_width, np.inf)
        lower = np.where(bins.imag - self.margin > self.minimum, bins.imag - half_width, -np.inf)
        below_upper, below_lower = (
            np.interp((bound - mean) / sd, _NORMAL_KNOTS, _NORMAL_CDF) for bound in (upper, lower)
        )
        return below_upper - below_lower, indices


def _summarize_draws(draws: FloatArray, graded_count: int) -> Estimate:
    if not np.isfinite(draws).all():
        return build_undefined_estimate(graded_count, "The machine's scores do not vary.")
    value, low, high = np.quantile(draws, [0.5, 0.025, 0.975]).tolist()
    return Estimate(value, graded_count, low, high)
