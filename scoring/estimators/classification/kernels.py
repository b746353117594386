"""Kernels between messages, on embeddings, terms, surface shape and conversation context."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scoring.embeddings.encoder import Encoder
from scoring.estimators.classification.examples import Message, MessageKind
from scoring.estimators.classification.terms import TermIndex, extract_terms, normalize_text
from scoring.numerics.arrays import Float32Array
from scoring.numerics.rbf import compute_rbf_from_products, compute_rbf_kernel
from scoring.similarity.hashed_ngrams import Terms, project_terms

# The prior weight of each kernel, in the order of `ExampleIndex.compute_kernels`.
PRIOR_WEIGHTS = {
    "meaning": 1.0,
    "fine terms": 0.15,
    "coarse terms": 0.1,
    "shape": 0.02,
    "meaning and shape": 0.1,
}
PRIOR_CONTEXT_WEIGHTS = {"meaning and topic": 0.4, "shape and topic": 0.6, "shape and flow": 0.05}
# The topic vector is multiplied by this factor at each turn.
TOPIC_DECAY = 0.7
SHAPE_SCALE = math.sqrt(0.3)
SHAPE_WIDTH = 9


@dataclass(frozen=True, eq=False)
class TurnFeatures:
    """The features of one message, including those of its conversation context."""

    meaning: Float32Array
    terms: tuple[Terms, Terms]
    shape: Float32Array
    # The decayed, normalised sum of the earlier turns' embeddings, or zeros for a first turn.
    topic: Float32Array
    # The previous turn's shape, whether its speaker was the same, and cosines with it and the
    # topic.
    flow: Float32Array


def extract_turn_features(
    messages: Sequence[Message],
    kind: MessageKind,
    encoder: Encoder | None,
    report_progress: Callable[[int], None] = lambda index: None,
) -> Iterator[TurnFeatures]:
    """Yield each message's features. Without `encoder`, the embedding is a term projection."""
    conversation_states: dict[str, tuple[str, TurnFeatures, Float32Array]] = {}
    for index, message in enumerate(messages):
        report_progress(index)
        text = normalize_text(message.text)
        terms = extract_terms(text, kind)
        embedding = encoder.encode([text])[0] if encoder else project_terms(terms[0])
        topic_sum, flow = np.zeros_like(embedding), np.zeros(SHAPE_WIDTH + 4, dtype=np.float32)
        topic = topic_sum
        if message.conversation in conversation_states:
            speaker, previous, topic_sum = conversation_states[message.conversation]
            topic = topic_sum / (np.linalg.norm(topic_sum) or 1)
            is_same_speaker = bool(speaker) and speaker == message.speaker
            flow[:] = (
                *previous.shape / 2,
                1,
                is_same_speaker,
                1.5 * embedding @ previous.meaning,
                1.5 * embedding @ topic,
            )
        turn = TurnFeatures(embedding, terms, _extract_shape(text), topic, flow)
        if message.conversation and text:
            conversation_states[message.conversation] = (
                message.speaker,
                turn,
                TOPIC_DECAY * topic_sum + embedding,
            )
        yield turn


@dataclass(frozen=True, eq=False)
class ExampleIndex:
    """The features of labelled turns, stacked for vectorised comparison with new turns."""

    embeddings: Float32Array
    term_indexes: tuple[TermIndex, TermIndex]
    shapes: Float32Array
    # Both are None if the training examples include no conversation.
    topics: Float32Array | None
    flows: Float32Array | None

    @classmethod
    def from_turns(cls, turns: Sequence[TurnFeatures], has_context: bool) -> ExampleIndex:
        fine, coarse = (
            TermIndex.from_terms([turn.terms[family] for turn in turns]) for family in (0, 1)
        )
        return cls(
            _stack_field(turns, "meaning"),
            (fine, coarse),
            _stack_field(turns, "shape"),
            _stack_field(turns, "topic") if has_context else None,
            _stack_field(turns, "flow") if has_context else None,
        )

    def compute_covariances(
        self, turns: Sequence[TurnFeatures], weights: Sequence[float]
    ) -> tuple[Float32Array, Float32Array]:
        """Return the embedding cosines and the weighted kernel sum, each (n_turns, n_examples)."""
        cosines, kernels = self.compute_kernels(turns)
        total = np.zeros_like(cosines)
        for kernel, weight in zip(kernels, weights, strict=True):
            total += weight * kernel
        return cosines, total

    def compute_kernels(
        self, turns: Sequence[TurnFeatures]
    ) -> tuple[Float32Array, list[Float32Array]]:
        """Return the embedding cosines and the list of kernels, each (n_turns, n_examples)."""
        cosines = _stack_field(turns, "meaning") @ self.embeddings.T
        # The embeddings are unit vectors, so the two norm terms sum to 2.
        semantic = compute_rbf_from_products(2 * cosines, 2, 0)
        shape = compute_rbf_kernel(_stack_field(turns, "shape"), self.shapes)
        fine, coarse = (
            index.compute_cosines([turn.terms[family] for turn in turns])
            for family, index in enumerate(self.term_indexes)
        )
        kernels = [semantic, fine, coarse, shape, semantic * shape]
        if self.topics is not None and self.flows is not None:
            topic = compute_rbf_kernel(_stack_field(turns, "topic"), self.topics)
            flow = compute_rbf_kernel(_stack_field(turns, "flow"), self.flows)
            kernels += [semantic * topic, shape * topic, shape * flow]
        return cosines, kernels


def get_prior_weights(has_context: bool) -> NDArray[np.float64]:
    weights = np.array(
        [*PRIOR_WEIGHTS.values(), *(PRIOR_CONTEXT_WEIGHTS.values() if has_context else ())]
    )
    return weights / weights.sum()


def _extract_shape(text: str) -> Float32Array:
    """Return `SHAPE_WIDTH` length, punctuation and case features that ignore the content."""
    features = (
        math.log1p(len(text)),
        text.endswith("?"),
        "?" in text,
        "!" in text,
        text.endswith("."),
        text[-1:].isalnum(),
        text[:1].islower(),
        not any(map(str.isalpha, text)),
        " " not in text,
    )
    return np.array(features, dtype=np.float32) * np.float32(SHAPE_SCALE)


def _stack_field(turns: Sequence[TurnFeatures], field: str) -> Float32Array:
    return np.array([getattr(turn, field) for turn in turns])
