"""Standardisation of an essay's features and LSA vector, and the kernels on the result."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scoring.embeddings.lsa.space import Vectors, normalize_vectors
from scoring.features.encoder_quality.extractor import QUALITY_FEATURES
from scoring.features.spec import FeatureSpec
from scoring.numerics.arrays import Float32Array, Float64Array
from scoring.numerics.rbf import compute_rbf_from_products
from scoring.results import ASPECTS

# Z-scores are clipped to this absolute value.
MAX_Z_SCORE = 4.0
# A feature can be almost constant in a small sample by chance. One pseudo-observation at this
# fraction of the mean from the mean keeps its standard deviation above 0.
PRIOR_RELATIVE_DEVIATION = 0.3

# The features that predict grades on every kind of prompt. They have dedicated kernels.
CORE_FEATURES = frozenset(
    {
        "different_words",
        "letters",
        "information",
        "long_words",
        "different_ideas",
        "sentences",
        "source_words",
        "content_word_length",
        "different_misspellings",
        "comma_count",
    }
)
PRIOR_CONTRAST_WEIGHT = 0.1
PRIOR_QUALITY_WEIGHT = 0.02
TOPIC_DIMENSIONS = 20
# The inverse length scale of the RBF kernel on a feature group, in inverse standard deviations.
GROUP_INVERSE_LENGTH_SCALE = np.float32(0.7)


def compute_moments(values: Float64Array) -> tuple[Float64Array, Float64Array, Float64Array]:
    """Return each column's mean, sum of squared deviations and count, over its finite values.

    A column without any has the mean 0.
    """
    is_finite = np.isfinite(values)
    counts = is_finite.sum(axis=0, dtype=float)
    means = values.sum(axis=0, where=is_finite) / np.maximum(counts, 1)
    return means, ((values - means) ** 2).sum(axis=0, where=is_finite), counts


@dataclass(frozen=True, eq=False)
class Standardiser:
    """A transformer that z-scores the features and centres the unit-length LSA vector."""

    means: Float64Array
    # Shape (n_features,), with 0 for a constant feature. `means` has shape (n_features + k,).
    inverse_sds: Float64Array

    @classmethod
    def fit(cls, values: Float64Array, vectors: Vectors) -> Standardiser:
        """Fit to `values` (n_essays, n_features), ignoring NaN, and `vectors` (n_essays, k)."""
        means, sums_of_squares, counts = compute_moments(values)
        sums_of_squares += (PRIOR_RELATIVE_DEVIATION * means) ** 2
        deviations = np.sqrt(sums_of_squares / np.maximum(counts, 1))
        inverse_sds = np.divide(
            1, deviations, out=np.zeros_like(deviations), where=deviations > 1e-9
        )
        return cls(np.concatenate((means, normalize_vectors(vectors).mean(axis=0))), inverse_sds)

    def transform(self, values: Float64Array, vectors: Vectors) -> Float32Array:
        """Return shape (..., n_features + k) for `values` (..., n_features) and `vectors` (..., k).

        A NaN feature gets the z-score 0.
        """
        features = (
            np.concatenate((values, normalize_vectors(vectors)), axis=-1, dtype=np.float64)
            - self.means
        )
        z_scores = features[..., : len(self.inverse_sds)]
        z_scores *= self.inverse_sds
        z_scores[np.isnan(z_scores)] = 0
        z_scores.clip(-MAX_Z_SCORE, MAX_Z_SCORE, out=z_scores)
        return features.astype(np.float32)


@dataclass(frozen=True, eq=False)
class Kernel:
    """A linear or RBF kernel on projected features.

    With A = `projection`, of shape (n_inputs, n_dimensions), k(x, y) is exp(-|x A - y A|^2 / 2) if
    `is_rbf`, and otherwise (x A) . (y A).
    """

    projection: Float32Array
    prior_weight: float
    is_rbf: bool = False

    def compute_matrix(self, features: Float32Array) -> Float32Array:
        """Return the Gram matrix (n_essays, n_essays) of `features` (n_essays, n_inputs)."""
        points = features @ self.projection
        products = points @ points.T
        if not self.is_rbf:
            return products
        half_squared_norms = products.diagonal() / 2
        return compute_rbf_from_products(products, half_squared_norms, half_squared_norms[:, None])


def build_linear_kernels(feature_specs: Sequence[FeatureSpec], prior: Float32Array) -> list[Kernel]:
    """Return kernels whose sum is a ridge regression with extra variance along `prior`."""
    feature_axes = np.eye(len(prior), len(feature_specs), dtype=np.float32)
    return [Kernel(prior[:, None], 0.1), Kernel(_normalise_axes(feature_axes), 0.1)]


def build_combined_kernels(
    feature_specs: Sequence[FeatureSpec], prior: Float32Array, contrast: Float32Array
) -> list[Kernel]:
    """Return the linear and RBF kernels of the combined method, on groups of features.

    `prior` is the direction of the trait's prior ranking, and `contrast` the result of
    `compute_kind_contrast`.
    """
    axes = np.eye(len(prior), dtype=np.float32)

    feature_axes, lsa_axes = axes[:, : len(feature_specs)], axes[:, len(feature_specs) :]
    core_axes = _normalise_axes(
        feature_axes[:, [spec.name in CORE_FEATURES for spec in feature_specs]]
    )
    has_family = np.array([bool(spec.family) for spec in feature_specs])
    aspects = np.array([spec.aspect for spec in feature_specs])
    # The effect of an essay's topic interacts with its length, which dominates the prior ranking.
    topic_and_prior_axes = np.hstack((lsa_axes[:, :TOPIC_DIMENSIONS], prior[:, None]))
    groups = [
        *(~has_family & (aspects == aspect) for aspect in ASPECTS),
        has_family & (aspects == "content"),
        has_family & (aspects != "content"),
    ]
    return [
        *_build_prior_kernels(feature_specs, prior, contrast),
        Kernel(core_axes, 0.04),
        Kernel(_normalise_axes(feature_axes[:, ~has_family]), 0.02),
        Kernel(lsa_axes, 0.01),
        Kernel(core_axes, 0.02, is_rbf=True),
        Kernel(topic_and_prior_axes, 0.01, is_rbf=True),
        *(
            Kernel(
                _normalise_axes(feature_axes[:, group]) * GROUP_INVERSE_LENGTH_SCALE,
                0.03,
                is_rbf=True,
            )
            for group in groups
        ),
    ]


def build_rubric_kernels(
    feature_specs: Sequence[FeatureSpec], prior: Float32Array, contrast: Float32Array
) -> list[Kernel]:
    """Return the rubric model's linear kernels. The last one is on all features."""
    axes = np.eye(len(feature_specs), dtype=np.float32)
    return [
        *_build_prior_kernels(feature_specs, prior, contrast),
        Kernel(_normalise_axes(axes[:, [s.name in CORE_FEATURES for s in feature_specs]]), 0.015),
        Kernel(_normalise_axes(axes), 0.025),
    ]


def _build_prior_kernels(
    feature_specs: Sequence[FeatureSpec], prior: Float32Array, contrast: Float32Array
) -> list[Kernel]:
    """Return the kernels on the few directions that a few grades can already determine."""
    quality_columns = [
        column for column, spec in enumerate(feature_specs) if spec in QUALITY_FEATURES
    ]
    kernels = [Kernel(prior[:, None], 0.05), Kernel(contrast[:, None], PRIOR_CONTRAST_WEIGHT)]
    if quality_columns:
        axes = np.eye(len(prior), dtype=np.float32)[:, quality_columns]
        kernels.append(Kernel(_normalise_axes(axes), PRIOR_QUALITY_WEIGHT))
    return kernels


def _normalise_axes(axes: Float32Array) -> Float32Array:
    """Return `axes` / sqrt(n_columns), so that projected z-scores have a squared norm near 1."""
    return axes / np.float32(max(axes.shape[1], 1) ** 0.5)
