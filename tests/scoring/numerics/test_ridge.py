"""Tests of ridge regression against direct solutions."""

import numpy as np
import pytest

from scoring.numerics.ridge import solve_normal_equations, solve_ridge


@pytest.mark.parametrize("penalty", [2.5, np.array([0.1, 3.0, 40.0])], ids=["scalar", "vector"])
@pytest.mark.parametrize("sample_count", [0, 2, 30])
@pytest.mark.parametrize("target_shape", [(), (2,)], ids=["one target", "two targets"])
@pytest.mark.parametrize("has_prior", [False, True])
def test_ridge_equals_least_squares_on_augmented_data(
    penalty, sample_count, target_shape, has_prior
):
    generator = np.random.default_rng(0)
    design = generator.normal(size=(sample_count, 3))
    targets = generator.normal(size=(sample_count, *target_shape))
    prior_mean = generator.normal(size=(3, *target_shape)) * has_prior
    prior_design = np.diag(np.sqrt(penalty * np.ones(3)))
    expected = np.linalg.lstsq(
        np.vstack((design, prior_design)), np.concatenate((targets, prior_design @ prior_mean))
    )[0]

    actual = solve_ridge(design, targets, penalty, prior_mean if has_prior else None)

    np.testing.assert_allclose(actual, expected, atol=1e-12, strict=True)


def test_normal_equations_equal_the_explicit_inverse_for_collinear_features():
    design = np.array([[1.0, 2.0], [2.0, 4.0], [-1.0, -2.0]])
    expected = np.linalg.inv(design.T @ design + 0.5 * np.eye(2)) @ design.T
    np.testing.assert_allclose(solve_normal_equations(design, 0.5, design.T), expected)
