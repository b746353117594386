"""The inputs of feature extraction: a preprocessed essay, and a training set of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from scoring.embeddings.lsa.space import Space
from scoring.embeddings.transformer.essay_encoder import EssayEncoder, find_essay_encoder
from scoring.results import Flag
from scoring.settings import Settings
from scoring.task import Markup, Task
from scoring.text.analysis import Analysis


@dataclass(frozen=True, eq=False)
class PreprocessedEssay:
    # The tokens that remain after the validity checker's exclusions. It can be empty.
    analysis: Analysis
    markup: Markup
    # `analysis` folded into the prompt's LSA space, of shape (k,).
    vector: NDArray[np.float32]
    flags: tuple[Flag, ...] = ()
    # The essay encoder's mean vector of `analysis`, of shape (d,). d is 0 without an encoder.
    embedding: NDArray[np.float32] = field(default_factory=lambda: np.zeros(0, dtype=np.float32))
    grader: str = ""


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The data that a scorer is fitted to: zero or more essays, graded or ungraded."""

    task: Task
    settings: Settings
    space: Space
    essays: Sequence[PreprocessedEssay]
    # Shape (n_essays, n_traits), with NaN for a missing grade.
    grades: NDArray[np.float64]
    # Shape (n_essays, n_traits): the mean of the individual ratings, on the raters' scale.
    mean_ratings: NDArray[np.float64] | None = None
    ids: Sequence[str] = ()
    # The number of reference answers at the end of `essays`. They have no ids.
    reference_count: int = 0
    # The essay encoder that gave the embeddings of `essays`.
    encoder_name: str | None = None


def select_essay_encoder(task: Task, settings: Settings) -> EssayEncoder | None:
    """Return the encoder to train with. Only the combined method uses one."""
    return find_essay_encoder(task.language) if settings.method == "combined" else None


def encode_analyses(
    encoder: EssayEncoder | None, analyses: Sequence[Analysis]
) -> NDArray[np.float32]:
    """Return the mean vectors, of shape (n_essays, d), where d is 0 if `encoder` is None."""
    if encoder is None:
        return np.zeros((len(analyses), 0), dtype=np.float32)
    return encoder.encode_essays(analyses)
