"""Agreement between two sets of scores for the same essays, in RSMTool's conventions."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike

from scoring.psychometrics.estimates import (
    Estimate,
    FloatArray,
    IndexArray,
    build_undefined_estimate,
    compute_jackknife_estimate,
    estimate_percentage,
)
from scoring.scale import Scale

CONSTANT_TOLERANCE = 1e-12


@dataclass(frozen=True)
class Agreement:
    """Agreement of a second set of scores with a first, the reference. Fields are JSON keys."""

    n: int
    qwk: Estimate
    r: Estimate
    # Positive if the second set has the higher mean.
    smd: Estimate
    rmse: Estimate
    r2: Estimate
    # These three use scores rounded to scale points. `exact` and `adjacent` are percentages.
    exact: Estimate
    adjacent: Estimate
    kappa: Estimate


class Moments:
    """Means, population variances and the covariance, from sums of `compute_moment_terms`.

    `sums` has shape (6, ...), and every attribute and statistic has shape (...).
    """

    def __init__(self, sums: FloatArray) -> None:
        self.n = sums[0]
        first, second, first_square, second_square, product = sums[1:] / self.n
        self.mean_difference = second - first
        self.first_variance = _compute_variance(first, first_square)
        self.second_variance = _compute_variance(second, second_square)
        self.covariance = product - first * second
        self.mse = np.maximum(first_square + second_square - 2 * product, 0)

    def compute_qwk(self) -> FloatArray:
        """Return 2 cov / (var A + var B + (mean A - mean B)^2), or NaN if undefined.

        On scale points this equals Cohen's quadratic weighted kappa. It also accepts unrounded
        scores.
        """
        expected = self.first_variance + self.second_variance + self.mean_difference**2
        return np.clip(_divide_or_nan(2 * self.covariance, expected), -1, 1)

    def compute_correlation(self) -> FloatArray:
        """Return Pearson's r = cov / (SD A * SD B), or NaN if either set is constant."""
        sd_product = np.sqrt(self.first_variance * self.second_variance)
        return np.clip(_divide_or_nan(self.covariance, sd_product), -1, 1)

    def compute_smd(self, pooled: bool = False) -> FloatArray:
        """Return (mean B - mean A) / the sample SD of A, or / the pooled SD if `pooled`."""
        variance = self.first_variance
        if pooled:
            variance = (variance + self.second_variance) / 2
        return _divide_or_nan(self.mean_difference, np.sqrt(variance * self.n / (self.n - 1)))


def _compute_variance(mean: FloatArray, mean_square: FloatArray) -> FloatArray:
    """Return `mean_square` - `mean`^2, or 0 if the result is within rounding error."""
    variance = mean_square - mean**2
    return np.where(variance > CONSTANT_TOLERANCE * np.maximum(mean_square, 1), variance, 0)


def _divide_or_nan(numerator: FloatArray, denominator: FloatArray) -> FloatArray:
    return numerator / np.where(denominator > CONSTANT_TOLERANCE, denominator, np.nan)


def compute_moment_terms(first: FloatArray, second: FloatArray) -> FloatArray:
    """Return the terms (1, a, b, a^2, b^2, a b) of each score pair, with shape (6, n_essays).

    `first` and `second` have shape (n_essays,), and a and b are both centred on the mean of
    `first`. A pair with a NaN has all terms 0.
    """
    is_complete = ~np.isnan(first + second)
    # Centring avoids catastrophic cancellation in the sums of squares.
    origin = first[is_complete].mean() if is_complete.any() else 0
    a, b = np.where(is_complete, first - origin, 0), np.where(is_complete, second - origin, 0)
    return np.stack([is_complete, a, b, a * a, b * b, a * b])


def compute_qwk(first: ArrayLike, second: ArrayLike) -> float | None:
    """Return the quadratic weighted kappa of two (n_essays,) arrays, or None if undefined."""
    moments = _compute_moments(first, second)
    return _convert_nan_to_none(moments.compute_qwk()) if moments else None


def compute_pearson_r(first: ArrayLike, second: ArrayLike) -> float | None:
    """Return Pearson's r of two (n_essays,) arrays, or None if either is constant."""
    moments = _compute_moments(first, second)
    return _convert_nan_to_none(moments.compute_correlation()) if moments else None


