"""The short-answer estimator: one scorer for each trait."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from scoring.estimators.protocol import ScoringRequest
from scoring.estimators.short_answer.grouping import group_answers
from scoring.estimators.short_answer.question import UNSCORABLE_MESSAGES, GradedAnswer, Question
from scoring.estimators.short_answer.scorer import ShortAnswerScorer
from scoring.estimators.short_answer.training import fit_scorer
from scoring.progress import ProgressCallback
from scoring.results import Flag, Result, Score, UnscorableCode
from scoring.settings import Settings
from scoring.task import Essay, Task, Trait

MAX_GROUPED_ANSWERS = 600


@dataclass(frozen=True, eq=False)
class ShortAnswerEstimator:
    traits: tuple[Trait, ...]
    scorers: tuple[ShortAnswerScorer, ...]
    # The most typical ungraded answer of each group of similar ones, largest group first.
    next_to_grade: tuple[str, ...]

    @staticmethod
    def is_applicable(task: Task, essays: Sequence[Essay], settings: Settings) -> bool:
        """Return True for a short task whose traits all have a reference or two distinct grades.

        Without either, answers can only be ranked.
        """
        return (task.kind, settings.method) == ("short", "combined") and all(
            _build_question(task, trait).can_fit(
                [answer.grade for answer in _select_graded_answers(essays, trait)]
            )
            for trait in task.traits
        )

    @classmethod
    def fit(
        cls, task: Task, essays: Sequence[Essay], progress: ProgressCallback | None = None
    ) -> ShortAnswerEstimator:
        scorers: list[ShortAnswerScorer] = []

        def report_progress(fraction: float, step: str) -> None:
            if progress:
                progress((len(scorers) + fraction) / len(task.traits), step)

        for trait in task.traits:
            scorers.append(
                fit_scorer(
                    _build_question(task, trait),
                    _select_graded_answers(essays, trait),
                    report_progress,
                )
            )
        ungraded = sorted(
            (essay for essay in essays if not essay.scores), key=lambda essay: essay.id
        )[:MAX_GROUPED_ANSWERS]
        groups = group_answers([essay.text for essay in ungraded], scorers[0].preprocessor)
        leader_ids = (ungraded[group.members[0]].id for group in groups if not group.unscorable)
        return cls(task.traits, tuple(scorers), tuple(leader_ids))

    @property
    def encoder_name(self) -> str | None:
        return self.scorers[0].encoder_name

    @property
    def lsa_dimension_count(self) -> None:
        return None

    def predict(self, request: ScoringRequest) -> list[Result]:
        return [
            self._predict_text(text if isinstance(text, str) else text.text)
            for text, _ in request.documents
        ]

    def get_held_out_scores(self, trait_index: int, explain: bool = False) -> Mapping[str, Score]:
        """Return cross-validated scores by answer id, omitting unscorable or unsampled answers."""
        predictions = self.scorers[trait_index].held_out or {}
        return {
            answer_id: prediction.score
            for answer_id, prediction in predictions.items()
            if prediction.score
        }

    def _predict_text(self, text: str) -> Result:
        predictions = [scorer.predict(text) for scorer in self.scorers]
        if reason := next(
            (prediction.unscorable for prediction in predictions if prediction.unscorable), None
        ):
            code: UnscorableCode = "unreadable" if reason == "gibberish" else "blank"
            return Result(
                predictions[0].word_count, {}, code, (Flag(reason, UNSCORABLE_MESSAGES[reason]),)
            )
        scores = {
            trait.name: prediction.score
            for trait, prediction in zip(self.traits, predictions, strict=True)
            if prediction.score
        }
        flags = {flag.kind: flag for prediction in predictions for flag in prediction.flags}
        return Result(predictions[0].word_count, scores, flags=tuple(flags.values()))


def _build_question(task: Task, trait: Trait) -> Question:
    references = tuple(text for text in task.references if text.strip())
    return Question(task.prompt, references, trait.scale, language=task.language)


def _select_graded_answers(essays: Sequence[Essay], trait: Trait) -> list[GradedAnswer]:
    return [
        GradedAnswer(
            essay.id, essay.text, essay.scores[trait.name], essay.ratings.get(trait.name, ())
        )
        for essay in essays
        if trait.name in essay.scores
    ]
