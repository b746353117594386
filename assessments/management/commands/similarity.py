"""The `similarity` command, which finds passages shared between essays and sources."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from assessments.cli.command import FileCommand, format_count, split_progress
from assessments.cli.inputs import group_by_prompt, load_texts
from assessments.cli.tasks import add_kind_argument, add_task_arguments, load_prompt_configs
from assessments.cli.wellbeing_report import report_concerns_fast
from corpora.schemas.essays import get_prompt_key
from scoring.errors import InputError

MATCH_COLUMNS = ("id", "match", "share", "kind")
SENTENCE_COLUMNS = (
    *("id", "start", "end", "sentence"),
    *("source", "similarity", "second_source", "second_similarity"),
)


class Command(FileCommand):
    help = (
        "Find essays that share wording with one another or with a source. Writes id, match, "
        "share, kind, with a row for each match worth a person's time."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add(
            "essays",
            type=Path,
            metavar="ESSAYS",
            help="A table of id and text, a directory or a zip.",
        )
        add(
            "--sentences",
            action="store_true",
            help="Instead, name the two sources that each sentence most likely came from.",
        )
        add("--json", action="store_true", help="Write JSON lines, with the matching passages.")
        add_task_arguments(parser, "A text that the writers should not have copied. Repeats.")
        add_kind_argument(parser)

    def run_command(self, options: Namespace) -> None:
        prompt_configs = load_prompt_configs(options)
        rows = load_texts(self, options.essays)
        groups = [
            (prompt_rows, prompt_configs.get_config(prompt_rows[0]))
            for prompt_rows in group_by_prompt(rows).values()
        ]
        if options.sentences and not any(prompt_config.task.sources for _, prompt_config in groups):
            raise InputError("--sentences needs the texts to choose from. Give them with --source.")

        from assessments.cli.similarity_output import build_match_records, build_sentence_records

        build_records = build_sentence_records if options.sentences else build_match_records
        records = []
        with self.show_progress("Comparing") as report_progress:
            for (prompt_rows, prompt_config), report_group_progress in split_progress(
                report_progress, groups, [len(prompt_rows) for prompt_rows, _ in groups]
            ):
                records += build_records(prompt_rows, prompt_config, report_group_progress)
        header = SENTENCE_COLUMNS if options.sentences else MATCH_COLUMNS
        columns = [*header, "prompt"] if len(groups) > 1 else header
        wellbeing = report_concerns_fast(self, rows, prompt_configs)
        if options.json:
            concerns = {
                (get_prompt_key(row.prompt), row.id): wellbeing.serialize_concerns(row)
                for row in rows
            }
            self.write_json_lines(
                record
                | {"wellbeing": concerns[get_prompt_key(str(record["prompt"] or "")), record["id"]]}
                for record in records
            )
        else:
            self.write_table(
                columns, ([record.get(name) for name in columns] for record in records)
            )
        if not options.sentences:
            matched_count = len({(record["prompt"], record["id"]) for record in records})
            self.add_message(
                f"Compared {format_count(len(rows), 'essay')}; {matched_count:,} with a match. "
                "A match does not show who wrote it first."
            )
