"""Transient errors that are independent of the request: storage faults and unavailable models.

Pages, the API, commands and workers all report these by their message. A job that encounters
one is deferred without consuming an attempt.
"""

from http import HTTPStatus

from assessments.core.storage_faults import Outage, classify_error
from scoring.embeddings.encoder import EncoderUnavailableError
from scoring.errors import IncompatibleArchiveError


class ModelRebuildingError(Exception):
    """A stored model is unusable, and its rebuild has been requested."""


MODEL_OUTAGE_ERRORS = (EncoderUnavailableError, IncompatibleArchiveError, ModelRebuildingError)


def identify_outage(error: BaseException | None) -> Outage | None:
    """Return the outage that `error` reports, or None if it is another kind of error."""
    if isinstance(error, MODEL_OUTAGE_ERRORS):
        return Outage("model_unavailable", HTTPStatus.SERVICE_UNAVAILABLE, str(error), "model")
    return classify_error(error)
