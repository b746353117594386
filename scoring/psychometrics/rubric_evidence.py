"""The evidence on each trait of a rubric, and on the grade that the traits add up to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from scoring.psychometrics.error_model import ScoreMoments, ScorePairs
from scoring.psychometrics.estimates import FloatArray
from scoring.psychometrics.forecast import ScoreEvidence, get_close_margin
from scoring.results import Score
from scoring.scale import Scale


class ScoreTable(NamedTuple):
    """Scores of one prompt's essays, each of shape (n_essays, n_traits), NaN where missing."""

    raw: FloatArray
    score: FloatArray
    human: FloatArray

    @classmethod
    def from_machine_scores(cls, raw: FloatArray, score: FloatArray) -> ScoreTable:
        return cls(raw, score, np.full_like(raw, np.nan))

    @classmethod
    def from_results(
        cls,
        trait_names: Sequence[str],
        essays: Sequence[tuple[Mapping[str, Score], Mapping[str, float]]],
    ) -> ScoreTable:
        """Build the table from each essay's machine scores and human scores, by trait name."""
        cells = np.full((3, len(essays), len(trait_names)), np.nan)
        for row, (machine, human) in enumerate(essays):
            for column, name in enumerate(trait_names):
                if score := machine.get(name):
                    cells[:, row, column] = score.raw, score.score, human.get(name, np.nan)
        return cls(*cells)

    def combine_traits(self, weights: FloatArray) -> ScorePairs:
        """Return the weighted sums, which are NaN if a trait of non-zero weight is missing."""
        is_counted = weights > 0
        return ScorePairs(*(values[:, is_counted] @ weights[is_counted] for values in self))

    def get_compared_pairs(self, weights: FloatArray) -> ScorePairs:
        pairs = self.combine_traits(weights)
        is_complete = ~np.isnan(pairs.raw + pairs.human)
        return ScorePairs(*(values[is_complete] for values in pairs))


@dataclass(frozen=True, eq=False)
class RubricEvidence:
    scales: Sequence[Scale]
    # Each trait's weight in the grade, or 0 if it does not count. At least one is positive.
    weights: Sequence[float]
    graded: ScoreTable
    # The essays to describe. Their `human` scores are not read.
    ungraded: ScoreTable
    # The graded essays of the rubric's other prompts.
    earlier: Sequence[ScoreTable] = ()
    # The same by trait index, where the essays' scores are not available.
    earlier_moments: Mapping[int, ScoreMoments] = field(default_factory=dict)

    @cached_property
    def traits(self) -> list[ScoreEvidence]:
        return [self._build_evidence(weights) for weights in np.eye(len(self.scales))]

    @cached_property
    def total_weights(self) -> FloatArray:
        return np.array(self.weights) / sum(self.weights)

    @cached_property
    def total(self) -> ScoreEvidence:
        """The evidence on the weighted mean of the traits, whose margin is their mean margin."""
        if self.total_weights.max() == 1:
            return self.traits[int(self.total_weights.argmax())]
        return self._build_evidence(self.total_weights)

    def _build_evidence(self, weights: FloatArray) -> ScoreEvidence:
        raw, score, _ = self.ungraded.combine_traits(weights)
        bounds = weights @ np.array(
            [(s.minimum, s.maximum, s.step, get_close_margin(s)) for s in self.scales]
        )
        earlier = [table.get_compared_pairs(weights).compute_moments() for table in self.earlier]
        earlier += (value for index, value in self.earlier_moments.items() if weights[index] == 1)
        return ScoreEvidence(
            self.graded.get_compared_pairs(weights),
            earlier,
            raw[~np.isnan(raw)],
            score[~np.isnan(raw)],
            *bounds.tolist(),
        )
