"""The similarity of any two texts."""

from dataclasses import dataclass

import numpy as np

from scoring.embeddings.lsa.space import Space
from scoring.numerics.arrays import Float64Array
from scoring.similarity.passages import (
    compare_passages,
    get_content_stems,
    vectorize_text,
)
from scoring.uses.inputs import analyse_input

MAX_SHARED_WORDS = 10


@dataclass(frozen=True)
class Similarity:
    # From 0 to 1. Texts on different subjects seldom reach 0.25.
    similarity: float
    # The component cosines. One is None if there is no space, or no encoder for the language.
    words: float
    lsa: float | None
    encoder: float | None
    # The shared words with the largest contributions, as spelt in the first text.
    shared: tuple[str, ...]


def similarity(
    first: str, second: str, language: str = "en", space: Space | None = None
) -> Similarity:
    """Return the similarity of `first` and `second`, its components and their top shared words."""
    analysis = analyse_input(first, language)
    first_vectors, second_vectors = (
        vectorize_text(analysis, space),
        vectorize_text(analyse_input(second, language), space),
    )
    cosines = compare_passages(first_vectors, second_vectors)

    stems, first_indices, second_indices = np.intersect1d(
        first_vectors.words.keys, second_vectors.words.keys, return_indices=True
    )
    ranked_stems = stems[
        np.argsort(
            -first_vectors.words.weights[first_indices]
            * second_vectors.words.weights[second_indices],
            kind="stable",
        )
    ]
    token_stems, tokens = get_content_stems(analysis)
    shared = [
        analysis.tokens[tokens[(token_stems == stem).argmax()]]
        for stem in ranked_stems[:MAX_SHARED_WORDS]
    ]
    return Similarity(
        similarity=cosines.overall.item(),
        words=cosines.words.item(),
        lsa=_get_scalar(cosines.lsa),
        encoder=_get_scalar(cosines.encoder),
        shared=tuple(shared),
    )


def _get_scalar(matrix: Float64Array | None) -> float | None:
    return None if matrix is None else matrix.item()
