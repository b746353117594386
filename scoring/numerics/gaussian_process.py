"""Gaussian-process regression on a weighted sum of kernels (Rasmussen and Williams 2006, ch. 5)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from scoring.numerics.arrays import Float32Array, Float64Array

# Grades are standardised, so every variance here is a fraction of the grade variance.
PRIOR_NOISE_VARIANCE = 0.25
MIN_NOISE_VARIANCE = 0.01
# The constant kernel. It is large enough that the grades alone determine the intercept.
INTERCEPT_VARIANCE = 2.0
OPTIMIZATION_STEP_COUNT = 5
# The strength of each prior, in pseudo-observations.
WEIGHT_PRIOR_STRENGTH = 2.0
NOISE_PRIOR_STRENGTH = 10.0


@dataclass(frozen=True, eq=False)
class GaussianProcess:
    """A Gaussian process, stored as the precision P = (K + noise I)^-1 of its training targets.

    `precision` has shape (n_samples, n_samples).
    """

    precision: Float64Array

    @classmethod
    def from_kernels(
        cls,
        kernels: Sequence[Float32Array],
        weights: Float64Array,
        noise: float | Float64Array,
        intercept_variance: float = INTERCEPT_VARIANCE,
    ) -> GaussianProcess:
        """Return the process whose covariance K is that of `compute_covariance`.

        `noise` is the noise variance: a scalar, or of shape (n_samples,).
        """
        covariance = compute_covariance(kernels, weights, intercept_variance)
        return cls(invert_with_noise(covariance.astype(float), noise))

    def compute_held_out_errors(self, targets: Float64Array) -> Float64Array:
        """Return each target minus its leave-one-out prediction: (P y)_i / P_ii.

        `targets` (y) and the result have shape (n_samples,) or (n_samples, n_targets). See
        Rasmussen and Williams (2006), section 5.4.2.
        """
        return np.asarray(((self.precision @ targets).T / self.precision.diagonal()).T)

    def compute_held_out_coefficients(self, targets: Float64Array) -> Float32Array:
        """Return the dual coefficients of every leave-one-out fit, of shape (n_samples, n_samples).

        Row i is P y - e_i P[i], the fit without sample i, where e_i is that sample's leave-one-out
        error. `targets` (y) has shape (n_samples,).
        """
        errors = self.compute_held_out_errors(targets)
        return (self.precision @ targets - errors[:, None] * self.precision).astype(np.float32)


def compute_covariance(
    kernels: Sequence[Float32Array],
    weights: Float64Array,
    intercept_variance: float = INTERCEPT_VARIANCE,
) -> Float32Array:
    """Return `intercept_variance` + the sum of `weights[k]` * `kernels[k]`.

    Each kernel and the result have shape (n_samples, n_samples), and `weights` has shape
    (n_kernels,).
    """
    total = np.full_like(kernels[0], intercept_variance)
    for kernel, weight in zip(kernels, weights.tolist(), strict=True):
        total += weight * kernel
    return total


def compute_group_kernel(keys: NDArray[np.str_]) -> Float32Array:
    """Return 1 where two of `keys` (n_samples,) are equal and not empty, and otherwise 0."""
    codes = np.unique(keys, return_inverse=True)[1]
    return np.asarray((codes[:, None] == codes) & (keys != ""), dtype=np.float32)


def optimize_kernel_weights(
    kernels: Sequence[Float32Array],
    prior_weights: Float64Array,
    targets: Float64Array,
    prior_noise: float = PRIOR_NOISE_VARIANCE,
    intercept_variance: float = INTERCEPT_VARIANCE,
) -> tuple[Float64Array, float]:
    """Return the kernel weights and the noise variance, by MacKay's fixed-point iteration.

    The iteration maximises the marginal likelihood, with shrinkage towards `prior_weights`, which
    dominate if there are few samples. With precision P, a = P y and prior strength s:

        w_k <- (w_k^2 a' K_k a + s prior_k) / (w_k tr(P K_k) + s)

    The noise variance has the same update with K = I. Each kernel has shape (n_samples, n_samples),
    and `prior_weights` (n_kernels,). `targets` (y) has shape (n_samples,), or (n_samples,
    n_targets) with column variances that sum to 1.
    """
    weights, noise = prior_weights, prior_noise
    for _ in range(OPTIMIZATION_STEP_COUNT):
        precision = invert_with_noise(
            compute_covariance(kernels, weights, intercept_variance), noise
        )
        coefficients = precision @ targets.astype(np.float32)
        data_fit = np.array(
            [np.vdot(coefficients, kernel @ coefficients) for kernel in kernels], dtype=float
        )
        traces = np.array([np.vdot(precision, kernel) for kernel in kernels], dtype=float)
        weights = (weights**2 * np.maximum(data_fit, 0) + WEIGHT_PRIOR_STRENGTH * prior_weights) / (
            weights * np.maximum(traces, 0) + WEIGHT_PRIOR_STRENGTH
        )
        residual_sum = (
            noise**2 * float(np.vdot(coefficients, coefficients))
            + NOISE_PRIOR_STRENGTH * prior_noise
        )
        noise = max(
            residual_sum / (noise * float(precision.trace()) + NOISE_PRIOR_STRENGTH),
            MIN_NOISE_VARIANCE,
        )
    return weights, noise


def invert_with_noise(matrix: NDArray[np.floating], noise: float | Float64Array) -> NDArray:
    """Return (`matrix` + diag(`noise`))^-1, overwriting `matrix`.

    `matrix` is symmetric, of shape (n, n), and the sum must be positive definite. `noise` is a
    scalar, or of shape (n,).
    """
    from scipy.linalg import inv

    matrix[np.diag_indices_from(matrix)] += noise
    return np.ascontiguousarray(
        inv(matrix.T, overwrite_a=True, check_finite=False, assume_a="pos").T
    )


def limit_blas_threads() -> threadpool_limits:
    """Return a context manager that limits BLAS to one thread.

    The summation order depends on the thread count, and training must be reproducible on every
    machine.
    """
    # SciPy bundles a separate BLAS, which must be loaded before it can be limited.
    import scipy.linalg  # noqa: F401

    return threadpool_limits(1)
