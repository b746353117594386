"""Middleware that returns 404 or 409 for a request that raced with a deletion."""

import logging
from http import HTTPStatus

from django.core.exceptions import ObjectDoesNotExist
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from assessments.core.conflicts import CONFLICT_MESSAGE, is_write_conflict

logger = logging.getLogger(__name__)


class DeleteRaceMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, ObjectDoesNotExist):
            template, status = "404.html", HTTPStatus.NOT_FOUND
        elif is_write_conflict(error):
            template, status = "409.html", HTTPStatus.CONFLICT
        else:
            return None
        # The error's message may quote a row, so only its type is logged.
        logger.warning("%s answered %d after %s", request.path, status, type(error).__qualname__)
        return render(request, template, {"message": CONFLICT_MESSAGE}, status=status)
