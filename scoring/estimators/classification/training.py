"""Fitting of a `Classifier` to labelled examples."""

import math
from collections.abc import Iterator, Sequence
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from scoring.embeddings.encoder import find_encoder
from scoring.errors import InputError
from scoring.estimators.classification.classifier import (
    Classifier,
    Expert,
    LeaveOneOutPrediction,
    compute_support,
)
from scoring.estimators.classification.examples import (
    MAX_EXAMPLE_CHARACTERS,
    MAX_EXAMPLES,
    MAX_LABELS,
    LabelledExample,
    Message,
    MessageKind,
    validate_message,
)
from scoring.estimators.classification.kernels import (
    ExampleIndex,
    TurnFeatures,
    extract_turn_features,
    get_prior_weights,
)
from scoring.numerics.arrays import Float32Array
from scoring.numerics.gaussian_process import (
    GaussianProcess,
    invert_with_noise,
    limit_blas_threads,
    optimize_kernel_weights,
)
from scoring.numerics.probability_calibration import fit_probability_calibration
from scoring.progress import ProgressCallback

# An exact fit needs O(n**2) memory, so a larger set is partitioned among several experts, whose
# estimates are averaged (Zhang, Duchi and Wainwright 2013).
EXPERT_SIZE = 10_500
TUNING_SIZE = 1_200
# With several experts, evaluating an example costs a comparison with all of them.
MAX_EVALUATED_ACROSS_EXPERTS = 3_000
BATCH_SIZE = 128
# The target fraction of correctly classified messages that are rejected as "none of these".
FALSE_REJECTION_RATE = 0.001
PRIOR_MIN_SUPPORT = 0.45
MIN_SUPPORT_PRIOR_STRENGTH = 200


def fit_classifier(
    examples: Sequence[LabelledExample],
    kind: MessageKind = "text",
    language: str = "en",
    progress: ProgressCallback = lambda fraction, step: None,
) -> Classifier:
    """Return a classifier. The order of `examples` matters only within a conversation."""
    labels = validate_examples(examples)
    encoder = find_encoder(language) if kind == "text" else None
    # Label names serve as extra examples, which helps most when examples are few.
    name_examples = [
        LabelledExample("", Message(name.replace("_", " ")), name) for name in labels if encoder
    ]
    all_examples = [*examples, *name_examples]

    def report_progress(index: int) -> None:
        if index % 200 == 0:
            progress(0.6 * index / len(all_examples), "Reading the examples")

    features = extract_turn_features(
        [example.message for example in all_examples], kind, encoder, report_progress
    )
    members = sorted(
        (
            pair
            for pair in zip(all_examples, features, strict=True)
            if _is_training_example(pair[0])
        ),
        key=lambda pair: _get_sort_key(pair[0]),
    )
    expert_count = math.ceil(len(members) / EXPERT_SIZE)
    blocks = [members[first::expert_count] for first in range(expert_count)]
    members = [member for block in blocks for member in block]
    turns = [turn for _, turn in members]
    index_by_label = {label: index for index, label in enumerate(labels)}
    label_indices = np.array(
        [index_by_label[example.label] for example, _ in members], dtype=np.int32
    )
    rows = np.split(np.arange(len(members)), np.cumsum([len(block) for block in blocks])[:-1])

    with limit_blas_threads():
        trainer = _ExpertTrainer(turns, label_indices, rows)
        for index in range(expert_count):
            progress(0.6 + 0.35 * index / expert_count, "Learning the labels")
            trainer.add_expert()
        evaluated_rows = np.flatnonzero([bool(example.id) for example, _ in members])
        if expert_count > 1:
            evaluated_rows = evaluated_rows[
                :: math.ceil(len(evaluated_rows) / MAX_EVALUATED_ACROSS_EXPERTS)
            ]
        estimates, max_similarities = trainer.predict_held_out(evaluated_rows)

    calibration = fit_probability_calibration(estimates, label_indices[evaluated_rows])
    predicted, confidences = (
        estimates.argmax(axis=1),
        calibration.predict_probabilities(estimates).max(axis=1),
    )
    return Classifier(
        kind,
        encoder.name if encoder else None,
        labels,
        trainer.base_rates,
        trainer.weights,
        tuple(trainer.experts),
        tuple(example.id for example, _ in members),
        label_indices,
        calibration,
        _estimate_min_support(
            compute_support(estimates, max_similarities)[predicted == label_indices[evaluated_rows]]
        ),
        tuple(
            LeaveOneOutPrediction(
                members[row][0].id,
                labels[label_indices[row]],
                labels[predicted_index],
                round(confidence, 4),
            )
            for row, predicted_index, confidence in zip(
                evaluated_rows, predicted, confidences.tolist(), strict=True
            )
        ),
    )


def validate_examples(examples: Sequence[LabelledExample]) -> tuple[str, ...]:
    """Return the sorted labels, or raise `InputError` if `examples` cannot be fitted."""
    if len(examples) > MAX_EXAMPLES:
        raise InputError(f"There are {len(examples):,} examples. The limit is {MAX_EXAMPLES:,}.")
    for example in examples:
        validate_message(example.message.text, f'Example "{example.id}"')
    if (
        character_count := sum(len(example.message.text) for example in examples)
    ) > MAX_EXAMPLE_CHARACTERS:
        raise InputError(
            f"The examples have {character_count:,} characters. "
            f"The limit is {MAX_EXAMPLE_CHARACTERS:,}."
        )
    labels = tuple(sorted({example.label for example in examples if _is_training_example(example)}))
    if len(labels) < 2:
        description = f'only "{labels[0]}"' if labels else "none"
        raise InputError(f"Examples of at least two labels are needed, and there is {description}.")
    if len(labels) > MAX_LABELS:
        raise InputError(f"There are {len(labels):,} different labels. The limit is {MAX_LABELS}.")
    return labels


