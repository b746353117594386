"""Tests of the optimised numerical routines against direct computation."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.estimators.essay.kernel_predictor import KernelPredictor
from scoring.estimators.essay.standardization import Kernel
from scoring.features.ngrams import FAMILY_BITS, NGRAM_FAMILIES, NgramMatrix, get_ngrams
from scoring.numerics.gaussian_process import (
    GaussianProcess,
    compute_covariance,
    optimize_kernel_weights,
)
from scoring.text.analysis import analyse_text
from scoring.text.ngram_keys import KeyIndex
from tests.support.heart_essays import generate_essay_text

GENERATOR = np.random.default_rng(0)
FEATURES = GENERATOR.normal(size=(200, 4)).astype(np.float32)
AXES = np.eye(4, dtype=np.float32)
KERNELS = [Kernel(AXES[:, :2], 0.1), Kernel(AXES[:, 2:] * np.float32(0.7), 0.1, is_rbf=True)]
MATRICES = [kernel.compute_matrix(FEATURES) for kernel in KERNELS]
NOISE = GENERATOR.normal(size=200)


def test_held_out_errors_equal_explicit_refit():
    weights, targets = np.array([0.3, 0.2]), FEATURES[:, 0] + NOISE
    process = GaussianProcess.from_kernels(MATRICES, weights, 0.5)
    full_covariance = compute_covariance(MATRICES, weights).astype(float)
    coefficients = np.linalg.solve(full_covariance[1:, 1:] + 0.5 * np.eye(199), targets[1:])
    expected = targets[0] - full_covariance[0, 1:] @ coefficients
    assert process.compute_held_out_errors(targets)[0] == pytest.approx(expected)
    assert process.compute_held_out_coefficients(targets)[0] == pytest.approx(
        [0, *coefficients], abs=1e-5
    )


def test_optimize_kernel_weights_favours_informative_kernel():
    targets = np.cos(FEATURES[:, 2] * 1.5) + 0.3 * NOISE
    (linear_weight, rbf_weight), noise = optimize_kernel_weights(
        MATRICES, np.array([0.1, 0.1]), targets
    )
    assert rbf_weight > 3 * linear_weight
    assert noise == pytest.approx(0.09, abs=0.04)


def test_predictor_equals_kernel_sum_and_contributions_sum_to_prediction():
    predictor = KernelPredictor.from_dual_coefficients(
        KERNELS, [0.3, 0.2], FEATURES, NOISE.astype(np.float32)
    )
    values = predictor.predict(FEATURES)
    expected = (0.3 * MATRICES[0] + 0.2 * MATRICES[1]) @ NOISE
    assert values + predictor.origin_value == pytest.approx(expected, abs=1e-4)
    assert predictor.compute_contributions(FEATURES).sum(axis=1) == pytest.approx(values, abs=1e-4)
    zeroed_features = FEATURES * np.array([1, 1, 0, 1], np.float32)
    assert predictor.compute_contributions(zeroed_features)[:, 2] == pytest.approx(0, abs=1e-9)


def test_ngram_kernels_equal_set_cosines():
    analyses = [analyse_text(generate_essay_text(1 + seed % 6, seed)) for seed in range(60)]
    matrix = NgramMatrix(analyses)
    cosines = np.array(matrix.compute_cosine_kernels())
    for family_index in range(len(NGRAM_FAMILIES)):
        first, second = (
            {
                key
                for key in get_ngrams(analysis).tolist()
                if key >> 32 - FAMILY_BITS == family_index
            }
            for analysis in analyses[4:6]
        )
        expected = len(first & second) / (len(first) * len(second)) ** 0.5
        assert cosines[family_index, 4, 5] == pytest.approx(expected)
    coefficients = np.random.default_rng(1).normal(size=(len(NGRAM_FAMILIES), 60, 2))
    expected = np.einsum("vij,vjt->itv", cosines, coefficients)
    assert matrix.compute_weights(coefficients).score_essays(analyses) == pytest.approx(
        expected, abs=1e-4
    )


KEYS = st.integers(0, 2**32 - 1) | st.integers(0, 9) | st.just(2**32 - 1)


@settings(derandomize=True)
@given(st.sets(KEYS), st.lists(KEYS))
def test_key_index_finds_exactly_the_stored_keys(stored_keys, query_keys):
    table = np.array(sorted(stored_keys), np.uint32)
    keys = np.array([*query_keys, *stored_keys], np.uint32)
    rows, is_known = KeyIndex(table).find_rows(keys)
    assert is_known.tolist() == [key in stored_keys for key in keys.tolist()]
    assert table[rows].tolist() == keys[is_known].tolist()
