"""The requests that the workspace's scripts send: JSON in the form field "workspace"."""

import json
from collections.abc import Callable
from functools import wraps
from http import HTTPStatus
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from rest_framework import serializers

from scoring.errors import InputError

FIELD_NAME = "workspace"


class OtherUserError(Exception):
    """The page was rendered for another user than the one who is now signed in."""


class PayloadSerializer(serializers.Serializer[Any]):
    user = serializers.IntegerField()


def has_payload(request: HttpRequest) -> bool:
    return FIELD_NAME in request.POST


def parse_payload(
    request: HttpRequest, serializer_class: type[PayloadSerializer] = PayloadSerializer
) -> dict[str, Any]:
    """Return the validated payload. Call it in a function under `return_errors_as_json`."""
    try:
        serializer = serializer_class(data=json.loads(request.POST.get(FIELD_NAME, "")))
    except ValueError, RecursionError:
        raise InputError(f'The field "{FIELD_NAME}" is not valid JSON.') from None
    if not serializer.is_valid():
        raise InputError(f"The request has invalid values for: {', '.join(serializer.errors)}.")
    if serializer.validated_data["user"] != request.user.pk:
        raise OtherUserError
    return dict(serializer.validated_data)


def build_refusal(message: str) -> JsonResponse:
    """Return the response after which a script does not retry."""
    return JsonResponse({"error": message}, status=HTTPStatus.UNPROCESSABLE_CONTENT)


def return_errors_as_json[**P](view: Callable[P, HttpResponse]) -> Callable[P, HttpResponse]:
    @wraps(view)
    def call_view(*args: P.args, **kwargs: P.kwargs) -> HttpResponse:
        try:
            return view(*args, **kwargs)
        except InputError as error:
            return build_refusal(str(error))
        except OtherUserError:
            message = "Someone else is signed in. Sign in again in another tab."
            return JsonResponse({"error": message}, status=HTTPStatus.CONFLICT)

    return call_view