def _compute_moments(first: ArrayLike, second: ArrayLike) -> Moments | None:
    terms = compute_moment_terms(np.asarray(first, dtype=float), np.asarray(second, dtype=float))
    return Moments(terms.sum(axis=1)) if terms[0].sum() > 1 else None


def _convert_nan_to_none(value: FloatArray) -> float | None:
    return None if np.isnan(value) else float(value)


def compute_point_indices(scores: FloatArray, scale: Scale) -> IndexArray:
    """Return each of `scores` as a count of steps above `scale.minimum`, rounded half up.

    The result has the shape of `scores`, and is not clipped to the scale.
    """
    return np.floor((scores - scale.minimum) / scale.step + 0.5 + 1e-9).astype(np.intp)


def compute_agreement(
    first: ArrayLike,
    second: ArrayLike,
    scale: Scale,
    *,
    peers: bool = False,
    empty_reason: str = "No essay has both scores.",
) -> Agreement:
    """Return the agreement of `second` with `first`, both of shape (n_essays,).

    Pairs with a NaN are dropped. If none remain, every statistic is undefined with `empty_reason`.
    If `peers`, neither set is the reference, and the SMD uses the pooled SD.
    """
    a, b = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    is_complete = ~np.isnan(a + b)
    a, b, n = a[is_complete], b[is_complete], int(is_complete.sum())
    if n == 0:
        return Agreement(
            0, *(build_undefined_estimate(0, empty_reason) for _ in fields(Agreement)[1:])
        )
    terms = compute_moment_terms(a, b)
    moments = Moments(terms.sum(axis=1))
    reason = _get_undefined_reason(moments, peers)
    a_points, b_points = compute_point_indices(a, scale), compute_point_indices(b, scale)
    return Agreement(
        n=n,
        qwk=compute_jackknife_estimate(
            lambda sums: Moments(sums).compute_qwk(), terms, reason, bounded=True
        ),
        r=compute_jackknife_estimate(
            lambda sums: Moments(sums).compute_correlation(), terms, reason, bounded=True
        ),
        smd=compute_jackknife_estimate(
            lambda sums: Moments(sums).compute_smd(peers), terms, reason
        ),
        rmse=Estimate(float(np.sqrt(np.mean((a - b) ** 2))), n),
        r2=_compute_r_squared(moments, n, reason),
        exact=estimate_percentage(a_points == b_points),
        adjacent=estimate_percentage(np.abs(a_points - b_points) <= 1),
        kappa=_compute_kappa(a_points, b_points),
    )


def _get_undefined_reason(moments: Moments, peers: bool) -> str:
    if moments.n < 2:
        return "There is only one essay."
    if not moments.first_variance and not moments.second_variance:
        return "Neither set of scores varies."
    if peers:
        return "One set of scores does not vary."
    return f"The {'machine' if moments.first_variance else 'human'} scores do not vary."


def _compute_r_squared(moments: Moments, n: int, reason: str) -> Estimate:
    """Return 1 - MSE / var A. For constant A, it is 1 if the MSE is 0, and otherwise 0."""
    if n < 2:
        return build_undefined_estimate(n, reason)
    if not moments.first_variance:
        value = float(moments.mse < CONSTANT_TOLERANCE)
        return Estimate(value, n, why=f"{reason} By convention, R² is then {value:g}.")
    return Estimate(float(1 - moments.mse / moments.first_variance), n)


def _compute_kappa(first: IndexArray, second: IndexArray) -> Estimate:
    """Return Cohen's unweighted kappa, (p_o - p_e) / (1 - p_e), of two (n_essays,) arrays."""
    n = len(first)
    points, codes = np.unique(np.concatenate([first, second]), return_inverse=True)
    if len(points) == 1:
        return build_undefined_estimate(n, "Every score is the same.")
    marginals = [
        np.bincount(rater_codes, minlength=len(points)) / n
        for rater_codes in (codes[:n], codes[n:])
    ]
    chance_agreement = marginals[0] @ marginals[1]
    return Estimate(
        float((np.mean(first == second) - chance_agreement) / (1 - chance_agreement)), n
    )
