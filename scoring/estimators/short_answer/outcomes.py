"""Encoding of scores and labels as regression targets, and decoding of the estimates.

A credit is a grade as a fraction of the full score, from 0 to 1.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import NormalDist

import numpy as np

from scoring.estimators.short_answer.question import AnswerPrediction, Grade, Question
from scoring.numerics import probability_calibration, score_calibration
from scoring.numerics.arrays import Float64Array
from scoring.numerics.grade_distribution import PRIOR_CORRELATION, GradeDistribution
from scoring.numerics.probability_calibration import PlattScaling, fit_platt_scaling
from scoring.numerics.score_calibration import MIN_TRUSTED_GRADES
from scoring.results import Score
from scoring.scale import Scale

# The prior standard deviation of credits, and its strength as a number of grades.
PRIOR_STD, STD_PRIOR_STRENGTH = 0.3, 2
# A human score agrees with the predicted score if their credits differ by at most this.
AGREEMENT_TOLERANCE = 0.1
PRIOR_INVERSE_TEMPERATURE = 1.8
CONTRADICTION_LABEL_PREFIX = "contradict"
CAPPED_CONFIDENCE = 0.5


@dataclass(frozen=True, eq=False)
class ScoreTarget:
    """The target encoding and calibration of a question with a scale."""

    scale: Scale
    calibration: score_calibration.ScoreCalibration | None = None
    # Root mean squared error of the held-out estimates, as a credit.
    error: float = PRIOR_STD
    adjustment: PlattScaling = field(default_factory=PlattScaling)

    def get_credit(self, grade: Grade) -> float:
        return (float(grade) - self.scale.minimum) / self._width

    def encode_grades(self, grades: Sequence[Grade]) -> Float64Array:
        return self.encode_credits(np.array([self.get_credit(grade) for grade in grades]))

    def encode_credits(self, credits: Float64Array) -> Float64Array:
        return credits.reshape(-1, 1)

    def calibrate(self, held_out: Float64Array, grades: Sequence[Grade]) -> ScoreTarget:
        """Return a copy calibrated on `held_out` estimates (n_grades, 1) and `grades`."""
        scores = np.array(grades, dtype=float)
        # Rounding adds variance step**2 / 12, which matters on a scale with few points.
        prior = math.sqrt(PRIOR_STD**2 + (self.scale.step / self._width) ** 2 / 12)
        line = GradeDistribution(
            float(scores.mean()) if len(scores) else self._convert_to_points(0.5),
            self._width * estimate_std(self.encode_grades(grades), prior),
            PRIOR_CORRELATION,
        )
        estimates = (self._convert_to_points(held_out[:, 0]) - line.mean) / line.sd
        if not len(scores):
            calibration = score_calibration.fit_score_calibration(
                self.scale, line, np.zeros(1), np.ones(1), np.full(1, np.nan)
            )
        else:
            calibration = score_calibration.fit_score_calibration(
                self.scale, line, estimates, np.ones(len(scores)), scores
            )
        # Stretching about the mean grade is shrunk towards 1 while few grades determine that mean.
        shrinkage = len(scores) / (len(scores) + MIN_TRUSTED_GRADES)
        calibration = replace(
            calibration,
            variance_matching_factor=1 + (calibration.variance_matching_factor - 1) * shrinkage,
        )
        errors = held_out[:, 0].clip(0, 1) - self.encode_grades(grades)[:, 0]
        squared_error = errors @ errors + STD_PRIOR_STRENGTH * prior**2
        unadjusted = ScoreTarget(
            self.scale, calibration, math.sqrt(squared_error / (len(scores) + STD_PRIOR_STRENGTH))
        )
        predictions = [unadjusted.decode(estimate) for estimate in held_out]
        agreements = [
            self.is_agreement(prediction.grade or 0, grade)
            for prediction, grade in zip(predictions, grades, strict=True)
        ]
        confidences = np.array([prediction.confidence for prediction in predictions])
        return replace(
            unadjusted, adjustment=fit_platt_scaling(confidences, np.array(agreements, dtype=bool))
        )

    def is_agreement(self, grade: Grade, other: Grade) -> bool:
        return abs(float(grade) - float(other)) <= self._agreement_radius + 1e-9

    def decode(self, estimates: Float64Array) -> AnswerPrediction:
        """Return the prediction for `estimates`, of shape (1,).

        Its confidence is the adjusted normal probability that a human score agrees with it.
        """
        assert self.calibration
        expected = self._convert_to_points(float(estimates[0]))
        score = self.calibration.compute_score(
            (expected - self.calibration.grade_mean) / self.calibration.grade_sd, 1
        )
        distribution, scale = NormalDist(expected, self.error * self._width), self.scale
        low, high = score.score - self._agreement_radius, score.score + self._agreement_radius
        below = distribution.cdf(low) if low > scale.minimum else 0
        probability = (distribution.cdf(high) if high < scale.maximum else 1) - below
        confidence = round(float(self.adjustment(np.array(probability))), 4)
        return AnswerPrediction(0, score, None, confidence, score.provisional)

    def cap_credit(
        self, prediction: AnswerPrediction, credit: float, is_contradiction: bool
    ) -> AnswerPrediction:
        """Return `prediction` capped at `credit`.

        The interval keeps its upper bound, because the detected contradiction may be a false
        positive.
        """
        assert prediction.score
        raw = round(self._convert_to_points(credit), 4)
        point = self.scale.round_to_point(raw)
        # While the model is provisional, rounding must not raise a capped answer to half credit.
        if prediction.provisional and point > raw:
            raw = point = self.scale.round_to_point(point - self.scale.step)
        if prediction.score.score <= point:
            return prediction
        low, doubt = (
            min(prediction.score.low, point),
            max(prediction.score.doubt, CAPPED_CONFIDENCE),
        )
        score = replace(prediction.score, score=point, raw=raw, low=low, doubt=doubt)
        return replace(
            prediction, score=score, confidence=min(prediction.confidence or 0, CAPPED_CONFIDENCE)
        )

    def override_grade(
        self, prediction: AnswerPrediction, grade: Grade, confidence: float
    ) -> AnswerPrediction:
        assert prediction.score
        point = self.scale.round_to_point(float(grade))
        low, high = min(prediction.score.low, point), max(prediction.score.high, point)
        score = Score(
            point, float(grade), low, high, prediction.provisional, round(1 - confidence, 4)
        )
        return replace(prediction, score=score, confidence=confidence)

    @property
    def best_grade(self) -> Grade:
        return self.scale.maximum

    @property
    def _agreement_radius(self) -> float:
        """The distance to half a step beyond the farthest scale point that agrees."""
        steps = math.floor(AGREEMENT_TOLERANCE * self._width / self.scale.step + 1e-9)
        return (steps + 0.5) * self.scale.step

    @property
    def _width(self) -> float:
        return self.scale.maximum - self.scale.minimum

    def _convert_to_points[Share: (float, Float64Array)](self, credit: Share) -> Share:
        return self.scale.minimum + self._width * credit


@dataclass(frozen=True, eq=False)
class LabelTarget:
    """The target encoding and calibration of a question with ranked labels."""

    labels: tuple[str, ...]
    calibration: probability_calibration.ProbabilityCalibration | None = None
    provisional: bool = True

    def get_credit(self, grade: Grade) -> float:
        ranked = self._ranked_labels
        return 1 - ranked.index(str(grade)) / (len(ranked) - 1) if grade in ranked else 0

    def encode_grades(self, grades: Sequence[Grade]) -> Float64Array:
        return np.eye(len(self.labels))[[self.labels.index(str(grade)) for grade in grades]]

    def encode_credits(self, credits: Float64Array) -> Float64Array:
        """Return shape (n_credits, n_labels): each credit interpolated between ranked labels."""
        label_credits = np.array([self.get_credit(label) for label in self.labels])
        weights = 1 - abs(credits.clip(0, 1).reshape(-1, 1) - label_credits) * (
            len(self._ranked_labels) - 1
        )
        return np.asarray(weights.clip(0) * np.isin(self.labels, self._ranked_labels))

    def calibrate(self, held_out: Float64Array, grades: Sequence[Grade]) -> LabelTarget:
        label_indices = self.encode_grades(grades).argmax(axis=1)
        prior = PRIOR_INVERSE_TEMPERATURE * (2 - 1 / (1 + len(grades) / 10))
        calibration = probability_calibration.fit_probability_calibration(
            held_out, label_indices, prior
        )
        return LabelTarget(self.labels, calibration, len(grades) < MIN_TRUSTED_GRADES)

    def is_agreement(self, grade: Grade, other: Grade) -> bool:
        return grade == other

    def decode(self, estimates: Float64Array) -> AnswerPrediction:
        assert self.calibration
        confidence = round(float(self.calibration.predict_probabilities(estimates[None]).max()), 4)
        return AnswerPrediction(
            0, None, self.labels[estimates.argmax()], confidence, self.provisional
        )

    def cap_credit(
        self, prediction: AnswerPrediction, credit: float, is_contradiction: bool
    ) -> AnswerPrediction:
        label = next(
            label
            for label in self._ranked_labels
            if self.get_credit(label) <= credit + AGREEMENT_TOLERANCE
        )
        if is_contradiction:
            label = next(
                (candidate for candidate in self.labels if candidate not in self._ranked_labels),
                label,
            )
        if self.get_credit(prediction.label or label) <= self.get_credit(label):
            return prediction
        return replace(
            prediction, label=label, confidence=min(prediction.confidence or 0, CAPPED_CONFIDENCE)
        )

    def override_grade(
        self, prediction: AnswerPrediction, grade: Grade, confidence: float
    ) -> AnswerPrediction:
        return replace(prediction, label=str(grade), confidence=confidence)

    @property
    def best_grade(self) -> Grade:
        return self._ranked_labels[0]

    @property
    def _ranked_labels(self) -> list[str]:
        ranked = [
            candidate
            for candidate in self.labels
            if not candidate.casefold().startswith(CONTRADICTION_LABEL_PREFIX)
        ]
        return ranked if len(ranked) > 1 else list(self.labels)


def build_target(question: Question) -> ScoreTarget | LabelTarget:
    return ScoreTarget(question.scale) if question.scale else LabelTarget(question.labels)


def estimate_std(targets: Float64Array, prior: float = PRIOR_STD) -> float:
    """Return the root total variance of `targets` (n_answers, n_targets), shrunk towards `prior`.

    With k = `STD_PRIOR_STRENGTH`, it is sqrt((SS + k * prior**2 * min(n_targets, 2)) / (n + k)).
    """
    sum_of_squares = ((targets - targets.mean(axis=0)) ** 2).sum() if len(targets) else 0
    prior_squares = STD_PRIOR_STRENGTH * prior**2 * min(targets.shape[1], 2)
    return math.sqrt((sum_of_squares + prior_squares) / (len(targets) + STD_PRIOR_STRENGTH))
