"""Active learning: selection of the essays to grade next."""

import numpy as np
from numpy.typing import NDArray

MAX_SELECTED_ESSAYS = 60


def select_informative_essays(
    covariance: NDArray[np.floating],
    noise: float,
    is_graded: NDArray[np.bool_],
    is_eligible: NDArray[np.bool_],
) -> list[int]:
    """Return up to `MAX_SELECTED_ESSAYS` row indices, by greedy posterior variance reduction.

    With posterior covariance C, each step selects the eligible, ungraded essay i that maximises the
    sum over j != i of C_ij^2 / (C_ii + `noise`), and conditions C on it. `covariance` is the prior,
    of shape (n_essays, n_essays). Both masks have shape (n_essays,).
    """
    posterior, is_candidate = covariance.astype(float), is_eligible & ~is_graded

    def condition_on_essay(row: int) -> None:
        posterior[...] -= np.outer(posterior[row], posterior[row] / (posterior[row, row] + noise))

    for row in np.flatnonzero(is_graded).tolist():
        condition_on_essay(row)
    selected_rows: list[int] = []
    while is_candidate.any() and len(selected_rows) < MAX_SELECTED_ESSAYS:
        variances = posterior.diagonal()
        gains = (np.einsum("ij,ij->i", posterior, posterior) - variances**2) / (variances + noise)
        selected_rows.append(int(np.where(is_candidate, gains, -1).argmax()))
        is_candidate[selected_rows[-1]] = False
        condition_on_essay(selected_rows[-1])
    return selected_rows
