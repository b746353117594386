"""The radial basis function (RBF) kernel: k(x, y) = exp(-gamma |x - y|^2)."""

import numpy as np
from numpy.typing import NDArray


def compute_rbf_kernel[Float: np.floating](
    rows: NDArray[Float], columns: NDArray[Float], gamma: float = 1.0
) -> NDArray[Float]:
    """Return k(x, y) for each x in `rows` and y in `columns`, in their dtype.

    The inputs have shapes (n_rows, n_features) and (n_columns, n_features), and the result
    (n_rows, n_columns).
    """
    return compute_rbf_from_products(
        np.asarray(2 * gamma * rows @ columns.T, dtype=rows.dtype),
        gamma * np.einsum("ij,ij->i", rows, rows)[:, None],
        gamma * np.einsum("ij,ij->i", columns, columns),
    )


def compute_rbf_from_products[Float: np.floating](
    products: NDArray[Float],
    x_norm_terms: NDArray[np.floating] | float,
    y_norm_terms: NDArray[np.floating] | float,
) -> NDArray[Float]:
    """Overwrite `products` with the kernel and return it, for callers that have inner products.

    k(x, y) = exp(2 gamma x.y - gamma |x|^2 - gamma |y|^2), and the parameters are those three
    terms in order. The norm terms broadcast against `products`, and must not be views of it.
    """
    products -= x_norm_terms
    products -= y_norm_terms
    np.exp(products, out=products)
    return products
