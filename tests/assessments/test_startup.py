"""Tests of the imports and signal connections made at startup."""

import os
import subprocess
import sys

from django.dispatch import Signal

from assessments.core import signals

WORKER_STARTUP = """
import sys, django
django.setup()
import assessments.jobs.tasks
print(*sorted({"scipy", "onnxruntime", "scoring.model"} & sys.modules.keys()))
"""


def test_worker_startup_imports_no_scoring_engine(tmp_path):
    environment = {"DJANGO_SETTINGS_MODULE": "config.settings", "DATA_DIR": str(tmp_path)}
    result = subprocess.run(
        [sys.executable, "-c", WORKER_STARTUP],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=True,
    )
    assert result.stdout.split() == []


def test_every_signal_has_a_receiver():
    declared = {name: value for name, value in vars(signals).items() if isinstance(value, Signal)}
    assert declared
    assert [name for name, signal in declared.items() if not signal.has_listeners()] == []
