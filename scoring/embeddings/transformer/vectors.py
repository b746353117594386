"""The essay encoder's results, and their serialised form."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scoring.embeddings.transformer.checkpoints import DIMENSIONS
from scoring.text.analysis import Analysis, Span

_HEADER_DTYPE = np.dtype([("minima", "<f2", DIMENSIONS), ("ranges", "<f2", DIMENSIONS)])
_SENTENCE_DTYPE = np.dtype([("span", "<i4", 2), ("counts", "<i4", 2), ("levels", "u1", DIMENSIONS)])
_MAX_LEVEL = 255


@dataclass(frozen=True, eq=False)
class TextVectors:
    """The mean state of each sentence of one text, in the context of its window."""

    # Character offsets of shape (sentence_count, 2), without what `remove_boilerplate` removes.
    spans: NDArray[np.int32]
    # Of shape (sentence_count,): the encoder's subwords, and the tokens of the `Analysis`.
    subword_counts: NDArray[np.int32]
    token_counts: NDArray[np.int32]
    # Of shape (sentence_count, DIMENSIONS).
    sentence_vectors: NDArray[np.float32]

    def compute_weights(self, credited: Analysis | None = None) -> NDArray[np.float64]:
        """Return each sentence's share of `compute_mean`. They sum to 1, or are all 0.

        `credited` is a selection of this text's tokens. A sentence counts in proportion to its
        subwords and to the fraction of its tokens that are selected.
        """
        weights = self.subword_counts.astype(np.float64)
        if credited is not None:
            bounds = credited.starts.searchsorted(self.spans)
            weights *= (bounds[:, 1] - bounds[:, 0]) / self.token_counts
        return weights / (weights.sum() or 1)

    def compute_mean(self, credited: Analysis | None = None) -> NDArray[np.float32]:
        """Return the essay vector, of shape (DIMENSIONS,). It is zero for a text with no token."""
        return (self.compute_weights(credited) @ self.sentence_vectors).astype(np.float32)

    def to_bytes(self) -> bytes:
        """Serialise with 8 bits for each value, on a linear scale for each dimension."""
        if not len(self.spans):
            return b""
        header = np.zeros((), _HEADER_DTYPE)
        header["minima"] = self.sentence_vectors.min(axis=0)
        residuals = self.sentence_vectors - header["minima"]
        header["ranges"] = residuals.max(axis=0)
        fractions = residuals / np.where(header["ranges"] == 0, 1, header["ranges"])
        rows = np.zeros(len(self.spans), _SENTENCE_DTYPE)
        rows["span"] = self.spans
        rows["counts"] = np.column_stack((self.subword_counts, self.token_counts))
        rows["levels"] = np.rint(fractions.clip(0, 1) * _MAX_LEVEL)
        return header.tobytes() + rows.tobytes()

    @classmethod
    def from_bytes(cls, packed: bytes) -> TextVectors:
        """Raise ValueError if the length of `packed` is not one that `to_bytes` produces."""
        packed = packed or bytes(_HEADER_DTYPE.itemsize)
        header = np.frombuffer(packed, _HEADER_DTYPE, 1)[0]
        rows = np.frombuffer(packed, _SENTENCE_DTYPE, offset=_HEADER_DTYPE.itemsize)
        steps = header["ranges"].astype(np.float32) / _MAX_LEVEL
        vectors = rows["levels"] * steps + header["minima"]
        subword_counts, token_counts = rows["counts"].T.copy()
        return cls(rows["span"].copy(), subword_counts, token_counts, vectors)


@dataclass(frozen=True, eq=False)
class TokenStates:
    """The contextual state of each subword of one passage. The arrays are read-only."""

    # Of shape (subword_count, DIMENSIONS).
    states: NDArray[np.float32]
    # The character offsets of the whole word or punctuation marks that each subword is part of.
    starts: NDArray[np.int32]
    ends: NDArray[np.int32]

    def compute_span_means(self, spans: Sequence[Span]) -> NDArray[np.float32]:
        """Return the mean state of the subwords that overlap each span, or zeros if none does."""
        bounds = np.array(spans, dtype=np.int64).reshape(-1, 2)
        overlaps = (self.starts < bounds[:, 1:]) & (self.ends > bounds[:, :1])
        weights = overlaps / np.maximum(overlaps.sum(axis=1, keepdims=True), 1)
        return weights.astype(np.float32) @ self.states

    def compute_mean(self) -> NDArray[np.float32]:
        return np.asarray(self.states.sum(axis=0) / max(len(self.states), 1))
