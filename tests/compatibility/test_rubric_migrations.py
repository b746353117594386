"""Prompts that were stored without a rubric get one, and copies share theirs."""

import json
import os
import subprocess
import sys

from tests.compatibility.rubric_upgrade import DESCRIPTION
from tests.support.commands import MANAGE


def test_copies_with_equal_scales_share_rubric_and_descriptions_stay_whole(tmp_path):
    environment = os.environ | {
        "DJANGO_SETTINGS_MODULE": "config.settings",
        "DATA_DIR": str(tmp_path),
        "DATABASE_URL": f"sqlite:///{tmp_path / 'stored.sqlite3'}",
    }
    command = [sys.executable, "-m", "tests.compatibility.rubric_upgrade"]
    prompts = json.loads(subprocess.check_output(command, cwd=MANAGE.parent, env=environment))
    shared = {
        "rubric": ["Copy", "Own"],
        "is_current": True,
        "description": DESCRIPTION,
        "descriptors": ["Unclear.", "Clear."],
        "kind": "",
    }
    assert prompts == {
        "Original": shared,
        "Copy": shared,
        "Original deleted": shared,
        "Renamed": shared | {"is_current": False},
        "Rescaled": shared | {"rubric": ["Rescaled", "Own"], "descriptors": []},
        "Unrelated": shared | {"rubric": ["Unrelated", "Own"], "kind": "mechanics"},
    }
