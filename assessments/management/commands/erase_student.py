"""The `erase_student` command, which lists or permanently erases students' data."""

from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from assessments.management import database
from assessments.privacy.services import privacy
from assessments.privacy.services.erasure import completion
from scoring.errors import InputError

PENDING_EXIT_STATUS = 3


class Command(BaseCommand):
    help = "Erase students for good, with their mentions and every model that learnt from them."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("usernames", nargs="*", metavar="username")
        parser.add_argument(
            "--name", action="append", default=[], help="a student with no account (repeats)"
        )
        parser.add_argument("--yes", action="store_true", help="without it, they are only listed")
        parser.add_argument(
            "--keep",
            action="append",
            default=[],
            metavar="ID",
            help="leave a listed mention, such as a namesake's essay (repeats)",
        )
        parser.add_argument(
            "--include",
            action="append",
            default=[],
            metavar="ID",
            help="also erase a mention that is listed as uncertain (repeats)",
        )
        parser.add_argument(
            "--timeout",
            type=float,
            default=60,
            metavar="SECONDS",
            help="how long to wait for open readers and undeletable files (default: 60)",
        )
        parser.add_argument("--resume", action="store_true", help="only finish pending erasures")

    def handle(self, *args: Any, usernames: list[str], **options: Any) -> None:
        if bool(usernames or options["name"]) == options["resume"]:
            raise CommandError("Give a username or --name, or else --resume alone.")
        database.prepare_database()
        if options["resume"] or self._erase_students(usernames, options):
            self._complete_erasures(options["timeout"])
        else:
            self.stdout.write("Nobody was erased. Add --yes to erase these.")

    def _erase_students(self, usernames: list[str], options: dict[str, Any]) -> bool:
        """List each student's mentions, and with --yes erase them. Return True if it did."""
        try:
            students = [
                *map(privacy.DataSubject.from_username, dict.fromkeys(usernames)),
                *map(privacy.DataSubject.from_name, options["name"]),
            ]
        except InputError as error:
            raise CommandError(f"{error} Nobody was erased.") from error
        plans = list(map(privacy.create_plan, students))
        kept_keys, included_keys = set(options["keep"]), set(options["include"])
        listed_keys = {mention.key for plan in plans for mention in plan.mentions}
        if unknown_keys := (kept_keys | included_keys) - listed_keys:
            raise CommandError(f'No mention has the id "{min(unknown_keys)}". Nobody was erased.')
        if conflicting_keys := kept_keys & included_keys:
            raise CommandError(f'"{min(conflicting_keys)}" is given to both --keep and --include.')
        for plan in plans:
            keys = (plan.default_keys | included_keys) - kept_keys
            self._print_plan(plan, keys)
            if options["yes"]:
                privacy.apply_plan(plan, keys)
        return bool(options["yes"])

    def _print_plan(self, plan: privacy.ErasurePlan, keys: set[str]) -> None:
        student = plan.finder.student
        label = f"{student.account.username} ({student.name})" if student.account else student.name
        self.stdout.write(f"{label}, essays: {student.essays.count():,}")
        for namesake in plan.finder.namesakes:
            self.stdout.write(f"  The account {namesake.username} has the same name, and stays.")
        for mention in plan.mentions:
            decision = "erase" if mention.key in keys else "keep"
            notes = filter(None, (mention.course_name, "" if mention.is_likely else "uncertain"))
            details = "".join(f" ({note})" for note in notes)
            line = (
                f"  {decision:5}  {mention.key}  {mention.description}{details}  {mention.excerpt}"
            )
            # An excerpt is a student's text, so it must not reach the terminal as control codes.
            self.stdout.write("".join(c if c.isprintable() else "?" for c in line.rstrip()))

    def _complete_erasures(self, timeout: float) -> None:
        outcome = completion.complete_erasures(timeout)
        if outcome.pending_reasons:
            raise CommandError(
                f"The records are removed, but traces remain. {' '.join(outcome.pending_reasons)} "
                "A running server retries every minute. Otherwise, run `erase_student --resume`.",
                returncode=PENDING_EXIT_STATUS,
            )
        for remainder in outcome.retention_notes:
            self.stdout.write(remainder)
        self.stdout.write("Erased.")