class _ExpertTrainer:
    """The experts fitted so far, and their leave-one-out estimates for their own examples."""

    def __init__(
        self,
        turns: Sequence[TurnFeatures],
        label_indices: NDArray[np.int32],
        rows: Sequence[NDArray[np.intp]],
    ) -> None:
        self._turns, self._truth, self._rows = turns, label_indices, rows
        self._contextual = any(turn.flow.any() for turn in turns)
        self.base_rates = (np.bincount(label_indices) / len(label_indices)).astype(np.float32)
        self.weights, self._noise = self._optimize_hyperparameters()
        self.experts: list[Expert] = []
        # A rare label is averaged over only the experts that have seen it.
        has_label = [
            np.bincount(label_indices[expert_rows], minlength=len(self.base_rates)) > 0
            for expert_rows in rows
        ]
        self._shares = (has_label / np.sum(has_label, axis=0)).astype(np.float32)
        self._own_shares = np.zeros((len(turns), len(self.base_rates)), dtype=np.float32)
        self._own_closeness = np.zeros(len(turns), dtype=np.float32)

    def add_expert(self) -> None:
        rows, label_weights = self._rows[len(self.experts)], self._shares[len(self.experts)]
        example_index = ExampleIndex.from_turns(
            [self._turns[row] for row in rows], self._contextual
        )
        covariance = np.empty((len(rows), len(rows)), dtype=np.float32)
        for positions, turns in self._iterate_batches(rows):
            cosines, covariance[positions] = example_index.compute_covariances(turns, self.weights)
            cosines[np.arange(len(positions)), positions] = 0
            self._own_closeness[rows[positions]] = cosines.max(axis=1)
        process, targets = (
            GaussianProcess(invert_with_noise(covariance, self._noise)),
            self._encode_targets(rows),
        )
        self._own_shares[rows] = label_weights * (
            targets - process.compute_held_out_errors(targets)
        )
        self.experts.append(Expert(example_index, label_weights * (process.precision @ targets)))

    def predict_held_out(
        self, evaluated_rows: NDArray[np.intp]
    ) -> tuple[Float32Array, Float32Array]:
        """Return leave-one-out estimates (n_rows, n_labels) and maximum similarities (n_rows,)."""
        estimates = self.base_rates + self._own_shares[evaluated_rows]
        max_similarities = self._own_closeness[evaluated_rows]
        for expert, expert_rows in zip(self.experts, self._rows, strict=True):
            external = np.flatnonzero(~np.isin(evaluated_rows, expert_rows))
            for positions, turns in self._iterate_batches(evaluated_rows[external]):
                contributions, cosines = expert.predict(turns, self.weights)
                indices = external[positions]
                estimates[indices] += contributions
                max_similarities[indices] = np.maximum(
                    max_similarities[indices], cosines.max(axis=1)
                )
        return estimates, max_similarities

    def _optimize_hyperparameters(self) -> tuple[tuple[float, ...], float]:
        rows = np.arange(len(self._turns))[:: math.ceil(len(self._turns) / TUNING_SIZE)]
        turns, targets = [self._turns[row] for row in rows.tolist()], self._encode_targets(rows)
        example_index = ExampleIndex.from_turns(turns, self._contextual)
        batch_kernels = [
            example_index.compute_kernels(batch)[1] for _, batch in self._iterate_batches(rows)
        ]
        kernels = [np.vstack(parts) for parts in zip(*batch_kernels, strict=True)]
        target_std = math.sqrt(1 - float(self.base_rates @ self.base_rates))
        weights, noise = optimize_kernel_weights(
            kernels, get_prior_weights(self._contextual), np.asarray(targets / target_std)
        )
        return tuple(weights.tolist()), noise

    def _encode_targets(self, rows: NDArray[np.intp]) -> NDArray[Any]:
        indicators = np.eye(len(self.base_rates), dtype=np.float32)[self._truth[rows]]
        return np.asarray(indicators - self.base_rates)

    def _iterate_batches(
        self, rows: NDArray[np.intp]
    ) -> Iterator[tuple[NDArray[np.intp], list[TurnFeatures]]]:
        for start in range(0, len(rows), BATCH_SIZE):
            positions = np.arange(start, min(start + BATCH_SIZE, len(rows)))
            yield positions, [self._turns[row] for row in rows[positions]]


def _estimate_min_support(correct_supports: Float32Array) -> float:
    """Return the `FALSE_REJECTION_RATE` quantile of `correct_supports`, shrunk towards a prior."""
    count = len(correct_supports)
    quantile = float(np.quantile(correct_supports, FALSE_REJECTION_RATE)) if count else 0
    prior = min(PRIOR_MIN_SUPPORT, quantile) if count else PRIOR_MIN_SUPPORT
    return prior + (quantile - prior) * count / (count + MIN_SUPPORT_PRIOR_STRENGTH)


def _is_training_example(example: LabelledExample) -> bool:
    return bool(example.label and example.message.text.strip())


def _get_sort_key(example: LabelledExample) -> tuple[str, int, str]:
    """Return a key of label and text hash, so that every nth example is a stratified sample."""
    return example.label, crc32(example.message.text.encode("utf-8", "replace")), example.id
