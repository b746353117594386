"""Ridge regression with an optional prior mean."""

import numpy as np
from numpy.typing import NDArray


def solve_ridge(
    design: NDArray[np.floating],
    targets: NDArray[np.floating],
    penalty: float | NDArray[np.floating],
    prior_mean: NDArray[np.floating] | None = None,
) -> NDArray[np.float64]:
    """Return the w that minimises |y - X w|^2 + (w - m)' P (w - m), where P = diag(`penalty`).

    That is w = m + (X'X + P)^-1 X' (y - X m), the posterior mean of Bayesian linear regression.

    `design` (X) has shape (n_samples, n_features), and n_samples may be 0. `targets` (y) has
    shape (n_samples,) or (n_samples, n_targets). `penalty` is positive: a scalar, or of shape
    (n_features,). `prior_mean` (m) defaults to 0. It and the result have shape (n_features,) or
    (n_features, n_targets).
    """
    if prior_mean is not None:
        return np.asarray(prior_mean + solve_ridge(design, targets - design @ prior_mean, penalty))
    return solve_normal_equations(design, penalty, design.T @ targets)


def solve_normal_equations(
    design: NDArray[np.floating],
    penalty: float | NDArray[np.floating],
    right_hand_side: NDArray[np.floating],
) -> NDArray[np.float64]:
    """Return (X'X + P)^-1 B, with X and P as in `solve_ridge`.

    `right_hand_side` (B) and the result have shape (n_features,) or (n_features, n_columns).
    With B = X', the result maps any targets to their ridge coefficients.
    """
    normal_matrix = design.T @ design + penalty * np.eye(design.shape[1])
    return np.asarray(np.linalg.solve(normal_matrix, right_hand_side), dtype=np.float64)
