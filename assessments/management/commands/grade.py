"""The `grade` command, which scores essays from files."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from assessments.cli.command import (
    FileCommand,
    check_output,
    format_count,
    format_json,
    split_progress,
    write_file,
)
from assessments.cli.grades import add_rubric_arguments, apply_trait_kinds, load_grades, read_rubric
from assessments.cli.inputs import is_bundle, load_texts
from assessments.cli.methods import add_method_arguments, read_settings
from assessments.cli.tasks import (
    add_kind_argument,
    add_material_arguments,
    add_task_arguments,
    load_prompt_configs,
)
from assessments.cli.wellbeing_report import report_concerns
from scoring.errors import InputError

if TYPE_CHECKING:
    from assessments.cli.grading import ScoredEssay

FEW_ESSAYS_MESSAGE = (
    "there are too few essays to compare with each other, so only the fixed validity checks ran. "
    "An off-topic or unusual essay may have no flag."
)


class Command(FileCommand):
    help = (
        "Score essays. With --graded, learn from people's grades. Without it, use the references "
        "and sources given, or else rank the batch. Writes id, score, raw, low, high, flags, "
        "provisional."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("new", type=Path, metavar="NEW", help="A table of id and text, a directory or a zip.")
        add("--graded", type=Path, metavar="FILE", help="A table of id, text and score.")
        add("--explain", action="store_true", help="Add the reasons for each score and flag.")
        add("--next", type=int, metavar="N", help="Pick N essays for a person to grade next.")
        add("--json", action="store_true", help="Write a JSON line for each essay, explained.")
        add(
            "--report",
            type=Path,
            metavar="FILE",
            help="Write JSON with the agreement to expect on the ungraded essays, and a verdict.",
        )
        add(
            "--shared-rubric",
            action="store_true",
            help="Every prompt in both tables shares one rubric, so each learns from all the "
            "grades. Reads optional grader and school_year columns.",
        )
        add(
            "--no-encoder",
            action="store_true",
            help="Score without the essay encoder: much faster, and less accurate.",
        )
        add_rubric_arguments(parser)
        add_task_arguments(parser, "A text that the writers were given. Repeats.")
        add_kind_argument(parser)
        add_material_arguments(parser)
        add_method_arguments(parser, "combined")

    def run_command(self, options: Namespace) -> None:
        if not options.no_encoder:
            return self._grade_essays(options)
        from scoring.embeddings.transformer.essay_encoder import suppress_essay_encoder

        with suppress_essay_encoder():
            self._grade_essays(options)

    def _grade_essays(self, options: Namespace) -> None:
        if options.next is not None and options.next < 1:
            raise InputError("--next takes the number of essays to pick, 1 or more.")
        if options.report:
            if self.output and self.output.resolve() == options.report.resolve():
                raise InputError(f"{options.report}: --report and --output need different files.")
            inputs = (value for name, value in vars(options).items() if name != "report")
            check_output(options.report, inputs)
        settings, (rubric, kinds) = read_settings(options), read_rubric(options)
        if options.shared_rubric and not options.graded:
            raise InputError("--shared-rubric needs --graded, with the grades of other prompts.")
        if options.shared_rubric and (settings.method, options.kind) != ("combined", "essay"):
            raise InputError("--shared-rubric works only for essays, with the combined method.")
        prompt_configs = load_prompt_configs(options)
        rows, grades = load_texts(self, options.new), None
        if options.graded:
            grades = load_grades(
                self, options.graded, rubric, rows if is_bundle(options.new) else ()
            )
            rubric = grades.rubric

        from assessments.cli import score_output, shared_rubric, verdict_report
        from assessments.cli.grading import grade_batch, plan_batches

        name = str(options.new)
        if grades and options.shared_rubric:
            pooled = shared_rubric.plan_shared_batches(
                self, name, rows, grades, prompt_configs, kinds
            )
            with self.show_progress("Learning the rubric") as report_progress:
                batches = shared_rubric.fit_rubric_models(pooled, settings, report_progress)
        else:
            batches = [
                replace(batch, task=apply_trait_kinds(batch.task, kinds))
                for batch in plan_batches(self, name, rows, grades, rubric, prompt_configs)
            ]
        explain, selection_count = options.explain or options.json, options.next or 0
        by_row: dict[int, ScoredEssay] = {}
        prompt_reports = []
        with self.show_progress("Grading") as report_progress:
            for batch, report_batch_progress in split_progress(
                report_progress, batches, [batch.size for batch in batches]
            ):
                graded = grade_batch(
                    batch, settings, explain, selection_count, report_batch_progress
                )
                by_row |= {id(essay.row): essay for essay in graded.essays}
                if graded.lacks_cohort_checks:
                    self.add_message(f"{batch.label}: {FEW_ESSAYS_MESSAGE}")
                if options.report:
                    prompt_reports.append(verdict_report.build_prompt_report(graded))
        essays = [by_row[id(row)] for row in rows]
        if options.report:
            report = verdict_report.combine_prompt_reports(prompt_reports)
            write_file(options.report, f"{format_json(report)}\n".encode(errors="replace"))
        wellbeing = report_concerns(
            self, [*rows, *(grades.essays if grades else ())], prompt_configs
        )
        if options.json:
            self.write_json_lines(
                score_output.serialize_scored_essay(essay)
                | {"wellbeing": wellbeing.serialize_concerns(essay.row)}
                for essay in essays
            )
        else:
            self.write_table(
                *score_output.build_score_table(essays, explain, bool(selection_count))
            )
        self._report_summary(essays, has_grades=grades is not None)

    def _report_summary(self, essays: Sequence[ScoredEssay], has_grades: bool) -> None:
        scored_results = [essay.result for essay in essays if essay.result.scores]
        flagged_count = sum(bool(result.flags) for result in scored_results)
        summary = (
            f"Scored {format_count(len(scored_results), 'essay')}; "
            f"{flagged_count:,} flagged for a person"
        )
        unscored_count = len(essays) - len(scored_results)
        self.add_message(
            f"{summary}; {unscored_count:,} blank or unreadable."
            if unscored_count
            else f"{summary}."
        )
        if scored_results and not has_grades:
            self.add_message(
                "No person's grade stands behind these scores, so they are provisional."
            )
        elif any(
            score.provisional for result in scored_results for score in result.scores.values()
        ):
            self.add_message(
                "Scores marked provisional rest on too few grades. --next picks more to grade."
            )
        selected_essays = sorted(
            (essay for essay in essays if essay.grading_rank),
            key=lambda essay: essay.grading_rank or 0,
        )
        if selected_essays and len({essay.row.prompt for essay in selected_essays}) == 1:
            self.add_message(
                f"Grade these next: {', '.join(essay.row.id for essay in selected_essays)}"
            )
