"""Unsupervised features from the document frequency of an essay's n-grams in the cohort."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from scoring.embeddings.lsa.space import Space
from scoring.features.inputs import PreprocessedEssay, TrainingSet
from scoring.features.ngrams import (
    FAMILY_BITS,
    NGRAM_FAMILIES,
    NgramKeys,
    count_ngrams_by_family,
    get_ngrams,
)
from scoring.features.spec import FeatureSpec
from scoring.numerics.arrays import Float64Array
from scoring.text.ngram_keys import KeyIndex

FAMILY = "typicality"
# Each tier's minimum relative and absolute document frequency among the other essays.
FREQUENCY_TIERS = {"shared": (1 / 500, 1), "common": (1 / 50, 2), "commonest": (1 / 8, 3)}
MAX_COUNTED_ESSAYS = 2500

TYPICALITY_FEATURES = tuple(
    FeatureSpec(f"{kind}_{family}".replace(" ", "_"), aspect, family=FAMILY)
    for family, aspect in NGRAM_FAMILIES.items()
    for kind in ("all", *FREQUENCY_TIERS, *(f"share_of_{tier}" for tier in FREQUENCY_TIERS))
)


@dataclass(frozen=True, eq=False)
class TypicalityExtractor:
    # Sorted n-gram keys, and the index of the highest tier that each reaches.
    keys: NgramKeys
    tiers: NDArray[np.uint8]

    feature_specs = TYPICALITY_FEATURES

    def transform(self, essay: PreprocessedEssay, space: Space) -> Float64Array:
        return self.transform_ngrams(get_ngrams(essay.analysis))

    def transform_ngrams(self, ngrams: NgramKeys) -> Float64Array:
        """Return the features of `ngrams`, with shape (n_families * (1 + 2 n_tiers),).

        For a family with n n-grams, of which c reach a tier, they are sqrt(n), sqrt(c) for each
        tier, and c / (n + 5) for each tier.
        """
        rows, is_known = self._index.find_rows(ngrams)
        cells = (ngrams.compress(is_known) >> (32 - FAMILY_BITS)) * len(
            FREQUENCY_TIERS
        ) + self.tiers.take(rows)
        tier_counts = np.bincount(
            cells, minlength=len(NGRAM_FAMILIES) * len(FREQUENCY_TIERS)
        ).reshape(len(NGRAM_FAMILIES), -1)
        cumulative_counts = tier_counts[:, ::-1].cumsum(axis=1)[:, ::-1]
        sizes = count_ngrams_by_family(ngrams)[:, None]
        return np.concatenate(
            (sizes**0.5, cumulative_counts**0.5, cumulative_counts / (sizes + 5)), axis=1
        ).ravel()

    @cached_property
    def _index(self) -> KeyIndex[np.uint32]:
        return KeyIndex(self.keys)


def fit_typicality(training_set: TrainingSet) -> tuple[TypicalityExtractor, Float64Array]:
    """Return the extractor and its leave-one-out values, of shape (n_essays, n_features)."""
    essay_ngrams = [
        get_ngrams(essay.analysis) for essay in training_set.essays[:MAX_COUNTED_ESSAYS]
    ]
    keys, document_frequencies = np.unique(np.concatenate(essay_ngrams), return_counts=True)
    thresholds = np.array(
        [
            max(fraction * len(essay_ngrams), min_count)
            for fraction, min_count in FREQUENCY_TIERS.values()
        ]
    )

    def build_extractor(frequencies: NDArray[np.intp]) -> TypicalityExtractor:
        tiers = thresholds.searchsorted(frequencies, side="right").astype(np.uint8)
        return TypicalityExtractor(keys[tiers > 0], tiers[tiers > 0] - 1)

    # A counted essay contributes 1 to the frequency of its own n-grams, and a new essay does not.
    extractor = build_extractor(document_frequencies)
    held_out_extractor = build_extractor(document_frequencies - 1)
    remaining_values = [
        extractor.transform(essay, training_set.space)
        for essay in training_set.essays[MAX_COUNTED_ESSAYS:]
    ]
    return extractor, np.array(
        [*map(held_out_extractor.transform_ngrams, essay_ngrams), *remaining_values]
    )
