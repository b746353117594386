"""Conversion of exceptions to application/problem+json responses (RFC 9457)."""

import logging
import traceback
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any, NotRequired, TypedDict

from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import (
    ObjectDoesNotExist,
    RequestDataTooBig,
    SuspiciousOperation,
)
from django.db import InterfaceError, OperationalError
from django.http import Http404, HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from rest_framework import exceptions

from assessments.api.problem_codes import REFUSAL_STATUS
from assessments.api.schema_names import set_schema_name
from assessments.assignments.models.submissions import ReplacedSubmissionError
from assessments.assignments.services.prompts import StaleRevisionError
from assessments.assignments.services.submissions import DuplicateIdError
from assessments.core.conflicts import CONFLICT_MESSAGE, is_write_conflict
from assessments.core.outages import identify_outage
from assessments.core.refusals import RefusedError
from assessments.imports.services.authorship import SubmissionConflictError
from assessments.ratings.services.rating_policy import RatingRefusedError, WindowClosedError
from assessments.short_texts.services.tasks import (
    NotTrainedError,
    TurnConflictError,
    VersionRetiredError,
)
from scoring.errors import InputError, StoredFormatError

logger = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
MAX_FIELD_ERRORS = 50
RETRY_SECONDS = 2
STATUS_BY_EXCEPTION: dict[type[Exception], tuple[int, str]] = {
    DuplicateIdError: (409, "duplicate_id"),
    SubmissionConflictError: (409, "essay_exists"),
    ReplacedSubmissionError: (409, "essay_replaced"),
    StaleRevisionError: (409, "stale_revision"),
    TurnConflictError: (409, "turn_conflict"),
    WindowClosedError: (409, "window_closed"),
    RatingRefusedError: (409, "rating_refused"),
    NotTrainedError: (409, "not_trained"),
    VersionRetiredError: (410, "version_retired"),
    InputError: (400, "invalid"),
    StoredFormatError: (503, "model_unavailable"),
}


@set_schema_name("Fault")
class FieldErrorBody(TypedDict):
    # A JSON Pointer into the body, or the name of a query parameter after a slash.
    pointer: str
    detail: str


class ProblemBody(TypedDict):
    type: str
    title: str
    status: int
    detail: str
    code: str
    errors: NotRequired[list[FieldErrorBody]]


class KeyReusedError(exceptions.APIException):
    status_code, default_code = 422, "key_reused"
    default_detail = "This Idempotency-Key has been used for another request."


def build_problem_response(status: int, code: str, detail: str, **extensions: Any) -> JsonResponse:
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status}
    response = JsonResponse(
        {**body, "detail": detail, "code": code, **extensions},
        status=status,
        content_type=MEDIA_TYPE,
    )
    if status in (503, 507) or code == "not_trained":
        response["Retry-After"] = RETRY_SECONDS
    return response


def handle_exception(error: Exception, context: Any) -> JsonResponse:
    """Return the problem response for `error`. This is the REST framework's `EXCEPTION_HANDLER`."""
    if isinstance(error, exceptions.ValidationError):
        field_errors = [
            field_error
            for field_error, _ in zip(
                _iterate_field_errors(error.detail), range(MAX_FIELD_ERRORS), strict=False
            )
        ]
        summary = f"{field_errors[0]['pointer']}: {field_errors[0]['detail']}".removeprefix(": ")
        return build_problem_response(400, "invalid", summary, errors=field_errors)
    if isinstance(error, exceptions.APIException):
        response = build_problem_response(
            error.status_code, str(error.get_codes()), str(error.detail)
        )
        if challenge := getattr(error, "auth_header", None):
            response["WWW-Authenticate"] = challenge
        if wait := getattr(error, "wait", None):
            response["Retry-After"] = wait
        return response
    if isinstance(error, Http404 | ObjectDoesNotExist):
        return build_problem_response(
            404, "not_found", "There is no such thing, or it is not yours to see."
        )
    if is_write_conflict(error):
        return build_problem_response(409, "conflict", CONFLICT_MESSAGE)
    if isinstance(error, RequestDataTooBig):
        return build_problem_response(413, "too_large", "The body is over 10 MB. Send it in parts.")
    if isinstance(error, SuspiciousOperation):
        return build_problem_response(400, "invalid", "The request is malformed.")
    if outage := identify_outage(error):
        logger.warning("An API call failed. %s", outage.message)
        return build_problem_response(outage.http_status, outage.code, outage.message)
    if isinstance(error, RefusedError):
        return build_problem_response(REFUSAL_STATUS, error.refusal.value, str(error))
    for exception_class, (status, code) in STATUS_BY_EXCEPTION.items():
        if isinstance(error, exception_class):
            return build_problem_response(status, code, str(error))
    # An exception's message may quote a learner, so only its type and stack are logged.
    stack = "".join(traceback.format_tb(error.__traceback__))
    logger.error("An API call failed with %s\n%s", type(error).__name__, stack)
    if isinstance(error, OperationalError | InterfaceError):
        return build_problem_response(503, "no_database", "The database did not answer. Try again.")
    return build_problem_response(
        500, "error", "An unexpected error stopped this. The server's log shows where."
    )


@csrf_exempt
@login_not_required
def handle_not_found(request: HttpRequest) -> JsonResponse:
    hint = "" if request.path.endswith("/") else " Every address ends with a slash."
    return build_problem_response(404, "not_found", f"There is no such address.{hint}")


def _iterate_field_errors(detail: Any, pointer: str = "") -> Iterator[FieldErrorBody]:
    if isinstance(detail, str):
        yield {"pointer": pointer, "detail": str(detail)}
    elif isinstance(detail, dict):
        for name, child in detail.items():
            segment = "/" + str(name).replace("~", "~0").replace("/", "~1")
            yield from _iterate_field_errors(
                child, pointer if name == "non_field_errors" else pointer + segment
            )
    else:
        for index, child in enumerate(detail):
            yield from _iterate_field_errors(
                child, pointer if isinstance(child, str) else f"{pointer}/{index}"
            )
