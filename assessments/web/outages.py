"""Error pages that name a storage fault or an unavailable model, in place of a generic 500."""

import logging
import sys
from dataclasses import replace

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin
from django.views import defaults

from assessments.core.outages import identify_outage

logger = logging.getLogger(__name__)

RETRY_SECONDS = 5
STUDENT_PAGES = "assessments.web.writing."
# An outage's own message may name settings and commands.
STUDENT_MESSAGE = "Something went wrong at our end. If it goes on, tell your teacher."


class OutageMiddleware(MiddlewareMixin):
    """Middleware that renders an outage page for a view's error, without logging a traceback."""

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        match = request.resolver_match
        is_student_page = bool(match and match.func.__module__.startswith(STUDENT_PAGES))
        return _render_outage(exception, is_student_page)


def handle_server_error(request: HttpRequest) -> HttpResponseBase:
    """Serve as `handler500`, for middleware errors such as a failure to spool an upload."""
    return _render_outage(sys.exception()) or defaults.server_error(request)


def handle_bad_request(request: HttpRequest, exception: Exception) -> HttpResponseBase:
    """Serve as `handler400`, because Django reports a failed session save as a bad request."""
    return _render_outage(exception) or defaults.bad_request(request, exception)


def _render_outage(
    error: BaseException | None, is_student_page: bool = False
) -> HttpResponse | None:
    if (outage := identify_outage(error)) is None:
        return None
    logger.warning("A request failed. %s", outage.message)
    if is_student_page:
        outage = replace(outage, message=STUDENT_MESSAGE)
    # Without the request, the template makes no query.
    content = render_to_string("outage.html", {"outage": outage})
    headers = {"Retry-After": RETRY_SECONDS, "Cache-Control": "no-store"}
    return HttpResponse(content, status=outage.http_status, headers=headers)
