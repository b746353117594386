"""The migration of wellbeing alerts that release 0.1.0 stored."""

import json
import os
import subprocess
import sys

from tests.compatibility.alert_upgrade import FIRST_TEXT, LATEST_TEXT
from tests.support.commands import MANAGE


def test_released_alerts_get_readers_and_texts_and_stored_feedback_is_redacted(tmp_path):
    environment = os.environ | {
        "DJANGO_SETTINGS_MODULE": "config.settings",
        "DATA_DIR": str(tmp_path),
        "DATABASE_URL": f"sqlite:///{tmp_path / 'released.sqlite3'}",
    }
    command = [sys.executable, "-m", "tests.compatibility.alert_upgrade"]
    result = json.loads(subprocess.check_output(command, cwd=MANAGE.parent, env=environment))
    assert result["alerts"] == [
        {
            "writer": "student",
            "course": "Biology",
            "texts": [FIRST_TEXT, LATEST_TEXT],
            "phrases": ["i dont want to live"],
            "readers": ["counsellor", "root"],
            "recipient": "counsellor",
            "notes": [["counsellor", "Rang home."]],
            "is_mail_due": False,
        },
        {
            "writer": "Ada Quill",
            "course": "History",
            "texts": [FIRST_TEXT, FIRST_TEXT],
            "phrases": ["i dont want to live"],
            "readers": ["root", "teacher"],
            "recipient": "teacher",
            "notes": [],
            "is_mail_due": True,
        },
    ]
    assert result["quotes"] == {"comments": ["Beez", "Hunny"], "outline": ["Beez fly."]}
