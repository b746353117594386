"""Partitioning of new essays by model, and the training and scoring of each batch."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from assessments.cli.command import FileCommand, ProgressReporter, format_count
from assessments.cli.grades import (
    PERCENT_SCALE,
    GradedEssays,
    TrainingData,
    build_training_data,
    get_numeric_scale,
)
from assessments.cli.inputs import group_by_prompt
from assessments.cli.tasks import PromptConfigSet
from corpora.schemas.essays import EssayRow
from corpora.schemas.letters import LetterScale
from corpora.schemas.rubrics import Rubric, infer_resolution_rule
from corpora.tables.reader import quote_cell
from scoring.errors import InputError
from scoring.estimators.essay.rubric_model import RubricModel
from scoring.estimators.essay.scorer import BATCH_SIZE
from scoring.integrity.rule_based_detector import RuleBasedDetector
from scoring.integrity.validity import fit_validity_checker
from scoring.model import Model, check_length
from scoring.results import UNSCORABLE_REASONS, Flag, Result, Score, UnscorableCode
from scoring.settings import Settings
from scoring.task import Essay, Task, Trait
from scoring.text.analysis import analyse_text
from scoring.training import (
    MAX_IDENTICAL_GRADES,
    MAX_UNGRADED_ESSAYS,
    MIN_GRADED_TO_OMIT_UNGRADED,
    Training,
)

# The approximate time to train on an essay, relative to the time to score one.
_TRAINING_WEIGHT = 3


@dataclass(frozen=True)
class GradingBatch:
    """New essays that share a model."""

    # The file name and any prompt, for messages.
    label: str
    rows: list[EssayRow]
    task: Task
    rubric: Rubric
    # If empty, and there is no `rubric_model`, the batch is ranked without supervision.
    training_essays: list[Essay]
    # The model fitted to other prompts' grades, with `--shared-rubric`.
    rubric_model: RubricModel | None = None

    @property
    def size(self) -> int:
        return _TRAINING_WEIGHT * len(self.training_essays or self.rows) + len(self.rows)


@dataclass(frozen=True)
class ScoredEssay:
    """An input row with its scoring result."""

    row: EssayRow
    result: Result
    rubric: Rubric
    # The one-based rank among the essays recommended for human grading.
    grading_rank: int | None = None
    # The person's grades by trait, if the essay is among the graded ones.
    human_scores: Mapping[str, float] = field(default_factory=dict)

    def get_display_value(self, trait: str, point: float) -> float | str:
        scale = self.rubric[trait]
        return scale.get_name(point) if isinstance(scale, LetterScale) else point


@dataclass(frozen=True)
class GradedBatch:
    batch: GradingBatch
    essays: list[ScoredEssay]
    # None if there was nothing to train on.
    model: Model | None = None

    @property
    def lacks_cohort_checks(self) -> bool:
        """True if there were too few essays for the checks that compare them with each other."""
        return self.model is not None and _lacks_cohort_detector(self.model)


def plan_batches(
    command: FileCommand,
    name: str,
    rows: list[EssayRow],
    grades: GradedEssays | None,
    rubric: Rubric,
    prompt_configs: PromptConfigSet,
) -> list[GradingBatch]:
    """Return a batch per model, validating the inputs of all prompts before any training."""
    new_by_prompt, graded_by_prompt = (
        group_by_prompt(rows),
        group_by_prompt(grades.essays if grades else []),
    )
    if grades and (list(new_by_prompt) == [""] or list(graded_by_prompt) == [""]):
        if len(new_by_prompt) > 1 and any(prompt_configs.texts_by_prompt):
            raise InputError(f'{grades.name}: there is no "prompt" column, as there is in {name}.')
        if max(len(new_by_prompt), len(graded_by_prompt)) > 1:
            command.add_message(
                "Only one table has a prompt column, so all essays share one model."
            )
        new_by_prompt, graded_by_prompt = {"": rows}, {"": grades.essays}
    batches = []
    for key, prompt_rows in new_by_prompt.items():
        prompt_config = prompt_configs.get_config(prompt_rows[0])
        scales = prompt_config.apply_default_scale(rubric)
        prompt_suffix = f", prompt {quote_cell(prompt_rows[0].prompt)}" if key else ""
        label = f"{grades.name if grades else name}{prompt_suffix}"
        if grades and len(graded_by_prompt) + len(new_by_prompt) > 2:
            training_data = _build_prompt_training_data(
                command, label, graded_by_prompt.get(key, []), scales, grades, prompt_config.task
            )
        elif grades and key in graded_by_prompt:
            training_data = build_training_data(command, label, graded_by_prompt[key], scales)
        elif grades:
            raise InputError(
                f"{prompt_rows[0].location}: {grades.name} has no essay for the prompt "
                f"{quote_cell(prompt_rows[0].prompt)}."
            )
        else:
            training_data = TrainingData(
                tuple(
                    Trait(trait, get_numeric_scale(scale or PERCENT_SCALE))
                    for trait, scale in scales.items()
                ),
                [],
            )
        task = replace(prompt_config.task, traits=training_data.traits)
        batches.append(GradingBatch(label, prompt_rows, task, scales, training_data.essays))
    return batches


def _build_prompt_training_data(
    command: FileCommand,
    label: str,
    rows: Sequence[EssayRow],
    rubric: Rubric,
    grades: GradedEssays,
    task: Task,
) -> TrainingData:
    """Return training data for one of several prompts.

    A prompt with constant or missing grades gets provisional scores instead of failing the command.
    """
    constant_traits = [trait for trait in rubric if len(_collect_distinct_scores(rows, trait)) < 2]
    scales = dict(rubric)
    for trait in constant_traits:
        scales[trait] = rubric[trait] or infer_resolution_rule(grades.essays, trait).scale
    training_data = build_training_data(command, label, rows, scales)
    if not constant_traits:
        return training_data
    if not any(essay.scores for essay in training_data.essays):
        command.add_message(f"{label}: no essay is graded, so the scores are provisional.")
        return replace(training_data, essays=[])
    if task.kind == "short" and task.references:
        return training_data
    command.add_message(f"{label}: the grades are all the same, so the scores are provisional.")
    # Training accepts a few equal grades, and centres the ranking on them.
    essays = sorted(training_data.essays, key=lambda essay: (not essay.scores, essay.id))
    max_graded_count = max(min(MAX_IDENTICAL_GRADES, len(essays) - 1), 1)
    for index, essay in enumerate(essays[max_graded_count:], max_graded_count):
        scores = {
            trait: score for trait, score in essay.scores.items() if trait not in constant_traits
        }
        essays[index] = replace(essay, scores=scores)
    return replace(training_data, essays=essays)


def _collect_distinct_scores(rows: Sequence[EssayRow], trait: str) -> set[float]:
    resolved_scores = (row.scores.get(trait) for row in rows)
    scores = {score for score in resolved_scores if isinstance(score, float)}
    return scores | {
        sum(ratings) / len(ratings)
        for row in rows
        if trait not in row.scores and (ratings := row.get_ratings(trait))
    }


def grade_batch(
    batch: GradingBatch,
    settings: Settings,
    explain: bool,
    selection_count: int,
    report_progress: ProgressReporter,
) -> GradedBatch:
    """Train a model and score `batch`. Rank up to `selection_count` essays for human grading."""
    readable_rows = [row for row in batch.rows if any(map(str.isalnum, row.text))]
    if not readable_rows and not batch.training_essays:
        unscored = [ScoredEssay(r, _create_unscored_result(r), batch.rubric) for r in batch.rows]
        return GradedBatch(batch, unscored)
    training_fraction = 1 - len(batch.rows) / batch.size
    essays = batch.training_essays or [
        Essay(row.id, row.text, markup=row.markup) for row in readable_rows
    ]
    model = _fit_model(
        batch,
        essays,
        settings,
        lambda fraction, step: report_progress(training_fraction * fraction, step),
    )
    if batch.training_essays and _lacks_cohort_detector(model):
        model = _refit_validity_checker(model, batch, readable_rows)
    human_scores = {(e.id, e.text): e.scores for e in batch.training_essays if e.scores}
    step, results = f"Scoring {format_count(len(batch.rows), 'essay')}", []
    for start in range(0, len(batch.rows), BATCH_SIZE):
        report_progress(training_fraction + start / batch.size, step)
        rows = batch.rows[start : start + BATCH_SIZE]
        chunk_results = model.score(
            [row.text for row in rows], explain, [row.markup for row in rows]
        )
        for row, result in zip(rows, chunk_results, strict=True):
            if (row.id, row.text) in human_scores:
                result = replace(result, scores=_get_held_out_scores(model, row.id, result))
            results.append(_create_unscored_result(row) if row.error else result)
    ranks = {}
    if selection_count:
        ungraded_results = {
            index: results[index]
            for index, row in enumerate(batch.rows)
            if results[index].scores and (row.id, row.text) not in human_scores
        }
        ranks = _rank_for_grading(batch, model, settings, ungraded_results, selection_count)
    scored = [
        ScoredEssay(
            row, result, batch.rubric, ranks.get(index), human_scores.get((row.id, row.text), {})
        )
        for index, (row, result) in enumerate(zip(batch.rows, results, strict=True))
    ]
    return GradedBatch(batch, scored, model)


def _lacks_cohort_detector(model: Model) -> bool:
    return isinstance(model.validity_checker.detector, RuleBasedDetector)


def _refit_validity_checker(model: Model, batch: GradingBatch, rows: Sequence[EssayRow]) -> Model:
    """Return `model` with a validity checker that is fitted to `rows` as well as its own essays."""
    for row in rows:
        check_length(row.text, row.location)
    markups = {row.text: row.markup for row in rows}
    # A hash order gives an unbiased sample, whatever the order of the rows.
    texts = sorted(markups, key=lambda text: zlib.crc32(text.encode(errors="replace")))
    cohort = {text: markups[text] for text in texts[:MAX_UNGRADED_ESSAYS]}
    cohort |= {essay.text: essay.markup for essay in batch.training_essays}
    analyses = [analyse_text(text, model.language) for text in cohort]
    checker, _ = fit_validity_checker(batch.task, analyses, list(cohort.values()))
    return replace(model, validity_checker=checker)


def _fit_model(
    batch: GradingBatch,
    essays: Sequence[Essay],
    settings: Settings,
    report_progress: ProgressReporter | None = None,
) -> Model:
    try:
        return Training(batch.task, essays, settings, batch.rubric_model).fit(
            progress=report_progress
        )
    except InputError as error:
        raise InputError(f"{batch.label}: {error}") from error


def _create_unscored_result(row: EssayRow) -> Result:
    is_blank = row.error.reason == "empty" if row.error else not row.text.strip()
    code: UnscorableCode = "blank" if is_blank else "unreadable"
    reason = (
        row.error.cause[0].upper() + row.error.cause[1:] if row.error else UNSCORABLE_REASONS[code]
    )
    return Result(0, {}, code, (Flag(code, reason),))


def _get_held_out_scores(model: Model, essay_id: str, result: Result) -> dict[str, Score]:
    """Return the held-out scores of a training essay, whose own grade would bias its prediction."""
    return {
        trait: score.replace_with_held_out(model.held_out_scores[trait].get(essay_id, score))
        for trait, score in result.scores.items()
    }


def _rank_for_grading(
    batch: GradingBatch,
    model: Model,
    settings: Settings,
    results: dict[int, Result],
    selection_count: int,
) -> dict[int, int]:
    """Return ranks by row index: the most informative essays first, then the most uncertain."""
    by_id = {batch.rows[index].id: index for index in results}
    graded = [essay for essay in batch.training_essays if essay.scores]
    if batch.training_essays:
        # The scoring model is not trained on the new essays, so a second model selects them.
        by_id = {f"\n{index}": index for index in results}
        new_essays = [Essay(name, batch.rows[index].text) for name, index in by_id.items()]
        if new_essays and len(graded) < MIN_GRADED_TO_OMIT_UNGRADED:
            model = _fit_model(batch, graded + new_essays, settings)
    informative_indexes = [by_id[name] for name in model.next_to_grade if name in by_id]
    uncertain_indexes = sorted(
        results,
        key=lambda result_index: (
            -max(score.doubt for score in results[result_index].scores.values())
        ),
    )
    order = list(dict.fromkeys(informative_indexes + uncertain_indexes))[:selection_count]
    return {index: rank for rank, index in enumerate(order, 1)}
