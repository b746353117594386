"""A simulated teacher and class, judged by the functions that the pages and `grade` call."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from scoring.estimators.essay.rubric_model import RubricModel
from scoring.experiments.model_evidence import build_model_evidence, get_held_out_scores
from scoring.psychometrics import acceptance
from scoring.psychometrics.rubric_evidence import RubricEvidence, ScoreTable
from scoring.results import Result, Score
from scoring.task import Essay, Task
from scoring.text.analysis import analyse_text
from scoring.training import Training


class Classroom:
    """The essays of one assignment. Training sees an essay's scores only once it is graded."""

    def __init__(
        self,
        task: Task,
        essays: Sequence[Essay],
        weights: Sequence[float] = (1,),
        rubric: RubricModel | None = None,
        earlier: Sequence[ScoreTable] = (),
    ) -> None:
        self.task, self.essays, self.weights = task, {e.id: e for e in essays}, weights
        self.rubric, self.earlier = rubric, earlier
        self.trait_names = [trait.name for trait in task.traits]
        # The ids of the graded essays in order, and of those graded blind.
        self.graded_ids: list[str] = []
        self.blind_ids: list[str] = []
        # By essay id: the number of grades that the model had, and its scores before this grade.
        self._recorded: dict[str, tuple[int, Mapping[str, Score]]] = {}
        self._analyses = {essay.id: analyse_text(essay.text, task.language) for essay in essays}
        self._space = self._build_training().build_space()
        self._retrain()

    def grade_essays(self, essay_ids: Sequence[str], *, is_blind: bool = True) -> None:
        """Reveal the human scores of `essay_ids`, and retrain once."""
        for essay_id in essay_ids:
            scores = self.ungraded[essay_id].scores
            if self.rubric or not any(score.provisional for score in scores.values()):
                self._recorded[essay_id] = len(self.graded_ids), scores
        self.graded_ids += essay_ids
        self.blind_ids += essay_ids if is_blind else ()
        self._retrain()

    def select_next_essays(self, count: int, *, with_spot_check: bool = True) -> list[str]:
        """Return the next `count` essays in the order of the pages, or else of `grade --next`."""
        unflagged = [essay_id for essay_id, result in self.ungraded.items() if not result.flags]
        ranked = list(dict.fromkeys([*self.model.next_to_grade, *unflagged, *self.ungraded]))
        earlier_count, selected = sum(len(table.raw) for table in self.earlier), list[str]()
        for index in range(min(count, len(ranked))):
            essay_id = None
            if with_spot_check and acceptance.is_spot_check_due(
                len(self.blind_ids) + index, earlier_count, len(self.essays)
            ):
                essay_id = acceptance.select_spot_check_essay(set(unflagged) - set(selected))
            selected.append(essay_id or next(item for item in ranked if item not in selected))
        return selected

    def get_graded_table(self, *, with_recorded_scores: bool) -> ScoreTable:
        essays = [self.essays[essay_id] for essay_id in self.blind_ids]
        oldest = len(self.graded_ids) - acceptance.count_recent_grades(len(self.essays))
        rows = []
        for essay, scores in zip(essays, get_held_out_scores(self.model, essays), strict=True):
            graded_count, recorded = self._recorded.get(essay.id, (oldest - 1, {}))
            is_recent = with_recorded_scores and graded_count >= oldest
            rows.append((recorded if is_recent else scores, essay.scores))
        return ScoreTable.from_results(self.trait_names, rows)

    def get_ungraded_table(self) -> ScoreTable:
        """Return the unflagged ungraded essays, with the human scores that are yet to be given."""
        rows = [
            (result.scores, self.essays[essay_id].scores)
            for essay_id, result in self.ungraded.items()
            if not result.flags
        ]
        return ScoreTable.from_results(self.trait_names, rows)

    def get_page_evidence(self) -> RubricEvidence:
        ungraded = self.get_ungraded_table()
        return RubricEvidence(
            [trait.scale for trait in self.task.traits],
            self.weights,
            self.get_graded_table(with_recorded_scores=True),
            ScoreTable.from_machine_scores(ungraded.raw, ungraded.score),
            self.earlier,
        )

    def get_command_evidence(self) -> RubricEvidence:
        graded = [self.essays[essay_id] for essay_id in self.graded_ids]
        return build_model_evidence(self.model, graded, list(self.ungraded.values()))

    def _build_training(self) -> Training:
        essays = [
            essay if essay.id in self.graded_ids else Essay(essay.id, essay.text)
            for essay in self.essays.values()
        ]
        # A teacher gives one final score, and no separate ratings.
        return Training(self.task, [replace(e, ratings={}) for e in essays], rubric=self.rubric)

    def _retrain(self) -> None:
        self.model = self._build_training().fit(self._space)
        ids = [essay_id for essay_id in self.essays if essay_id not in self.graded_ids]
        results = self.model.score([self._analyses[essay_id] for essay_id in ids])
        self.ungraded: dict[str, Result] = dict(zip(ids, results, strict=True))
