"""The cosine of a whole essay with the teacher's texts: an expert text, or Apex's notions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scoring.embeddings.lsa.space import Space, Vectors, normalize_vectors
from scoring.errors import InputError
from scoring.features.fitting import select_k, select_tuning_rows, stack_vectors
from scoring.features.inputs import PreprocessedEssay, TrainingSet
from scoring.features.spec import FeatureSpec
from scoring.numerics.arrays import Float64Array
from scoring.text.analysis import analyse_text

REFERENCE_FEATURE = FeatureSpec("expert_text", "content", 1.0)
SOURCE_FEATURE = FeatureSpec("expert_text", "content", 0.3)
NOTIONS_FEATURE = FeatureSpec("notions", "content", 1.0)


@dataclass(frozen=True, eq=False)
class ReferenceSimilarityExtractor:
    """An extractor of the maximum or mean LSA cosine between an essay and `targets`."""

    feature_spec: FeatureSpec
    # Unit vectors, of shape (n_targets, k).
    targets: Vectors
    # Reference answers are alternatives, so they use the maximum. Notions are all required, so they
    # use the mean.
    use_maximum: bool

    @property
    def feature_specs(self) -> tuple[FeatureSpec, ...]:
        return (self.feature_spec,)

    @property
    def k(self) -> int:
        return int(self.targets.shape[1])

    def transform(self, essay: PreprocessedEssay, space: Space) -> Float64Array:
        return self.transform_vectors(essay.vector[None])[0]

    def transform_vectors(self, vectors: Vectors) -> Float64Array:
        """Return the aggregated cosines, of shape (n_essays, 1), for `vectors` (n_essays, >= k)."""
        cosines = np.einsum(
            "ek,tk->et", normalize_vectors(vectors[:, : self.k]), self.targets
        ).astype(float)
        aggregated = cosines.max(axis=1) if self.use_maximum else cosines.mean(axis=1)
        return np.asarray(aggregated[:, None])


def fit_expert_text(training_set: TrainingSet) -> tuple[ReferenceSimilarityExtractor, Float64Array]:
    """Fit similarity to the reference answers, or else to the concatenated sources.

    This is the expert text method of Landauer et al. (1997). Raise InputError if the task has
    neither.
    """
    task = training_set.task
    if task.references:
        return _fit_extractor(training_set, REFERENCE_FEATURE, task.references, use_maximum=True)
    if task.sources:
        return _fit_extractor(
            training_set, SOURCE_FEATURE, ["\n\n".join(task.sources)], use_maximum=True
        )
    raise InputError("The expert method needs a reference answer or a source text.")


def fit_notions(training_set: TrainingSet) -> tuple[ReferenceSimilarityExtractor, Float64Array]:
    if not training_set.task.notions:
        raise InputError("The notions method needs notions: short passages on the key concepts.")
    return _fit_extractor(
        training_set, NOTIONS_FEATURE, training_set.task.notions, use_maximum=False
    )


def _fit_extractor(
    training_set: TrainingSet, feature_spec: FeatureSpec, texts: Sequence[str], use_maximum: bool
) -> tuple[ReferenceSimilarityExtractor, Float64Array]:
    """Select k, and return the extractor for `texts` and its training values: (n_essays, 1)."""
    analyses = [analyse_text(text, training_set.task.language) for text in texts]
    targets = np.array([*map(training_set.space.project_text, analyses)])
    vectors, rows = stack_vectors(training_set), select_tuning_rows(training_set)

    def build_extractor(k: int) -> ReferenceSimilarityExtractor:
        return ReferenceSimilarityExtractor(
            feature_spec, normalize_vectors(targets[:, :k]), use_maximum
        )

    extractor = build_extractor(
        select_k(training_set, rows, lambda k: build_extractor(k).transform_vectors(vectors[rows]))
    )
    return extractor, extractor.transform_vectors(vectors)
