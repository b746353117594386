"""Flags for essays whose length disagrees with the essay encoder's measures of their quality.

They complement `scoring.integrity.substance`, which counts words and needs no encoder.
"""

from collections.abc import Sequence

import numpy as np

from scoring.features.encoder_quality.extractor import QUALITY_FEATURES
from scoring.integrity.substance import MIN_VAGUE_WORDS, UNDERRATED_ADVICE, VAGUE_REASON
from scoring.numerics.arrays import Float32Array, Float64Array
from scoring.results import Flag
from scoring.text.analysis import Analysis

LENGTH_FEATURE = "fourth_root_of_length"
# A short essay is underrated if the mean z-score of its quality features is above the minimum, and
# its estimate, in standard deviations of the grades, is not high already.
MAX_LENGTH_Z_SCORE, MIN_QUALITY_Z_SCORE, MAX_ESTIMATE = -0.5, 1.05, 0.5
# An essay is vague if it is accurate but lacks substance. The limits are for the English encoder.
MIN_VAGUE_ACCURACY, MAX_VAGUE_SUBSTANCE = -0.15, -0.33

UNDERRATED_FLAG = Flag(
    "underrated", f"It is shorter than most, but reads as stronger writing. {UNDERRATED_ADVICE}"
)


def detect_encoder_flags(
    analysis: Analysis,
    quality: Float64Array,
    feature_names: Sequence[str],
    z_scores: Float32Array,
    estimate: float,
) -> tuple[Flag, ...]:
    """Return at most one flag. `quality` has a value for each of `QUALITY_FEATURES`.

    `z_scores` has one for each of `feature_names`, and `estimate` is the mean over the traits.
    """
    accuracy, _, substance = quality
    if (
        analysis.language == "en"
        and analysis.word_count >= MIN_VAGUE_WORDS
        and accuracy > MIN_VAGUE_ACCURACY
        and substance < MAX_VAGUE_SUBSTANCE
    ):
        return (Flag("vague", VAGUE_REASON),)
    quality_columns = [feature_names.index(spec.name) for spec in QUALITY_FEATURES]
    is_underrated = (
        z_scores[feature_names.index(LENGTH_FEATURE)] < MAX_LENGTH_Z_SCORE
        and np.mean(z_scores[quality_columns]) > MIN_QUALITY_Z_SCORE
        and estimate < MAX_ESTIMATE
    )
    return (UNDERRATED_FLAG,) if is_underrated else ()
