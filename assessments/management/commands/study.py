"""The `study` command, which cross-validates a scoring method while varying its settings."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from assessments.cli.command import FileCommand, sanitize_for_terminal, split_progress
from assessments.cli.grades import (
    add_rubric_arguments,
    apply_trait_kinds,
    build_training_data,
    load_grades,
    read_rubric,
)
from assessments.cli.inputs import group_by_prompt
from assessments.cli.methods import add_method_arguments, read_settings, split_setting
from assessments.cli.tasks import (
    add_kind_argument,
    add_material_arguments,
    add_task_arguments,
    load_prompt_configs,
)
from assessments.cli.wellbeing_report import report_concerns_fast
from corpora.tables.reader import quote_cell
from corpora.tables.writer import Cell
from scoring.errors import InputError
from scoring.experiments.factors import FACTORS, parse_levels

if TYPE_CHECKING:
    from scoring.experiments.study import ParameterStudy

COLUMNS = ("prompt", "setting", "value", "qwk", "error", "r", "is_current", "note")


class Command(FileCommand):
    help = (
        "Vary one setting at a time, and report cross-validated agreement with the grades. "
        "-o FILE.svg draws the curves, and -o FILE.csv or FILE.xlsx writes a table."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("graded", type=Path, metavar="GRADED", help="A table of id, text and score.")
        add(
            "--vary",
            action="append",
            default=[],
            metavar="NAME[=LEVELS]",
            help=f"One of {', '.join(FACTORS)}, such as k=10,50,100 or stemming. Repeats. "
            "By default every setting of the method is varied.",
        )
        add("--json", action="store_true", help="Write a JSON line for each prompt.")
        add_rubric_arguments(parser)
        add_task_arguments(parser, "A text that the writers were given. Repeats.")
        add_kind_argument(parser)
        add_material_arguments(parser)
        add_method_arguments(parser, "nearest")

    def run_command(self, options: Namespace) -> None:
        settings = read_settings(options)
        levels_by_factor = {
            name: parse_levels(name, levels) for name, levels in map(split_setting, options.vary)
        }
        prompt_configs = load_prompt_configs(options)
        rubric, kinds = read_rubric(options)
        grades = load_grades(self, options.graded, rubric)
        groups = list(group_by_prompt(grades.essays).values())
        if self.output_suffix == ".svg" and len(groups) > 1:
            raise InputError(f"{grades.name}: a chart shows one prompt, and there are several.")
        plans = []
        for rows in groups:
            prompt, prompt_config = rows[0].prompt, prompt_configs.get_config(rows[0])
            label = f"{grades.name}, prompt {quote_cell(prompt)}" if prompt else grades.name
            training_data = build_training_data(
                self, label, rows, prompt_config.apply_default_scale(grades.rubric)
            )
            task = apply_trait_kinds(
                replace(prompt_config.task, traits=training_data.traits), kinds
            )
            plans.append((prompt, label, task, training_data.essays))

        from scoring.experiments.study import run_study

        studies = {}
        with self.show_progress("Studying") as report_progress:
            for (prompt, label, task, essays), report_study_progress in split_progress(
                report_progress, plans, [1] * len(plans)
            ):
                try:
                    studies[prompt] = run_study(
                        task, essays, settings, levels_by_factor or None, report_study_progress
                    )
                except InputError as error:
                    raise InputError(f"{label}: {error}") from error
        wellbeing = report_concerns_fast(self, grades.essays, prompt_configs)
        if options.json:
            self.write_json_lines(
                {"prompt": key or None}
                | asdict(study)
                | {"wellbeing": wellbeing.list_concerned_rows(rows)}
                for (key, study), rows in zip(studies.items(), groups, strict=True)
            )
        else:
            self._write_studies(studies)

    def _write_studies(self, studies: Mapping[str, ParameterStudy]) -> None:
        from assessments.cli.study_charts import render_study_svg, render_study_text

        if self.output_suffix in (".csv", ".tsv", ".xlsx"):
            self.write_table(COLUMNS, _iter_study_rows(studies))
        elif self.output_suffix == ".svg":
            self.write_text(render_study_svg(*studies.values()))
        else:
            titles = {
                key: f"Prompt {sanitize_for_terminal(key)}\n" if key else "" for key in studies
            }
            self.write_text(
                "\n\n".join(
                    titles[key] + render_study_text(study) for key, study in studies.items()
                )
            )


def _iter_study_rows(studies: Mapping[str, ParameterStudy]) -> Iterator[list[Cell]]:
    for prompt, study in studies.items():
        for curve in study.curves:
            for point in curve.points:
                metrics = [
                    metric and round(metric, 4) for metric in (point.qwk, point.error, point.r)
                ]
                yield [prompt, curve.factor, point.value, *metrics, point.is_current, point.note]
