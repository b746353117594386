"""The `import_essays` command, which imports a table of essays into a course."""

from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from tqdm import tqdm

from assessments.assignments.models.batches import Import
from assessments.assignments.models.prompts import Prompt
from assessments.courses.models import Course
from assessments.imports.services.imports import ImportOptions, import_synchronously
from assessments.management import database
from assessments.management.waiting import wait_until_scored
from corpora import limits
from corpora.documents.reader import load_document
from scoring.errors import InputError
from scoring.settings import METHODS
from scoring.text.languages import LANGUAGES

DEFAULT_COURSE = "Imported essays"


class Command(BaseCommand):
    help = (
        "Import a table of essays with any scores and ratings, all or nothing, and wait until it "
        "is scored. It works on an empty installation, and with or without a running server."
    )
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("table", type=Path, help="id, text, and optionally prompt, score, rater1, rater2...")
        add_target = parser.add_mutually_exclusive_group().add_argument
        add_target("--course", default=DEFAULT_COURSE, metavar="NAME", help="made if there is none")
        add_target("--into", type=int, metavar="NUMBER", help="add to this prompt")
        add("--add-ratings", action="store_true", help="take ratings for essays already stored")
        add(
            "--column",
            **_build_pair_option("ROLE=HEADING"),
            help="the column for id, text, prompt or a trait",
        )
        add("--no-wait", action="store_true", help="leave the scoring to the workers")

        add_prompt_option = parser.add_argument_group("for new prompts").add_argument
        add_prompt_option("--title", default="")
        add_prompt_option(
            "--scale", default="", metavar="MIN:MAX[:STEP]", help="by default, from the scores"
        )
        add_prompt_option(
            "--rater-scale", default="", metavar="MIN:MAX[:STEP]", help="where it differs"
        )
        add_prompt_option(
            "--trait", **_build_pair_option("NAME[=SCALE]"), help="a trait of the rubric (repeats)"
        )
        add_prompt_option(
            "--rubric", type=int, metavar="NUMBER", help="a rubric of the library, which they share"
        )
        add_prompt_option("--prompt", type=Path, metavar="FILE", help="the task's wording")
        add_prompt_option("--source", type=Path, action="append", default=[], metavar="FILE")
        add_prompt_option("--reference", type=Path, action="append", default=[], metavar="FILE")
        add_prompt_option(
            "--shared-rubric", action="store_true", help="each learns from the others' grades too"
        )
        add_prompt_option("--kind", choices=Prompt.Kind.values, default="essay")
        add_prompt_option("--language", choices=LANGUAGES, default="en")
        add_prompt_option("--method", choices=METHODS, default="combined", metavar="NAME")

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            content = limits.read_bytes(options["table"], limits.MAX_TABLE_BYTES)
            import_options = _build_import_options(options)
            database.prepare_database()
            course = _resolve_course(options["course"], options["into"])
            with tqdm(total=1, bar_format="{l_bar}{bar}|", disable=None, leave=False) as bar:

                def update_progress(fraction: float, step: str) -> None:
                    bar.n = fraction
                    bar.set_description(step)

                batch = import_synchronously(
                    course, options["table"].name, content, import_options, update_progress
                )
        except InputError as error:
            raise CommandError(error) from error
        self._print_summary(batch)
        if not options["no_wait"]:
            wait_until_scored(list(batch.prompts.all()))
            self.stdout.write("Scored. The export_scores command writes the results.")

    def _print_summary(self, batch: Import) -> None:
        self.stdout.write(
            f'Imported {batch.essay_count:,} essays into "{batch.course.name}": '
            f"{batch.graded_count:,} graded, {batch.blank_count:,} blank."
        )
        for prompt in batch.prompts.all():
            self.stdout.write(f"  number {prompt.pk}: {prompt.title}")
        for note in batch.notes:
            self.stderr.write(note, style_func=str)


def _build_pair_option(metavar: str) -> dict[str, Any]:
    def parse_pair(argument: str) -> tuple[str, str]:
        name, _, value = argument.partition("=")
        return name.strip(), value.strip()

    return {"type": parse_pair, "action": "append", "default": [], "metavar": metavar}


def _build_import_options(options: dict[str, Any]) -> ImportOptions:
    copied_names = ("add_ratings", "title", "scale", "rater_scale", "kind", "language", "method")
    return ImportOptions(
        prompt_id=options["into"],
        shared_rubric=options["shared_rubric"],
        rubric_id=options["rubric"],
        columns=dict(options["column"]),
        traits=dict(options["trait"]),
        text=load_document(options["prompt"]).text if options["prompt"] else "",
        sources=tuple(
            (path.stem, load_document(path, source=True).text) for path in options["source"]
        ),
        references=tuple(load_document(path).text for path in options["reference"]),
        **{name: options[name] for name in copied_names},
    )


def _resolve_course(name: str, prompt_id: int | None) -> Course:
    if prompt_id is not None:
        if course := Course.objects.filter(prompts=prompt_id).first():
            return course
        raise InputError(f"There is no prompt number {prompt_id}.")
    matches = list(Course.objects.filter(name__iexact=name.strip())[:2])
    if len(matches) > 1:
        raise InputError(f'Two courses are called "{name}". Rename one, or use --into.')
    return matches[0] if matches else Course(name=name.strip())
