"""The feature extractor protocol.

A scoring method is a set of extractors. One shared regression weights their features: by the prior
weights if there are no grades, and increasingly by the grades as their number grows.
"""

from collections.abc import Callable, Sequence
from functools import singledispatch
from typing import Protocol

import numpy as np

from scoring.embeddings.lsa.space import Space
from scoring.features.inputs import PreprocessedEssay, TrainingSet
from scoring.features.spec import FeatureSpec
from scoring.numerics.arrays import Float64Array


class FeatureExtractor(Protocol):
    """A fitted feature extractor. It must be a frozen dataclass, for `scoring.archive`."""

    @property
    def feature_specs(self) -> tuple[FeatureSpec, ...]: ...

    def transform(self, essay: PreprocessedEssay, space: Space) -> Float64Array:
        """Return the features of `essay`, with NaN for an undefined value.

        The shape is (n_features,), or (n_traits, n_features) if the extractor uses grades.
        """


@singledispatch
def transform_batch(
    extractor: FeatureExtractor, essays: Sequence[PreprocessedEssay], space: Space
) -> Float64Array:
    """Return `extractor.transform` of each of `essays`, stacked on a new first axis.

    An extractor class can register a faster implementation that gives the same values.
    """
    return np.array([extractor.transform(essay, space) for essay in essays])


# Returns the fitted extractor and its stacked values for the training essays. An essay's values
# must not depend on its own grade. Raises InputError if the task lacks an input that the extractor
# requires.
ExtractorFitter = Callable[[TrainingSet], tuple[FeatureExtractor, Float64Array]]
