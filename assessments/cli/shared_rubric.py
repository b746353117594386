"""Batches for `grade --shared-rubric`, in which every prompt learns from the others' grades."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import median_low, mode

from assessments.cli.command import FileCommand, ProgressReporter, format_count, split_progress
from assessments.cli.grades import GradedEssays, apply_trait_kinds, build_training_data
from assessments.cli.grading import GradingBatch
from assessments.cli.inputs import group_by_prompt
from assessments.cli.tasks import PromptConfigSet
from corpora.schemas.essays import EssayRow
from corpora.schemas.rubrics import Rubric
from corpora.schemas.school_years import is_calendar_year, parse_school_year
from corpora.tables.headings import fold_text
from corpora.tables.reader import quote_cell
from scoring.errors import InputError
from scoring.estimators.essay.rubric_model import RubricModel
from scoring.rubric_training import RubricTraining
from scoring.settings import Settings
from scoring.task import Essay, PooledPrompt, Task, Trait


def plan_shared_batches(
    command: FileCommand,
    name: str,
    rows: list[EssayRow],
    grades: GradedEssays,
    prompt_configs: PromptConfigSet,
    kinds: Mapping[str, str],
) -> list[tuple[GradingBatch, list[PooledPrompt]]]:
    """Return a batch for each prompt of `rows`, and the other graded prompts as its pool.

    A table without a prompt column holds one prompt, which differs from every named one.
    """
    rubric = _get_common_rubric(grades.rubric, prompt_configs)
    # The scales are inferred once, from every prompt's grades.
    training_data = build_training_data(command, grades.name, grades.essays, rubric)
    traits = apply_trait_kinds(Task(training_data.traits), kinds).traits
    essays_by_row = dict(zip(map(id, training_data.rows), training_data.essays, strict=True))
    graded_by_prompt = group_by_prompt(training_data.rows)
    if dated := next((row for row in (*grades.essays, *rows) if is_calendar_year(row.year)), None):
        command.add_message(
            f"{dated.location}: {quote_cell(dated.year)} is a date, not a year group such as 8, "
            "so such cells are ignored."
        )

    def build_essays(prompt_rows: Sequence[EssayRow]) -> list[Essay]:
        return [
            replace(essays_by_row[id(row)], id=row.id, grader=_get_grader(row))
            for row in prompt_rows
        ]

    pool = {
        key: PooledPrompt(
            key,
            _build_task(prompt_configs.build_config(key).task, traits, prompt_rows),
            tuple(essay for essay in build_essays(prompt_rows) if essay.scores),
        )
        for key, prompt_rows in graded_by_prompt.items()
    }
    batches = []
    for key, prompt_rows in group_by_prompt(rows).items():
        own_rows = graded_by_prompt.get(key, [])
        own_essays = build_essays(own_rows)
        task = prompt_configs.get_config(prompt_rows[0]).task
        task = _build_task(task, traits, [*prompt_rows, *own_rows])
        texts = {row.text for row in prompt_rows}
        others = [_exclude_texts(other, texts) for other in pool.values() if other.key != key]
        others = [other for other in others if other.essays]
        label = f"{grades.name}, prompt {quote_cell(prompt_rows[0].prompt)}" if key else name
        if not any(essay.scores for essay in own_essays):
            own_essays = []
            if not others:
                raise InputError(
                    f"{name}: every essay that {grades.name} grades is also here, under another "
                    'prompt. Give both tables the same "prompt" column.'
                )
        if others:
            command.add_message(
                f"{label}: learning from "
                f"{format_count(sum(len(other.essays) for other in others), 'grade')} on "
                f"{format_count(len(others), 'other prompt')}, and "
                f"{sum(bool(essay.scores) for essay in own_essays):,} on this one."
            )
        batches.append((GradingBatch(label, prompt_rows, task, rubric, own_essays), others))
    return batches


def fit_rubric_models(
    batches: Sequence[tuple[GradingBatch, list[PooledPrompt]]],
    settings: Settings,
    report_progress: ProgressReporter,
) -> list[GradingBatch]:
    """Return each batch with the model of its pool. Batches with equal inputs share one fit."""
    models: dict[str, RubricModel | None] = {}
    fitted_batches = []
    for (batch, pool), report_batch_progress in split_progress(
        report_progress, batches, [1] * len(batches)
    ):
        plan = RubricTraining(batch.task, pool, settings)
        if plan.fingerprint not in models:
            models[plan.fingerprint] = plan.fit(report_batch_progress)
        fitted_batches.append(replace(batch, rubric_model=models[plan.fingerprint]))
    return fitted_batches


def _get_common_rubric(rubric: Rubric, prompt_configs: PromptConfigSet) -> Rubric:
    """Return `rubric`, with the scale of `--prompts` for each trait that has none."""
    scales = list(dict.fromkeys(prompt_configs.scales.values()))
    if len(scales) > 1 and not all(rubric.values()):
        raise InputError(
            f"--shared-rubric needs one scale, but --prompts gives {scales[0]} and {scales[1]}."
        )
    return {trait: scale or next(iter(scales), None) for trait, scale in rubric.items()}


def _build_task(task: Task, traits: tuple[Trait, ...], rows: Sequence[EssayRow]) -> Task:
    """Return `task` with the median school year and the most frequent grader of `rows`."""
    years = [
        year for row in rows if (year := parse_school_year(row.year, row.location)) is not None
    ]
    graders = [grader for row in rows if (grader := _get_grader(row))]
    return replace(
        task,
        traits=traits,
        school_year=median_low(years) if years else None,
        grader=mode(sorted(graders)) if graders else "",
    )


def _get_grader(row: EssayRow) -> str:
    """Return the key of the only person whom `row` names as its grader or rater, or else ""."""
    names = {row.grader} if row.grader else {rating.rater for rating in row.ratings}
    return fold_text(names.pop()) if len(names) == 1 else ""


def _exclude_texts(prompt: PooledPrompt, texts: set[str]) -> PooledPrompt:
    """Return `prompt` without `texts`, whose scores would otherwise have seen their own grades."""
    essays = tuple(essay for essay in prompt.essays if essay.text not in texts)
    # An unchanged instance keeps its cached measurements.
    return prompt if len(essays) == len(prompt.essays) else replace(prompt, essays=essays)
