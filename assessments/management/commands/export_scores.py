"""The `export_scores` command, which writes stored scores as CSV or XLSX."""

from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from assessments.assignments.models.prompts import Prompt
from assessments.automated_scoring.selectors import scoring_status
from assessments.grading.selectors.exports import build_score_table
from assessments.management import database
from assessments.management.waiting import wait_until_scored
from corpora.tables.writer import build_xlsx, iter_csv_lines


class Command(BaseCommand):
    help = "Write the machine's and people's scores as CSV, with a row for each essay and trait."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("numbers", nargs="*", type=int, help="prompts; by default all outside the demo")
        add("--course", metavar="NAME", help="every prompt of this course")
        add("--list", action="store_true", help="list the prompts and their numbers")
        add("--wait", action="store_true", help="first see training and scoring through")
        add("-o", "--output", type=Path, metavar="FILE", help="a name in .xlsx gives a workbook")

    def handle(self, *args: Any, **options: Any) -> None:
        database.prepare_database()
        if options["list"]:
            for prompt in Prompt.objects.select_related("course"):
                self.stdout.write(f"{prompt.pk}\t{prompt.course.name}\t{prompt.title}")
            return
        prompts = _select_prompts(options["numbers"], options["course"])
        if options["wait"]:
            wait_until_scored(prompts)
        for prompt in prompts:
            if scoring_status.get_queue_state(prompt).is_busy:
                self.stderr.write(f'"{prompt.title}" is still being scored. --wait waits for it.')
        header, rows = build_score_table(prompts)
        if (path := options["output"]) is None:
            for line in iter_csv_lines(header, rows):
                self.stdout.write(line)
            return
        try:
            if path.suffix.lower() == ".xlsx":
                path.write_bytes(build_xlsx(header, rows))
            else:
                path.write_bytes("".join(iter_csv_lines(header, rows)).encode())
        except OSError as error:
            raise CommandError(f"{path}: {error.strerror}.") from error


def _select_prompts(prompt_ids: list[int], course_name: str | None) -> list[Prompt]:
    prompts = Prompt.objects.all()
    if course_name:
        prompts = prompts.filter(course__name__iexact=course_name)
    if prompt_ids:
        prompts = prompts.filter(pk__in=prompt_ids)
    elif not course_name:
        prompts = prompts.filter(course__is_demo=False) or prompts
    if missing_ids := set(prompt_ids) - {prompt.pk for prompt in prompts}:
        raise CommandError(f"There is no prompt number {min(missing_ids)}. --list shows them.")
    if not prompts:
        raise CommandError(
            f'"{course_name}" has no prompts.' if course_name else "There are no prompts yet."
        )
    return list(prompts)
