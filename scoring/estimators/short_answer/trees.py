"""Gradient-boosted trees on binary features, which model feature interactions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scoring.numerics.arrays import Float32Array

TREE_COUNT = 400
TREE_DEPTH = 4
LEARNING_RATE = 0.04
# Each tree splits on a random sample of this fraction of the features.
FEATURE_FRACTION = 0.15
# L2 regularisation of leaf values, as a number of pseudo-observations with zero residual.
LEAF_PRIOR_STRENGTH = 8


@dataclass(frozen=True, eq=False)
class BoostedTrees:
    # Shape (n_trees, n_internal_nodes). The children of node i are 2i + 1 and 2i + 2.
    split_features: NDArray[np.int32]
    # Shape (n_trees, n_leaves, n_targets).
    leaf_values: Float32Array

    def predict(self, features: NDArray[np.bool_]) -> Float32Array:
        """Return the sum of the trees' leaf values, of shape (n_targets,), for 1-D `features`."""
        trees, nodes = np.arange(len(self.leaf_values)), np.zeros(len(self.leaf_values), dtype=int)
        for _ in range(TREE_DEPTH):
            nodes = 2 * nodes + 1 + features[self.split_features[trees, nodes]]
        return np.asarray(self.leaf_values[trees, nodes - self.split_features.shape[1]].sum(axis=0))


def fit_trees(
    features: NDArray[np.bool_], columns: NDArray[np.intp], targets: Float32Array, seed: int
) -> BoostedTrees:
    """Fit least-squares gradient boosting (Friedman 2001), splitting only on `columns`.

    `features` has shape (n_answers, n_features), and `targets` (n_answers, n_targets).
    """
    rng, rows = np.random.default_rng(seed), np.arange(len(targets))
    by_feature = np.ascontiguousarray(features[:, columns].T, dtype=np.float32)
    # The last column counts the answers, so that one product gives the sums and the counts.
    residuals = np.column_stack((targets, np.ones(len(targets)))).astype(np.float32)
    split_features, leaves = [], []
    for _ in range(TREE_COUNT):
        sampled = rng.choice(len(columns), int(FEATURE_FRACTION * len(columns)) + 1, replace=False)
        sampled_features, node, splits = by_feature[sampled], np.zeros(len(targets), dtype=int), []
        for depth in range(TREE_DEPTH):
            node_residuals = _scatter_by_node(residuals, node, 2**depth)
            true_sums = (sampled_features @ node_residuals.reshape(len(rows), -1)).reshape(
                len(sampled_features), 2**depth, -1
            )
            best = (
                _compute_gain(true_sums) + _compute_gain(node_residuals.sum(axis=0) - true_sums)
            ).argmax(axis=0)
            splits.append(columns[sampled[best]])
            node = 2 * node + sampled_features[best[node], rows].astype(int)
        sums = _scatter_by_node(residuals, node, 2**TREE_DEPTH).sum(axis=0)
        values = LEARNING_RATE * sums[:, :-1] / (sums[:, -1:] + LEAF_PRIOR_STRENGTH)
        residuals[:, :-1] -= values[node]
        split_features.append(np.concatenate(splits))
        leaves.append(values)
    return BoostedTrees(
        np.array(split_features, dtype=np.int32), np.array(leaves, dtype=np.float32)
    )


def _scatter_by_node(
    residuals: Float32Array, node: NDArray[np.int_], node_count: int
) -> Float32Array:
    scattered = np.zeros((len(node), node_count, residuals.shape[1]), dtype=np.float32)
    scattered[np.arange(len(node)), node] = residuals
    return scattered


def _compute_gain(sums: Float32Array) -> Float32Array:
    """Return |residual sum|**2 / (count + `LEAF_PRIOR_STRENGTH`). `sums[..., -1]` is the count."""
    return np.asarray((sums[..., :-1] ** 2).sum(axis=-1) / (sums[..., -1] + LEAF_PRIOR_STRENGTH))
