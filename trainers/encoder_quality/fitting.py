"""The linear discriminants between the versions of the passages."""

import tomllib
from pathlib import Path

import numpy as np

from scoring.embeddings.transformer.essay_encoder import EssayEncoder
from scoring.numerics.arrays import Float32Array
from scoring.text.analysis import analyse_text

PASSAGES_PATH = Path(__file__).with_name("passages.toml")
VERSIONS = ("faulty", "plain", "developed", "vague")
# For accuracy, sophistication and substance: the weight of each of `VERSIONS`.
CONTRASTS = np.array([[-1, 1, 0, 0], [0, -1, 1, 0], [0, 0.5, 0.5, -1]])
# In units of a standardised dimension's variance.
COVARIANCE_RIDGE = 3.0
# The fraction of the median variance that is added to each dimension's.
VARIANCE_FLOOR = 0.2


def compute_directions(encoder: EssayEncoder) -> Float32Array:
    """Return shape (d + 1, 3): the slopes of each contrast, then a row of intercepts.

    Each is a regularised linear discriminant (Fisher 1936) whose within-class covariance is that
    between topics. It is 0 for the mean plain passage, and its contrast has length 1.
    """
    topics = tomllib.loads(PASSAGES_PATH.read_text("utf-8"))["topics"]
    vectors = np.array(
        [
            encoder.encode_essays([analyse_text(topic[version], "en") for topic in topics])
            for version in VERSIONS
        ],
        dtype=float,
    )
    means, variances = vectors.mean(axis=1), vectors.var(axis=(0, 1))
    sds = np.sqrt(variances + VARIANCE_FLOOR * np.median(variances))
    deviations = np.concatenate(vectors - means[:, None]) / sds
    covariance = deviations.T @ deviations / len(deviations) + COVARIANCE_RIDGE * np.eye(len(sds))
    differences = (CONTRASTS @ means).T
    slopes = np.linalg.solve(covariance, differences / sds[:, None]) / sds[:, None]
    slopes /= (slopes * differences).sum(axis=0)
    return np.vstack((slopes, -means[VERSIONS.index("plain")] @ slopes)).astype(np.float32)
