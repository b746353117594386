"""The fitted kernel regression as a linear term plus RBF expansions, with feature attributions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scoring.estimators.essay.standardization import Kernel
from scoring.numerics.arrays import Float32Array, Float64Array
from scoring.numerics.rbf import compute_rbf_from_products

# The (node, weight) pairs of two-point Gauss-Legendre quadrature on [0, 1].
QUADRATURE_RULE = ((0.211325, 0.5), (0.788675, 0.5))


@dataclass(frozen=True, eq=False)
class RbfExpansion:
    """The function f(x) = sum_i c_i exp(-|x A - p_i|^2 / 2), with one term per graded essay.

    A is `projection`, of shape (n_inputs, n_dimensions), and p is `points`, of shape (n_points,
    n_dimensions). c is `coefficients`. The origin x = 0 is the mean essay.
    """

    projection: Float32Array
    points: Float32Array
    # Shape (n_points,), or (n_essays, n_points) for a separate expansion per input essay.
    coefficients: Float32Array

    @cached_property
    def origin_value(self) -> Float64Array:
        return np.asarray(
            (self.coefficients * np.exp(-self._half_squared_norms)).sum(axis=-1, dtype=float)
        )

    def predict(self, features: Float32Array) -> Float64Array:
        """Return f(x) - f(0), of shape (n_essays,), for `features` (n_essays, n_inputs)."""
        return (
            self._sum_terms(self._evaluate_terms(1, *self._project_features(features)))
            - self.origin_value
        )

    def compute_contributions(self, features: Float32Array) -> Float64Array:
        """Return the integrated gradients of f from the origin (Sundararajan et al. 2017).

        Contribution j is x_j times the integral over t in [0, 1] of df/dx_j at t x. `features` and
        the result have shape (n_essays, n_inputs), and each row of the result sums to `predict`.
        """
        projected, products = self._project_features(features)
        weighted_terms, scaled_total = np.zeros_like(products), np.zeros((len(projected), 1))
        for fraction, weight in QUADRATURE_RULE:
            terms = self._evaluate_terms(fraction, projected, products)
            terms *= weight
            weighted_terms += terms
            scaled_total[:, 0] += fraction * self._sum_terms(terms)
        contributions = (
            (weighted_terms @ self._float64_points - scaled_total * projected)
            @ self.projection.T
            * features
        )
        # The quadrature error is distributed in proportion to magnitude, so that the sum is exact.
        values = self._sum_terms(self._evaluate_terms(1, projected, products)) - self.origin_value
        magnitudes = np.abs(contributions) + 1e-12
        error_ratio = (values - contributions.sum(axis=1)) / magnitudes.sum(axis=1)
        return np.asarray(contributions + magnitudes * error_ratio[:, None])

    def _project_features(self, features: Float32Array) -> tuple[Float64Array, Float32Array]:
        """Return x A, of shape (n_essays, n_dimensions), and its inner products with `points`.

        The BLAS summation order depends on the batch. In float64, the difference is below the
        float32 resolution of the products.
        """
        projected = np.asarray(features.astype(float) @ self.projection, dtype=np.float64)
        return projected, (projected @ self._float64_points.T).astype(np.float32)

    def _evaluate_terms(
        self, fraction: float, projected: Float64Array, products: Float32Array
    ) -> Float32Array:
        """Return each term of f(`fraction` * x), with shape (n_essays, n_points)."""
        norm_terms = ((projected**2).sum(axis=1, keepdims=True) * fraction**2 / 2).astype(
            np.float32
        )
        terms = compute_rbf_from_products(products * fraction, self._half_squared_norms, norm_terms)
        terms *= self.coefficients
        return terms

    @staticmethod
    def _sum_terms(terms: Float32Array) -> Float64Array:
        return np.asarray(terms.sum(axis=1), dtype=float)

    @cached_property
    def _float64_points(self) -> Float64Array:
        return self.points.astype(float)

    @cached_property
    def _half_squared_norms(self) -> Float32Array:
        return np.asarray(np.einsum("pd,pd->p", self.points, self.points) / 2)


@dataclass(frozen=True, eq=False)
class KernelPredictor:
    """The function f(x) = x . `slopes` + the sum of `expansions`."""

    slopes: Float32Array
    expansions: tuple[RbfExpansion, ...]

    @classmethod
    def from_dual_coefficients(
        cls,
        kernels: Sequence[Kernel],
        weights: Sequence[float],
        features: Float32Array,
        coefficients: Float32Array,
    ) -> KernelPredictor:
        """Return f(x) = sum_k `weights[k]` sum_i `coefficients[i]` K_k(x, `features[i]`).

        Linear kernels are collapsed to their primal form. `features` has shape (n_graded,
        n_inputs). `coefficients` has shape (n_graded,), or (n_essays, n_graded) for a separate
        predictor per input essay.
        """
        weighted_features = coefficients @ features
        slopes, expansions = np.zeros_like(weighted_features), []
        for kernel, weight in zip(kernels, weights, strict=True):
            if kernel.is_rbf:
                points = features @ kernel.projection
                expansions.append(RbfExpansion(kernel.projection, points, weight * coefficients))
            else:
                slopes += weight * (weighted_features @ kernel.projection) @ kernel.projection.T
        return cls(slopes, tuple(expansions))

    @classmethod
    def sum_predictors(
        cls, slopes: Float32Array, predictors: Sequence[KernelPredictor]
    ) -> KernelPredictor:
        """Return the sum of the linear term `slopes` and `predictors`, which share kernels."""
        expansions = tuple(
            RbfExpansion(
                same_kernel[0].projection,
                np.concatenate([expansion.points for expansion in same_kernel]),
                np.concatenate([expansion.coefficients for expansion in same_kernel]),
            )
            for same_kernel in zip(*(predictor.expansions for predictor in predictors), strict=True)
        )
        return cls(sum((predictor.slopes for predictor in predictors), slopes), expansions)

    @property
    def origin_value(self) -> float:
        """The value f(0) for the mean essay, which predictions and contributions exclude."""
        return sum(float(expansion.origin_value) for expansion in self.expansions)

    def predict(self, features: Float32Array) -> Float64Array:
        """Return f(x) - f(0), of shape (n_essays,), for `features` (n_essays, n_inputs)."""
        linear_term = (features * self.slopes).sum(axis=1, dtype=float)
        return sum((expansion.predict(features) for expansion in self.expansions), linear_term)

    def compute_contributions(self, features: Float32Array) -> Float64Array:
        """Return each input's additive contribution to `predict`, with the shape of `features`."""
        linear_terms = np.asarray(features.astype(float) * self.slopes, dtype=np.float64)
        return sum(
            (expansion.compute_contributions(features) for expansion in self.expansions),
            linear_terms,
        )
