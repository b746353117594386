"""The `feedback` command, which generates feedback on drafts."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from assessments.cli.command import FileCommand, sanitize_for_terminal
from assessments.cli.inputs import group_by_prompt, is_bundle, load_texts
from assessments.cli.tasks import add_material_arguments, add_task_arguments, load_prompt_configs
from assessments.cli.wellbeing_report import report_concerns
from corpora.schemas.essays import EssayRow, get_prompt_key
from scoring.errors import InputError
from scoring.feedback.config import CRITICS, GENRES, FeedbackConfig, TraitGoal
from scoring.task import Task
from scoring.trait_kinds import infer_trait_kind


class Command(FileCommand):
    help = (
        "Give feedback on drafts: comments on ideas and wording, strengths, structure, coverage "
        "of the sources, an outline and readability. It needs no grades and gives no score."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add(
            "essays",
            type=Path,
            metavar="ESSAYS",
            help="One document, a table of id and text, a directory or a zip.",
        )
        add("--json", action="store_true", help="Write a JSON line for each essay.")
        add("--min-words", type=int, metavar="N", help="The fewest words that the task allows.")
        add("--max-words", type=int, metavar="N", help="The most words that the task allows.")
        add(
            "--critic",
            action="append",
            metavar="NAME",
            help=f"Hear only this one of {', '.join(CRITICS)}. Repeats.",
        )
        add(
            "--genre",
            choices=GENRES,
            help="The kind of writing. By default, inferred from the prompt or else the text.",
        )
        add(
            "--trait",
            action="append",
            default=[],
            metavar="NAME[=GOAL]",
            help="A trait of the rubric to give a strength and a next step for, with the "
            "descriptor of the level to aim for. Repeats.",
        )
        add_task_arguments(parser, "A text that the essays summarise or discuss. Repeats.")
        add_material_arguments(parser, ("--reference", "--background", "--key-sentences"))

    def run_command(self, options: Namespace) -> None:
        goals = [_parse_trait_goal(argument) for argument in options.trait]
        prompt_configs = load_prompt_configs(options)
        rows = load_texts(self, options.essays)
        if rows[0].error and not is_bundle(options.essays):
            raise InputError(f"{rows[0].location}: {rows[0].error.cause}")
        groups = group_by_prompt(rows)
        feedback_configs = {
            key: _build_feedback_config(prompt_configs.get_config(prompt_rows[0]).task, options)
            for key, prompt_rows in groups.items()
        }

        from scoring.feedback.generator import FeedbackGenerator
        from scoring.feedback.text_output import format_feedback

        generators = {
            config: FeedbackGenerator(config) for config in dict.fromkeys(feedback_configs.values())
        }
        results = [
            (
                row,
                generators[feedback_configs[get_prompt_key(row.prompt)]].generate_feedback(
                    row.text, goals=goals
                ),
            )
            for row in self.iter_with_progress("Reviewing", rows)
        ]
        report_concerns(self, rows, prompt_configs)
        if options.json:
            self.write_json_lines(
                _serialize_essay(row) | feedback.to_json() for row, feedback in results
            )
        else:
            reports = (
                _format_title(row)
                + (
                    f"Not read: {row.error.cause}"
                    if row.error
                    else format_feedback(feedback, row.text)
                )
                for row, feedback in results
            )
            self.write_text("\n\n".join(report.rstrip() for report in reports))


def _build_feedback_config(task: Task, options: Namespace) -> FeedbackConfig:
    return FeedbackConfig(
        prompt=task.prompt,
        sources=task.sources,
        key_sentences=task.key_sentences,
        related=(*task.references, *task.background),
        language=task.language,
        min_words=options.min_words,
        max_words=options.max_words,
        critics=tuple(options.critic or CRITICS),
        genre=options.genre,
    )


def _parse_trait_goal(argument: str) -> TraitGoal:
    name, _, descriptor = (part.strip() for part in argument.partition("="))
    if not name:
        raise InputError("--trait needs a name, as in --trait Evidence.")
    return TraitGoal(name, infer_trait_kind(name), descriptor)


def _serialize_essay(row: EssayRow) -> dict[str, str | None]:
    # Offsets refer to the extracted text, so the output includes it.
    return {
        "id": row.id,
        "prompt": row.prompt or None,
        "text": row.text,
        "error": row.error.cause if row.error else None,
    }


def _format_title(row: EssayRow) -> str:
    title = sanitize_for_terminal(f"{row.id}, prompt {row.prompt}" if row.prompt else row.id)
    return f"{title}\n{'=' * len(title)}\n\n"
