"""The `export_student` command, which prints a student's data as JSON."""

from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from assessments.management import database
from assessments.privacy.services import privacy
from scoring.errors import InputError


class Command(BaseCommand):
    help = "Print, as JSON, all that is held on a student."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")

    def handle(self, *args: Any, username: str, **options: Any) -> None:
        database.prepare_database()
        try:
            self.stdout.write(privacy.export(privacy.DataSubject.from_username(username)))
        except InputError as error:
            raise CommandError(error) from error
