"""The command-line entry point of `secondreader` and `manage.py`."""

import os
import sys
from importlib.util import find_spec

from django.conf import settings
from django.core.management import execute_from_command_line, load_command_class

from config import data_dir

# These commands only read and write files. They run without the site's settings and apps, so they
# start fast, open no database and write nothing to DATA_DIR.
FILE_COMMANDS = {"agreement", "classify", "feedback", "grade", "raters", "similarity", "study"}


def main() -> None:
    try:
        _run_command()
    except Exception as error:
        # Imported here, because it loads NumPy and most commands succeed.
        from assessments.core.outages import identify_outage

        if (outage := identify_outage(error)) is None:
            raise
        sys.exit(f"Error: {outage.message}")


def _run_command() -> None:
    name = sys.argv[1] if len(sys.argv) > 1 else None
    if name in FILE_COMMANDS and find_spec(f"assessments.management.commands.{name}"):
        settings.configure(USE_I18N=False)
        command = load_command_class("assessments", name)
        command.requires_system_checks = []
        command.run_from_argv(sys.argv)
    else:
        if name == "backup":
            data_dir.disable_creation()
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
        execute_from_command_line(sys.argv)
