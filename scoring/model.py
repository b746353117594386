"""The trained model, which holds everything required to score texts for one task."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat

from scoring import archive
from scoring.embeddings.lsa.space import Space
from scoring.errors import InputError
from scoring.estimators.essay.rubric_model import RubricModel
from scoring.estimators.essay.scorer import EssayScorer
from scoring.estimators.protocol import ScoreEstimator, ScoringRequest
from scoring.estimators.short_answer.model import ShortAnswerEstimator
from scoring.integrity.validity import ValidityChecker
from scoring.results import Result, Score
from scoring.task import MAX_TEXT_CHARACTERS, Markup, Trait
from scoring.text.analysis import Analysis
from scoring.text.word_count import count_words


@dataclass(frozen=True, eq=False)
class Model:
    traits: tuple[Trait, ...]
    language: str
    validity_checker: ValidityChecker
    space: Space
    # An archive may hold only the classes that this annotation names.
    scorer: EssayScorer | ShortAnswerEstimator

    @property
    def estimator(self) -> ScoreEstimator:
        return self.scorer

    def score(
        self,
        texts: Iterable[str | Analysis],
        explain: bool = False,
        markups: Sequence[Markup] | None = None,
        with_sentences: bool = True,
    ) -> list[Result]:
        """Return one result for each of `texts`, independent of the other texts.

        An `Analysis` in `texts` must be in `self.language`. `markups` is parallel to `texts`. If
        `with_sentences` is False, explanations name no sentences, which is much faster. Raise
        InputError if a text is longer than `MAX_TEXT_CHARACTERS`.
        """
        documents = list(zip(texts, markups or repeat(Markup()), strict=False))
        for text, _ in documents:
            check_length(text if isinstance(text, str) else text.text)
        results = self.estimator.predict(
            ScoringRequest(
                documents,
                self.traits,
                self.language,
                self.validity_checker,
                self.space,
                explain,
                with_sentences,
            )
        )
        # The estimators count tokens, and users expect a word processor's count.
        return [
            replace(result, words=count_words(text if isinstance(text, str) else text.text))
            for result, (text, _) in zip(results, documents, strict=True)
        ]

    @cached_property
    def held_out_scores(self) -> Mapping[str, Mapping[str, Score]]:
        """The cross-validated score of each graded training essay, by trait name and essay id."""
        return {
            trait.name: self.estimator.get_held_out_scores(index, explain=True)
            for index, trait in enumerate(self.traits)
        }

    @property
    def next_to_grade(self) -> tuple[str, ...]:
        """The ids of the ungraded essays whose grades would be most informative, best first."""
        return self.estimator.next_to_grade

    @property
    def encoder_name(self) -> str | None:
        return self.estimator.encoder_name

    @property
    def rubric(self) -> RubricModel | None:
        """What the model learnt from other prompts. `Training` takes it to repeat the fit."""
        return self.scorer.rubric if isinstance(self.scorer, EssayScorer) else None

    def to_bytes(self) -> bytes:
        return archive.pack_object(self)

    @classmethod
    def from_bytes(cls, packed: bytes) -> Model:
        return archive.unpack_object(cls, packed)


def check_length(text: str, name: str = "A text") -> None:
    """Raise InputError, naming the text `name`, if `text` exceeds `MAX_TEXT_CHARACTERS`."""
    if len(text) > MAX_TEXT_CHARACTERS:
        raise InputError(
            f"{name} has {len(text):,} characters, and the limit is {MAX_TEXT_CHARACTERS:,}."
        )
