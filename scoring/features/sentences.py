"""Sentence-level LSA features: similarity to the teacher's sentences (Foltz 1996), coherence."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from scoring.embeddings.lsa.space import Space, Vectors, normalize_vectors
from scoring.errors import InputError
from scoring.features.fitting import select_k, select_tuning_rows, transform_training_set
from scoring.features.inputs import PreprocessedEssay, TrainingSet
from scoring.features.spec import FeatureSpec
from scoring.numerics.arrays import Float64Array
from scoring.text.analysis import analyse_text

SOURCE_MATCH_FEATURE = FeatureSpec("sentence_match", "content", prior_weight=1.0)
KEY_MATCH_FEATURE = FeatureSpec("key_sentences", "content", prior_weight=1.0)
COHERENCE_FEATURE = FeatureSpec("coherence", "style")
MAX_TUNING_ESSAYS = 400
# Bounds the memory for comparing a very long essay with a very long source.
BLOCK_SIZE = 256


@dataclass(frozen=True, eq=False)
class SentenceMatchExtractor:
    """An extractor of the mean, over an essay's sentences, of the maximum cosine with `targets`."""

    feature_spec: FeatureSpec
    # Unit vectors, of shape (n_targets, k).
    targets: Vectors

    @property
    def feature_specs(self) -> tuple[FeatureSpec, ...]:
        return (self.feature_spec,)

    @property
    def k(self) -> int:
        return int(self.targets.shape[1])

    def transform(self, essay: PreprocessedEssay, space: Space) -> Float64Array:
        return np.array([self.compute_similarity(_get_sentence_vectors(essay, space))])

    def compute_similarity(self, sentences: Vectors) -> float:
        """Return the feature for `sentences` (n_sentences, >= k), or 0 if either side is empty."""
        if not (len(sentences) and len(self.targets)):
            return 0.0
        unit_vectors = normalize_vectors(sentences[:, : self.k])
        blocks = (
            unit_vectors[start : start + BLOCK_SIZE]
            for start in range(0, len(unit_vectors), BLOCK_SIZE)
        )
        total = sum(float((block @ self.targets.T).max(axis=1).sum()) for block in blocks)
        return total / len(sentences)


@dataclass(frozen=True)
class CoherenceExtractor:
    """An extractor of the mean cosine of adjacent sentences, which is NaN below two sentences."""

    feature_specs = (COHERENCE_FEATURE,)

    def transform(self, essay: PreprocessedEssay, space: Space) -> Float64Array:
        unit_vectors = normalize_vectors(_get_sentence_vectors(essay, space))
        if len(unit_vectors) < 2:
            return np.array([np.nan])
        total = float(np.einsum("sk,sk->", unit_vectors[1:], unit_vectors[:-1]))
        return np.array([total / (len(unit_vectors) - 1)])


def fit_sentence_match(training_set: TrainingSet) -> tuple[SentenceMatchExtractor, Float64Array]:
    texts = training_set.task.sources or training_set.task.references
    if not texts:
        raise InputError("The sentence-match method needs a source text or a reference answer.")
    analyses = [analyse_text(text, training_set.task.language) for text in texts]
    return _fit_extractor(
        training_set,
        SOURCE_MATCH_FEATURE,
        [training_set.space.fold_sentences(text) for text in analyses],
    )


def fit_key_sentences(training_set: TrainingSet) -> tuple[SentenceMatchExtractor, Float64Array]:
    if not training_set.task.key_sentences:
        raise InputError("The key-sentences method needs the sentences that matter most.")
    analyses = [
        analyse_text(text, training_set.task.language) for text in training_set.task.key_sentences
    ]
    return _fit_extractor(
        training_set,
        KEY_MATCH_FEATURE,
        [training_set.space.project_text(text) for text in analyses],
    )


def fit_coherence(training_set: TrainingSet) -> tuple[CoherenceExtractor, Float64Array]:
    return CoherenceExtractor(), transform_training_set(CoherenceExtractor(), training_set)


def _fit_extractor(
    training_set: TrainingSet, feature_spec: FeatureSpec, vectors: Sequence[Vectors]
) -> tuple[SentenceMatchExtractor, Float64Array]:
    """Select k, and return the extractor for `vectors` and its training values: (n_essays, 1)."""
    targets, rows = np.vstack(vectors), select_tuning_rows(training_set, MAX_TUNING_ESSAYS)
    tuning_vectors = [
        _get_sentence_vectors(training_set.essays[row], training_set.space) for row in rows
    ]

    def build_extractor(k: int) -> SentenceMatchExtractor:
        return SentenceMatchExtractor(feature_spec, normalize_vectors(targets[:, :k]))

    extractor = build_extractor(
        select_k(
            training_set,
            rows,
            lambda k: np.array([*map(build_extractor(k).compute_similarity, tuning_vectors)]),
        )
    )
    return extractor, transform_training_set(extractor, training_set)


# The cache lets consecutive extractor calls on one essay share its sentence vectors.
@lru_cache(maxsize=1)
def _get_sentence_vectors(essay: PreprocessedEssay, space: Space) -> Vectors:
    return space.fold_sentences(essay.analysis)
