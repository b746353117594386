"""e-rater's topicality module: the score group whose pooled TF-IDF vector is nearest."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scoring.embeddings.lsa.matrix import MAX_TERMS, count_cells
from scoring.embeddings.lsa.space import Space, Vectors
from scoring.embeddings.lsa.terms import compute_global_weights, extract_terms
from scoring.features.inputs import PreprocessedEssay, TrainingSet
from scoring.features.spec import FeatureSpec
from scoring.numerics.arrays import Float64Array
from scoring.scale import Scale
from scoring.settings import Settings
from scoring.text.analysis import find_key_indices
from scoring.text.ngram_keys import Keys

TOPICALITY_FEATURE = FeatureSpec("topicality", "content")
# A scale with more points is binned into this many groups, so that each group has essays.
MAX_SCORE_GROUPS = 12
# Terms are stems without function words, regardless of the LSA space's settings.
TERM_SETTINGS = Settings()


@dataclass(frozen=True, eq=False)
class TopicalityExtractor:
    """An extractor of the most similar score group's mean grade minus the mean of all grades."""

    terms: Keys
    # Shape (n_terms, n_traits, n_groups): each group's unit TF-IDF vector, multiplied by the IDF
    # again so that an essay needs only term counts.
    group_vectors: Vectors
    # Shape (n_traits, n_groups), with NaN for an empty group.
    grade_offsets: Float64Array

    feature_specs = (TOPICALITY_FEATURE,)

    def transform(self, essay: PreprocessedEssay, space: Space) -> Float64Array:
        rows = find_key_indices(
            np.sort(extract_terms(essay.analysis, TERM_SETTINGS)[0]), self.terms
        )
        # The essay's norm is omitted, because it scales every cosine equally.
        similarities = np.einsum("wtg->tg", self.group_vectors.take(rows[rows >= 0], axis=0))
        return _select_nearest_offsets(similarities, self.grade_offsets)[:, None]


def fit_topicality(training_set: TrainingSet) -> tuple[TopicalityExtractor, Float64Array]:
    """Return the extractor and its leave-one-out values, of shape (n_essays, n_traits, 1)."""
    from scipy.sparse import csr_array

    essay_count, trait_count = training_set.grades.shape
    term_keys = [extract_terms(essay.analysis, TERM_SETTINGS)[0] for essay in training_set.essays]
    keys, term_indices = np.unique(
        np.concatenate([np.zeros(0, np.uint64), *term_keys]), return_inverse=True
    )
    occurrence_essays = np.repeat(
        np.arange(essay_count), [len(essay_keys) for essay_keys in term_keys]
    )
    essay_indices, term_indices, counts = count_cells(occurrence_essays, term_indices, len(keys))
    idf = compute_global_weights(term_indices, counts, essay_count, "idf")
    retained_terms = np.sort(np.argsort(idf, kind="stable")[:MAX_TERMS])
    tf_idf = csr_array(
        (counts * idf[term_indices], (essay_indices, term_indices)), shape=(essay_count, len(keys))
    )[:, retained_terms]
    essay_squared_norms = (tf_idf * tf_idf).sum(axis=1)[:, None]

    group_vectors = np.zeros((len(retained_terms), trait_count, MAX_SCORE_GROUPS), dtype=np.float32)
    grade_offsets, values = (
        np.empty((trait_count, MAX_SCORE_GROUPS)),
        np.empty((essay_count, trait_count, 1)),
    )
    for trait_index, grades in enumerate(training_set.grades.T):
        membership = _encode_groups(grades, training_set.task.traits[trait_index].scale)
        member_grades = membership * np.nan_to_num(grades)[:, None]
        sums, sizes = member_grades.sum(axis=0), membership.sum(axis=0)
        group_sums = tf_idf.T @ membership
        squared_norms, products = (group_sums**2).sum(axis=0), tf_idf @ group_sums
        group_vectors[:, trait_index] = (
            group_sums * idf[retained_terms, None] / np.sqrt(np.maximum(squared_norms, 1e-9))
        )
        grade_offsets[trait_index] = _compute_grade_offsets(sums, sizes)
        # Each graded essay's vector is subtracted from its own group before the comparison.
        squared_norms = squared_norms - membership * (2 * products - essay_squared_norms)
        similarities = (products - membership * essay_squared_norms) / np.sqrt(
            np.maximum(squared_norms, 1e-6)
        )
        values[:, trait_index, 0] = _select_nearest_offsets(
            similarities, _compute_grade_offsets(sums - member_grades, sizes - membership)
        )
    return TopicalityExtractor(keys[retained_terms], group_vectors, grade_offsets), values


def _encode_groups(grades: Float64Array, scale: Scale) -> Float64Array:
    """Return one-hot group membership, of shape (n_essays, n_groups). A NaN grade has no group."""
    last_group = min(scale.size, MAX_SCORE_GROUPS) - 1
    fractions = np.clip((grades - scale.minimum) / (scale.maximum - scale.minimum), 0, 1)
    return np.asarray(
        np.floor(fractions * last_group + 0.5)[:, None] == np.arange(MAX_SCORE_GROUPS), dtype=float
    )


def _compute_grade_offsets(sums: Float64Array, sizes: Float64Array) -> Float64Array:
    """Return each group's mean grade minus the overall mean. All shapes are (..., n_groups)."""
    with np.errstate(invalid="ignore", divide="ignore"):
        overall_mean = sums.sum(axis=-1, keepdims=True) / sizes.sum(axis=-1, keepdims=True)
        return np.where(sizes > 0, sums / sizes - overall_mean, np.nan)


def _select_nearest_offsets(
    similarities: NDArray[np.floating], grade_offsets: Float64Array
) -> Float64Array:
    """Return each row's grade offset at its most similar group, or NaN if no term is shared.

    Both inputs have shape (n_rows, n_groups), and the result (n_rows,).
    """
    similarities = np.where(np.isnan(grade_offsets), 0, similarities)
    rows, nearest = np.arange(len(grade_offsets)), similarities.argmax(axis=1)
    return np.where(similarities[rows, nearest] > 1e-6, grade_offsets[rows, nearest], np.nan)
