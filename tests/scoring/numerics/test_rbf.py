"""Tests of the RBF kernel against its formula."""

import math

import numpy as np
import pytest

from scoring.numerics.rbf import compute_rbf_from_products, compute_rbf_kernel


def compute_expected_kernel(rows, columns, gamma):
    return [[math.exp(-gamma * math.dist(row, column) ** 2) for column in columns] for row in rows]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("gamma", [0.5, 1, 2])
def test_kernel_equals_the_formula_and_keeps_its_inputs_and_dtype(dtype, gamma):
    points = np.random.default_rng(0).uniform(-1, 1, size=(9, 3)).astype(dtype)
    original = points.copy()

    kernel = compute_rbf_kernel(points[:4], points[4:], gamma)

    np.testing.assert_allclose(
        kernel, compute_expected_kernel(points[:4], points[4:], gamma), rtol=1e-5
    )
    assert kernel.dtype == dtype
    np.testing.assert_array_equal(points, original)


def test_kernel_from_products_is_computed_in_place():
    points = np.random.default_rng(0).normal(size=(5, 3))
    products = points @ points.T
    norm_terms = products.diagonal() / 2

    kernel = compute_rbf_from_products(products, norm_terms, norm_terms[:, None])

    assert kernel is products
    np.testing.assert_allclose(kernel, compute_expected_kernel(points, points, 0.5))
