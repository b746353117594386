"""The interface of a fitted estimator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from scoring.embeddings.lsa.space import Space
from scoring.integrity.validity import ValidityChecker
from scoring.results import Result, Score
from scoring.task import Markup, Trait
from scoring.text.analysis import Analysis


class Estimator[Inputs, Prediction](Protocol):
    """A frozen dataclass that `scoring.archive` can store."""

    @property
    def encoder_name(self) -> str | None:
        """The sentence encoder that `predict` requires, or None if it requires none."""

    def predict(self, inputs: Inputs, /) -> list[Prediction]:
        """Return one prediction for each input, in order."""


@dataclass(frozen=True, eq=False)
class ScoringRequest:
    """Texts to score, with the parts of the model that are stored outside the estimator."""

    # An analysis must be in `language`.
    documents: Sequence[tuple[str | Analysis, Markup]]
    traits: tuple[Trait, ...]
    language: str
    validity_checker: ValidityChecker
    space: Space
    explain: bool
    # Whether an explanation names sentences, which costs about ten times as much as scoring.
    with_sentences: bool = True


class ScoreEstimator(Estimator[ScoringRequest, Result], Protocol):
    """An estimator of rubric scores. No text's result depends on the other texts in a request."""

    @property
    def next_to_grade(self) -> tuple[str, ...]:
        """The ids of the ungraded texts whose grades would be most informative, best first."""

    @property
    def lsa_dimension_count(self) -> int | None:
        """The number of LSA dimensions in which texts are compared, or None if they are not."""

    def get_held_out_scores(self, trait_index: int, explain: bool = False) -> Mapping[str, Score]:
        """Return the cross-validated score of each graded training text, by id.

        A text that the estimator did not train on is absent. `explain` requests explanations,
        where the estimator has them.
        """
