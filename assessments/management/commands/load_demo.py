"""The `load_demo` command, which creates and scores the demo courses."""

from typing import Any

from django.core.management import BaseCommand

from assessments.demo import ACCEPTANCE_JOB_KIND, loader, short_year
from assessments.jobs import runner
from assessments.management import database
from assessments.management.waiting import wait_until_scored


class Command(BaseCommand):
    help = "Load and score the demo courses, whose essays are model-written and model-labelled."
    requires_system_checks = ()

    def handle(self, *args: Any, **options: Any) -> None:
        with database.prepare_installation():
            courses = [loader.load_demo(), short_year.load_short_year()]
        for course in courses:
            wait_until_scored(list(course.prompts.all()))
            runner.run_due_jobs([ACCEPTANCE_JOB_KIND])
            self.stdout.write(f'"{course.name}" is loaded and scored.')
