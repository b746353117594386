"""The `reset_admin_password` command, which generates a new administrator password."""

from typing import Any

from axes.utils import reset as unlock
from django.core.management import BaseCommand, CommandError, CommandParser

from assessments.accounts.services import accounts
from assessments.management import database
from scoring.errors import InputError


class Command(BaseCommand):
    help = "Give an administrator a new generated password, and print it."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username", nargs="?", help="by default, the first administrator")

    def handle(self, *args: Any, username: str | None, **options: Any) -> None:
        database.prepare_database()
        try:
            user, password = accounts.reset_admin_password(username)
        except InputError as error:
            raise CommandError(error) from error
        unlock(username=user.username)
        self.stdout.write(f"username: {user.username}\npassword: {password}")
