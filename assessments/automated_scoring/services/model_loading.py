"""Loading a version's model. Importing this module loads the scoring engine."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from assessments.automated_scoring.models.versions import ModelVersion
from assessments.automated_scoring.selectors import training_inputs
from assessments.automated_scoring.services import model_checks
from assessments.core import model_store
from scoring.errors import StoredFormatError
from scoring.model import Model


@contextmanager
def convert_snapshot_errors() -> Iterator[None]:
    """Convert errors from reading a snapshot file to `StoredFormatError`."""
    try:
        yield
    except (FileNotFoundError, json.JSONDecodeError, UnicodeDecodeError) as error:
        raise StoredFormatError("The file of its training inputs is lost or damaged.") from error


def load_version_model(version: ModelVersion) -> Model:
    """Return the cached model. See `model_store.rebuild_on_error` for the errors."""
    version.check_usable()
    with model_checks.rebuild_on_error(version):
        with convert_snapshot_errors():
            training_inputs.load_graded_ids(version.inputs.name)
        return model_store.load_model(version, Model)
