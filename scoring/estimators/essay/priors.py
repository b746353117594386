"""The prior ranking of essays, and the level of a class, before any grade."""

import math
import tomllib
from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from scoring.estimators.essay.standardization import Standardiser
from scoring.features.spec import FeatureSpec
from scoring.numerics.arrays import Float32Array
from scoring.task import Task
from scoring.text.languages import UNDETERMINED_LANGUAGE
from scoring.trait_kinds import TRAIT_KINDS

# For each table of priors.toml: the factor by which a class's difference from the reference mean
# counts towards its level.
LEVEL_FACTORS = {"amount": 0.45, "accuracy": 1.3, "relative": 0.0, "encoder": 0.8}
# In SDs of the ranking. A larger difference is more likely the task's than the class's.
MAX_LEVEL = 1.5
# The strength, in pseudo-observations, of the prior that the ranking has unit variance.
VARIANCE_PRIOR_STRENGTH = 5
# The lower bound keeps a uniform class from being spread over the whole scale.
MIN_RANKING_SD = 0.75
# The weight of each feature that measures similarity to the teacher's texts is its
# `FeatureSpec.prior_weight` times this factor.
TEACHER_TEXT_FACTORS = {"content": 1.8, "organisation": 0.5, "none": 1.2}
# By kind: the factor on the weights of the other tables, where the encoder's features are present.
PROXY_FACTORS = {
    "content": 0.95,
    "organisation": 0.75,
    "language": 0.5,
    "mechanics": 0.75,
    "none": 0.8,
}


class ReferenceFeature(NamedTuple):
    table: str
    sd: float
    mean_without_sources: float
    mean_with_sources: float
    # In the order of `TRAIT_KINDS`.
    weights: Sequence[float]


_TABLES = tomllib.loads((files(__package__) / "priors.toml").read_text("utf-8"))
REFERENCE_FEATURES = {
    name: ReferenceFeature(table_name, *row)
    for table_name, table in _TABLES.items()
    for name, row in table.items()
}


class PriorRanking(NamedTuple):
    """The ranking `features` @ `direction`, which has mean 0 and an SD near 1 in the class."""

    # Shape (n_inputs,), with 0 for the LSA dimensions.
    direction: Float32Array
    # The class's expected position among classes, in SDs of the ranking.
    level: float = 0.0


def compute_method_prior(
    feature_specs: Sequence[FeatureSpec], features: Float32Array
) -> PriorRanking:
    """Return a single method's ranking of `features` (n_essays, n_inputs), at unit variance."""
    direction = np.zeros(features.shape[1], dtype=np.float32)
    direction[: len(feature_specs)] = [spec.prior_weight for spec in feature_specs]
    # The lower bound avoids amplifying small differences between nearly identical essays.
    ranking_sd = max(float((features @ direction).std()), float(np.abs(direction).sum()) / 3, 1e-9)
    return PriorRanking(direction / np.float32(ranking_sd))


def compute_kind_prior(
    kind: str,
    task: Task,
    feature_specs: Sequence[FeatureSpec],
    standardiser: Standardiser,
    features: Float32Array,
) -> PriorRanking:
    """Return the combined method's ranking for a trait of `kind`.

    `features` (n_essays, n_inputs) is the output of `standardiser`. The weights apply to reference
    SDs rather than the sample's, which a few essays estimate poorly.
    """
    direction, level = np.zeros(features.shape[1], dtype=np.float32), 0.0
    kind_index, text_factor = TRAIT_KINDS.index(kind), TEACHER_TEXT_FACTORS.get(kind, 0)
    references = [REFERENCE_FEATURES.get(spec.name) for spec in feature_specs]
    has_encoder = any(reference and reference.table == "encoder" for reference in references)
    for column, reference in enumerate(references):
        if reference is None:
            direction[column] = feature_specs[column].prior_weight * text_factor
            continue
        slope = reference.weights[kind_index] / reference.sd
        if has_encoder and reference.table != "encoder":
            slope *= PROXY_FACTORS[kind]
        if inverse_sd := standardiser.inverse_sds[column]:
            direction[column] = slope / inverse_sd
        # Only the counts have comparable values in other languages.
        if task.language == "en" or reference.table == "amount":
            mean = reference.mean_with_sources if task.sources else reference.mean_without_sources
            level += LEVEL_FACTORS[reference.table] * slope * (standardiser.means[column] - mean)
    ranking = (features @ direction).astype(float)
    variance = (ranking @ ranking + VARIANCE_PRIOR_STRENGTH) / (
        len(ranking) - 1 + VARIANCE_PRIOR_STRENGTH
    )
    return PriorRanking(
        direction / np.float32(max(math.sqrt(variance), MIN_RANKING_SD)),
        0.0 if task.language == UNDETERMINED_LANGUAGE else MAX_LEVEL * math.tanh(level / MAX_LEVEL),
    )


def compute_kind_contrast(
    task: Task,
    feature_specs: Sequence[FeatureSpec],
    standardiser: Standardiser,
    features: Float32Array,
) -> Float32Array:
    """Return the language direction minus the content one, on which rubrics differ most."""
    language, content = (
        compute_kind_prior(kind, task, feature_specs, standardiser, features).direction
        for kind in ("language", "content")
    )
    return language - content
