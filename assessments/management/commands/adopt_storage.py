"""The `adopt_storage` command, which binds STORAGE_DIR to the current database."""

from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandParser

from assessments.core import storage_binding
from assessments.management import database


class Command(BaseCommand):
    help = "Tie the storage directory to this database, although they do not match."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--yes", action="store_true", help="without it, nothing is changed")

    def handle(self, *args: Any, yes: bool, **options: Any) -> None:
        with database.lock_installation():
            database.apply_migrations()
            if storage_binding.is_bound():
                self.stdout.write(f"{settings.MEDIA_ROOT} already belongs to this database.")
                return
            stored_names = storage_binding.list_stored_files()
            referenced_names = storage_binding.list_referenced_files()
            self.stdout.write(
                "Stored files that the database does not name, which the sweeper will delete: "
                f"{len(stored_names - referenced_names):,}\n"
                "Files that the database names and storage lacks (models are built again): "
                f"{len(referenced_names - stored_names):,}"
            )
            if yes:
                storage_binding.rebind_storage()
                self.stdout.write(f"{settings.MEDIA_ROOT} now belongs to this database.")
            else:
                self.stdout.write(f"Nothing was changed. Add --yes to adopt {settings.MEDIA_ROOT}.")
