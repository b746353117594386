"""The erasure log names models by label, so a label that it may hold must keep its meaning."""

from pathlib import Path

from django.apps import apps
from django.contrib.auth.models import User

from assessments.privacy.services.erasure.columns import list_scanned_models

LABELS = set(Path(__file__).with_name("erasure_log_labels.txt").read_text().split())


def test_every_recorded_label_names_a_model():
    missing = LABELS - {model._meta.label_lower for model in apps.get_models()}
    assert not missing, (
        "Stored erasure logs use these labels. Map them to the new ones in `deleted_rows`, "
        "`redactions` and `kept_keys` when a log is read, and test the replay."
    )


def test_every_model_that_can_be_logged_is_recorded():
    unrecorded = {model._meta.label_lower for model in (User, *list_scanned_models())} - LABELS
    assert not unrecorded, "Add these labels to erasure_log_labels.txt."
