"""Score explanations, built from additive feature contributions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from scoring.estimators.essay.constructs import CONSTRUCTS, Construct, Observation
from scoring.features.ngrams import NGRAM_FAMILIES
from scoring.features.spec import FeatureSpec
from scoring.numerics.arrays import Float32Array, Float64Array
from scoring.numerics.score_calibration import ScoreCalibration
from scoring.results import ASPECTS, Aspect, Explanation, Neighbour, Reason

MAX_REASONS, MAX_OBSERVATIONS = 5, 2
# For a smaller absolute z-score, "more than most essays" would mislead.
MIN_OBSERVATION_Z_SCORE = 0.3
# A reason's minimum contribution, in standard deviations of the grades, and its minimum effect.
MIN_CONTRIBUTION, MIN_EFFECT = 0.02, 0.005
# The encoder's term counts towards this aspect for a trait of this kind, and otherwise to style.
ENCODER_ASPECTS: dict[str, Aspect] = {"content": "content", "mechanics": "mechanics"}
OVERALL_NAME = "overall"
OVERALL_WORDING = "Overall impression: in other respects it reads as {} work than most essays"


@dataclass(frozen=True, eq=False)
class BoundObservation:
    """An observation, with the columns that its features have in one model."""

    observation: Observation
    # The first one decides the direction.
    columns: list[int]
    sign: int


class Explainer:
    """A converter of one trait's contributions to per-aspect shares and reasons by construct."""

    def __init__(self, feature_specs: Sequence[FeatureSpec], trait_kind: str) -> None:
        self._encoder_aspect = ENCODER_ASPECTS.get(trait_kind, "style")
        aspects = [
            *(spec.aspect for spec in feature_specs),
            "content",
            *NGRAM_FAMILIES.values(),
            self._encoder_aspect,
        ]
        self._aspect_indices = np.array([ASPECTS.index(aspect) for aspect in aspects])
        input_names = list_input_names(feature_specs)
        self._constructs = [
            construct for construct in CONSTRUCTS if trait_kind in construct.trait_kinds
        ]
        # Shape (n_constructs, n_inputs).
        self._membership = np.array(
            [[name in each.input_names for name in input_names] for each in self._constructs], float
        )
        feature_columns = {spec.name: column for column, spec in enumerate(feature_specs)}
        self._observations = [
            list(_bind_observations(construct, feature_columns)) for construct in self._constructs
        ]

    def build_explanation(
        self,
        calibration: ScoreCalibration,
        estimate: float,
        z_scores: Float32Array,
        contributions: Float32Array,
        nearest: tuple[Neighbour, ...],
    ) -> Explanation:
        """Return the explanation of `estimate`, with `contributions` converted to scale points.

        `z_scores` has shape (n_features,), and `contributions` a value for each name of
        `list_input_names`. The conversion factor is the secant slope of `calibration` over the
        summed contributions.
        """
        total = float(contributions.sum(dtype=float))
        raw = calibration.compute_raw_score(estimate)
        # If the contributions sum to about 0, a finite difference gives the local slope instead.
        difference = total if abs(total) > 0.01 else 0.01
        slope = (raw - calibration.compute_raw_score(estimate - difference)) / difference
        points = contributions.astype(float) * slope
        aspect_sums = np.bincount(self._aspect_indices, points, len(ASPECTS)).round(4).tolist()
        return Explanation(
            round(raw - sum(aspect_sums), 4),
            dict(zip(ASPECTS, aspect_sums, strict=True)),
            self._build_reasons(z_scores, points, max(MIN_CONTRIBUTION * slope, MIN_EFFECT)),
            nearest,
        )

    def _build_reasons(
        self, z_scores: Float32Array, points: Float64Array, min_effect: float
    ) -> tuple[Reason, ...]:
        """Return the largest constructs that can be stated, then the rest as one reason."""
        reasons = []
        z_values, point_values = z_scores.tolist(), points.tolist()
        for construct, observations, effect in zip(
            self._constructs, self._observations, (self._membership @ points).tolist(), strict=True
        ):
            if abs(effect) >= min_effect and (
                phrases := _select_phrases(observations, effect, z_values, point_values)
            ):
                wording = f"{construct.title}: {' and '.join(phrases)} than most essays"
                reasons.append(Reason(construct.name, wording, construct.aspect, round(effect, 4)))
        reasons = sorted(reasons, key=lambda reason: -abs(reason.effect))[: MAX_REASONS - 1]
        total = sum(point_values)
        remainder = total - sum(reason.effect for reason in reasons)
        # A remainder that opposes the total only offsets correlated constructs.
        if abs(remainder) >= min_effect and remainder * total > 0:
            wording = OVERALL_WORDING.format("stronger" if remainder > 0 else "weaker")
            reasons.append(Reason(OVERALL_NAME, wording, self._encoder_aspect, round(remainder, 4)))
        return tuple(reasons)


def list_input_names(feature_specs: Sequence[FeatureSpec]) -> list[str]:
    """Return a name for each contribution. A feature of an n-gram family has the family's name."""
    family_names = [family.replace(" ", "_") for family in NGRAM_FAMILIES]
    feature_names = [
        next(name for name in family_names if spec.name.endswith(name))
        if spec.family
        else spec.name
        for spec in feature_specs
    ]
    return [*feature_names, "lsa_vector", *family_names, "encoder"]


def _bind_observations(
    construct: Construct, feature_columns: dict[str, int]
) -> Iterator[BoundObservation]:
    for observation in construct.observations:
        if names := [name for name in observation.signs if name in feature_columns]:
            columns = [feature_columns[name] for name in names]
            yield BoundObservation(observation, columns, observation.signs[names[0]])


def _select_phrases(
    observations: Sequence[BoundObservation],
    effect: float,
    z_scores: Sequence[float],
    points: Sequence[float],
) -> list[str]:
    """Return the wording of the observations that account for a construct's `effect`.

    An observation qualifies if the essay differs from the class in the direction of `effect`, and
    the model weighed it in that direction too. None does if, on balance, the construct's
    observations point the other way: correlated features can give a weight a backward sign.
    """
    direction = 1 if effect > 0 else -1
    strengths = [direction * bound.sign * z_scores[bound.columns[0]] for bound in observations]
    if sum(strengths) <= 0:
        return []
    candidates = [
        (weight, bound.observation.strong if effect > 0 else bound.observation.weak)
        for bound, strength in zip(observations, strengths, strict=True)
        if strength >= MIN_OBSERVATION_Z_SCORE
        and (weight := direction * sum(points[column] for column in bound.columns)) > 0
    ]
    return [phrase for _, phrase in sorted(candidates, reverse=True)[:MAX_OBSERVATIONS]]
