"""The truncated singular value decomposition of a sparse matrix.

scikit-learn's takes a second to import, and twice as long to run at the same accuracy.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]

POWER_ITERATION_COUNT = 3
# Up to this many rows, the exact decomposition is faster than the randomised one.
MAX_EXACT_ROWS = 400
# An eigenvalue below this fraction of the largest is treated as rounding error.
EIGENVALUE_TOLERANCE = 1e-6


def compute_truncated_svd(matrix: Any, k: int) -> tuple[Matrix, Matrix]:
    """Return the `k` largest singular values of `matrix`, and its right singular vectors.

    `matrix` is sparse, of shape (n_rows, n_columns). The results have shapes (r,) and (n_columns,
    r), where r = min(k, rank). Large inputs use randomised subspace iteration (Halko et al. 2011)
    with a fixed seed, so the result is deterministic.
    """
    if not matrix.nnz:
        return np.zeros(0, dtype=np.float32), np.zeros((matrix.shape[1], 0), dtype=np.float32)
    is_wide = matrix.shape[0] <= matrix.shape[1]
    wide_matrix = (matrix if is_wide else matrix.T).tocsr()
    basis_size = k + max(k // 3, 30)
    if wide_matrix.shape[0] <= max(MAX_EXACT_ROWS, basis_size):
        eigenvalues, left_vectors = _compute_leading_eigenpairs(
            (wide_matrix @ wide_matrix.T).toarray(), k
        )
    else:
        basis = _find_leading_subspace(wide_matrix, basis_size)
        projected = wide_matrix.T @ basis
        eigenvalues, rotation = _compute_leading_eigenpairs(projected.T @ projected, k)
        left_vectors = basis @ rotation
    singular_values = np.sqrt(eigenvalues).astype(np.float32)
    right_vectors = wide_matrix.T @ left_vectors / singular_values if is_wide else left_vectors
    # A singular vector's sign is arbitrary. This convention gives texts a positive first
    # coordinate.
    return singular_values, np.ascontiguousarray(
        np.where(right_vectors.sum(axis=0) < 0, -right_vectors, right_vectors)
    )


def _find_leading_subspace(matrix: Any, basis_size: int) -> Matrix:
    """Return an orthonormal basis near the leading left singular vectors of `matrix` (A).

    The result has shape (n_rows, at most `basis_size`). It is computed by power iteration on A A' -
    shift I. A shift of half the smallest retained eigenvalue widens the relative gaps, so fewer
    iterations are needed.
    """
    basis = np.random.default_rng(0).standard_normal(
        (matrix.shape[0], basis_size), dtype=np.float32
    )
    shift = 0.0
    for step in range(POWER_ITERATION_COUNT):
        product = (matrix @ (matrix.T @ basis) - np.float32(shift) * basis).astype(np.float64)
        eigenvalues, rotation = np.linalg.eigh(product.T @ product)
        is_significant = eigenvalues > eigenvalues[-1] * EIGENVALUE_TOLERANCE**2
        basis = (
            product @ (rotation[:, is_significant] / np.sqrt(eigenvalues[is_significant]))
        ).astype(np.float32)
        # The random initial basis is not orthonormal, so the first iteration gives no eigenvalue
        # estimates.
        if step and is_significant.all():
            shift = max(shift, (shift + np.sqrt(eigenvalues[0])) / 2)
    return basis


def _compute_leading_eigenpairs(gram: Matrix, k: int) -> tuple[NDArray[np.float64], Matrix]:
    """Return up to `k` significant eigenvalues of `gram`, descending, and their column vectors."""
    eigenvalues, eigenvectors = np.linalg.eigh(gram.astype(np.float64))
    leading = np.flatnonzero(eigenvalues > eigenvalues[-1] * EIGENVALUE_TOLERANCE)[::-1][:k]
    return eigenvalues[leading], eigenvectors[:, leading].astype(np.float32)
