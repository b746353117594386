"""Leave-one-out evaluation of a classifier."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from scoring.estimators.classification.classifier import LeaveOneOutPrediction
from scoring.numerics.probability_calibration import compute_calibration_error

MAX_LISTED = 20
# An example is suspect if its held-out prediction differs with at least this confidence.
SUSPECT_CONFIDENCE = 0.7


@dataclass(frozen=True)
class LabelMetrics:
    label: str
    examples: int
    # None for a label that was never predicted.
    precision: float | None
    recall: float
    f1: float


@dataclass(frozen=True)
class Confusion:
    label: str
    predicted: str
    count: int


@dataclass(frozen=True)
class LabelReport:
    checked: int
    accuracy: float
    # The accuracy of always predicting the most frequent label.
    baseline: float
    macro_f1: float
    calibration_error: float
    labels: tuple[LabelMetrics, ...]
    # Most frequent first.
    confusions: tuple[Confusion, ...]
    # Possibly mislabelled examples, in descending order of confidence.
    suspects: tuple[LeaveOneOutPrediction, ...]


def build_label_report(predictions: Sequence[LeaveOneOutPrediction]) -> LabelReport:
    pairs = Counter((prediction.label, prediction.predicted) for prediction in predictions)
    true_counts, predicted_counts = (
        Counter(prediction.label for prediction in predictions),
        Counter(prediction.predicted for prediction in predictions),
    )
    labels = tuple(
        LabelMetrics(
            label,
            count,
            pairs[label, label] / predicted_counts[label] if predicted_counts[label] else None,
            pairs[label, label] / count,
            2 * pairs[label, label] / (count + predicted_counts[label]),
        )
        for label, count in sorted(true_counts.items())
    )
    is_correct = np.array([prediction.label == prediction.predicted for prediction in predictions])
    confusions = [Confusion(*pair, n) for pair, n in pairs.most_common() if pair[0] != pair[1]]
    suspects = [
        prediction
        for prediction in predictions
        if prediction.label != prediction.predicted and prediction.confidence >= SUSPECT_CONFIDENCE
    ]
    return LabelReport(
        len(predictions),
        float(is_correct.mean()),
        max(true_counts.values()) / len(predictions),
        fmean(metrics.f1 for metrics in labels),
        compute_calibration_error(
            np.array([prediction.confidence for prediction in predictions]), is_correct
        ),
        labels,
        tuple(confusions[:MAX_LISTED]),
        tuple(sorted(suspects, key=lambda prediction: -prediction.confidence)[:MAX_LISTED]),
    )
