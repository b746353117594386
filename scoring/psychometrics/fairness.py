"""Subgroup fairness of machine scores relative to human scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scoring.psychometrics.agreement import (
    CONSTANT_TOLERANCE,
    Agreement,
    compute_agreement,
    compute_point_indices,
)
from scoring.psychometrics.estimates import (
    Estimate,
    FloatArray,
    IndexArray,
    build_undefined_estimate,
    estimate_mean,
)
from scoring.scale import Scale

# Statistics on a smaller group could identify its members, and have little precision.
MIN_GROUP_SIZE = 10


@dataclass(frozen=True)
class Subgroup:
    name: str
    n: int
    # The mean of z(machine) - z(human), standardised on all essays. It is negative if the machine
    # scores the group lower than humans do.
    dsm: Estimate
    dsm_rounded: Estimate
    agreement: Agreement


@dataclass(frozen=True)
class Fairness:
    """The fairness statistics for one grouping variable, such as first language."""

    category: str
    groups: tuple[Subgroup, ...]
    hidden_groups: int
    # RSMTool's adjusted R² of group membership on the squared error (overall score accuracy), on
    # the error (overall score difference), and on the error at equal human scores (conditional).
    osa: Estimate
    osd: Estimate
    csd: Estimate


def evaluate_fairness(
    category: str,
    labels: Sequence[str],
    human: FloatArray,
    machine: FloatArray,
    rounded: FloatArray,
    scale: Scale,
    min_group_size: int = MIN_GROUP_SIZE,
) -> Fairness:
    """Return the statistics of each group in `labels` that has at least `min_group_size` essays.

    `labels`, `human`, `machine` and `rounded` have shape (n_essays,). An essay with an empty label
    is used for standardisation, but belongs to no group.
    """
    names, codes = np.unique(np.array(labels, dtype=object), return_inverse=True)
    differences = [
        _compute_z_scores(scores) - _compute_z_scores(human) for scores in (machine, rounded)
    ]
    reason = "The machine's or the human scores do not vary."
    groups, hidden_count = [], 0
    for code, name in enumerate(names):
        is_member = codes == code
        if name and is_member.sum() < min_group_size:
            hidden_count += 1
        elif name:
            dsm, dsm_rounded = (
                estimate_mean(difference[is_member], reason) for difference in differences
            )
            agreement = compute_agreement(human[is_member], machine[is_member], scale)
            groups.append(Subgroup(name, agreement.n, dsm, dsm_rounded, agreement))
    has_label = names[codes] != ""
    error, codes = (machine - human)[has_label], codes[has_label]
    no_levels = np.zeros_like(codes)
    return Fairness(
        category,
        tuple(groups),
        hidden_count,
        osa=_compute_adjusted_r_squared(error**2, codes, no_levels),
        osd=_compute_adjusted_r_squared(error, codes, no_levels),
        csd=_compute_adjusted_r_squared(
            error, codes, compute_point_indices(human[has_label], scale)
        ),
    )


def _compute_z_scores(scores: FloatArray) -> FloatArray:
    if len(scores) < 2 or scores.var() < CONSTANT_TOLERANCE:
        return np.full(len(scores), np.nan)
    return (scores - scores.mean()) / scores.std(ddof=1)


def _compute_adjusted_r_squared(
    outcome: FloatArray, groups: IndexArray, levels: IndexArray
) -> Estimate:
    """Return the adjusted R² that `groups` add to a model of `outcome` with a mean per level.

    It is (reduced model's MSE - full model's MSE) / var(`outcome`), where each MSE is divided by
    its residual degrees of freedom. All inputs have shape (n_essays,).
    """
    n = len(outcome)
    if len(np.unique(groups)) < 2:
        return build_undefined_estimate(n, "It needs two groups.")
    if outcome.var() < CONSTANT_TOLERANCE:
        return build_undefined_estimate(n, "The machine's error is the same for every essay.")
    _, levels, sizes = np.unique(levels, return_inverse=True, return_counts=True)
    residuals = outcome - (np.bincount(levels, outcome) / sizes)[levels]
    # The normal equations of the group effects, with the level means partialled out.
    table = np.zeros((groups.max() + 1, len(sizes)))
    np.add.at(table, (groups, levels), 1)
    normal_matrix = np.diag(table.sum(axis=1)) - (table / sizes) @ table.T
    eigenvalues, eigenvectors = np.linalg.eigh(normal_matrix)
    is_nonzero = eigenvalues > 1e-9 * n
    explained_sum = np.sum(
        (np.bincount(groups, residuals) @ eigenvectors[:, is_nonzero]) ** 2
        / eigenvalues[is_nonzero]
    )
    degrees_of_freedom = n - len(sizes)
    if degrees_of_freedom <= is_nonzero.sum():
        return build_undefined_estimate(n, "There are too few essays for this many groups.")
    reduced_mse = residuals @ residuals / degrees_of_freedom
    full_mse = (residuals @ residuals - explained_sum) / (degrees_of_freedom - is_nonzero.sum())
    return Estimate(float((reduced_mse - full_mse) / outcome.var(ddof=1)), n)
