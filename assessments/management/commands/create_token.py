"""The `create_token` command, which issues an API token."""

from typing import Any

from django.contrib.auth.models import User
from django.core.management import BaseCommand, CommandError, CommandParser

from assessments.accounts.models.tokens import Scope
from assessments.accounts.services import tokens
from assessments.management import database


class Command(BaseCommand):
    help = "Print a new API token, which acts as this user. Only its hash is stored."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")
        parser.add_argument(
            "--scope", choices=Scope.values, action="append", help="Repeats. The default is all."
        )

    def handle(self, *args: Any, **options: Any) -> None:
        database.prepare_database()
        user = User.objects.filter(username=options["username"], is_active=True).first()
        if user is None:
            raise CommandError(f'There is no user called "{options["username"]}".')
        self.stdout.write(
            tokens.create_token(user, "Command line", options["scope"] or Scope.values)
        )
