"""Restoring a backup into a separate installation."""

import subprocess
import urllib.error
import urllib.parse
import urllib.request
from contextlib import contextmanager

from django.conf import settings
from django.db import connection

from tests.support.installation import LocalInstallation


@contextmanager
def restore_backup(directory):
    """Yield an installation restored from the backup in `directory`/data, as the docs describe."""
    if connection.vendor == "sqlite":
        yield LocalInstallation(directory)
        return
    url = urllib.parse.urlsplit(settings.DATABASE_URL)._replace(path="test_restored").geturl()
    with connection.cursor() as cursor:
        cursor.execute("CREATE DATABASE test_restored")
        try:
            dump = directory / "data" / "database.dump"
            subprocess.run(["pg_restore", "--no-owner", "--dbname", url, dump], check=True)
            yield LocalInstallation(directory, {"DATABASE_URL": url})
        finally:
            cursor.execute("DROP DATABASE test_restored")
