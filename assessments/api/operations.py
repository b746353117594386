"""Declaration and dispatch of API operations, with their scopes, access rules and schemas."""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property, partial
from http import HTTPStatus
from typing import Any, Literal, NamedTuple, cast

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpResponseBase
from django.urls import URLPattern, path, reverse
from django.utils.crypto import salted_hmac
from rest_framework import exceptions, pagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from assessments.accounts import permissions as account_permissions
from assessments.accounts.models.tokens import AuthToken, IdempotencyRecord, Scope
from assessments.api.problems import KeyReusedError
from assessments.api.query_parameters import check_query_parameters
from assessments.api.shared_serializers import Json, StrictSerializer
from assessments.jobs.models import Job
from assessments.jobs.status import UNFINISHED_STATES

POLL_INTERVAL_SECONDS = 0.05
# Half of the web server's threads may wait. Further requests return without waiting.
_wait_semaphore = threading.BoundedSemaphore(4)


JobState = Literal["pending", "running", "done", "failed"]


class JobProgress(NamedTuple):
    status: str = "done"
    progress: float = 1
    error: str | None = None

    @property
    def http_status(self) -> int:
        return 202 if self.status in UNFINISHED_STATES else 200


@dataclass
class ApiCall:
    """An authenticated request, with its validated query parameters and body."""

    request: Request
    # The object that the URL's id identifies, and the URL's parameters.
    instance: Any
    parameters: Mapping[str, Any]
    query: Json = field(default_factory=dict)
    data: Json = field(default_factory=dict)

    @cached_property
    def user(self) -> User:
        return cast(User, self.request.user)

    def has_scope(self, scope: Scope) -> bool:
        return scope in cast(AuthToken, self.request.auth).scopes

    def require_scope(self, scope: Scope) -> None:
        if not self.has_scope(scope):
            raise exceptions.PermissionDenied(f'The token lacks the scope "{scope}".', "scope")

    def build_url(self, name: str, pk: int) -> str:
        return self.request.build_absolute_uri(reverse(f"api:{name}", args=[pk]))

    def wait_until(self, predicate: Callable[[], bool]) -> None:
        """Poll `predicate` until it is true, for at most the request's `wait` seconds."""
        deadline = time.monotonic() + self.query.get("wait", 0)
        if self.query.get("wait") and _wait_semaphore.acquire(blocking=False):
            try:
                while not predicate() and time.monotonic() < deadline:
                    time.sleep(POLL_INTERVAL_SECONDS)
            finally:
                _wait_semaphore.release()

    def wait_for_job(self, job: QuerySet[Job]) -> JobProgress:
        """Wait for `job` and return its progress. A job that does not exist counts as done."""
        self.wait_until(lambda: not job.filter(state__in=UNFINISHED_STATES).exists())
        row = job.first()
        return JobProgress(row.state, row.progress, row.error or None) if row else JobProgress()

    def paginate(
        self, queryset: QuerySet[Any], serialize: Callable[[list[Any]], list[Any]]
    ) -> Reply:
        paginator = _IdCursorPagination()
        results = serialize(paginator.paginate_queryset(queryset, self.request) or [])
        return 200, paginator.get_paginated_response(results).data


class _IdCursorPagination(pagination.CursorPagination):
    ordering, page_size, page_size_query_param, max_page_size = "id", 100, "limit", 1000

    def decode_cursor(self, request: Request) -> Any:
        cursor = super().decode_cursor(request)
        position = str(cursor.position or 0) if cursor else "0"
        if not (position.isascii() and position.isdecimal() and len(position) < 19):
            raise exceptions.NotFound(self.invalid_cursor_message)
        return cursor


Reply = tuple[int, Any]
Handler = Callable[[ApiCall], Reply | Callable[[], Reply]]


@dataclass(frozen=True)
class Operation:
    handler: Handler
    scope: Scope
    # The response body type for each success status code.
    responses: Mapping[int, Any]
    # Returns the objects that the user may address by the URL's id.
    get_queryset: Callable[[account_permissions.RequestUser], QuerySet[Any]] | None = None
    has_permission: Callable[[account_permissions.RequestUser], bool] = (
        account_permissions.is_signed_in
    )
    body: type[StrictSerializer] | None = None
    query: type[StrictSerializer] | None = None
    example: Json | None = None
    # Whether the response is a page of a list. `responses` then has the type of one item.
    is_paged: bool = False
    # A slow handler runs outside any transaction, and returns a function that does its writes.
    is_slow: bool = False
    # Whether the response quotes the request or holds a secret, so that its body must not be
    # stored. A replay then runs the handler again.
    quotes_request: bool = False
    # Runs after the writes are committed, and also on an idempotent replay.
    after_commit: Callable[[ApiCall, Reply], Reply] | None = None

    def dispatch(self, request: Request, **parameters: Any) -> HttpResponseBase:
        call = ApiCall(request, None, parameters)
        call.require_scope(self.scope)
        if not self.has_permission(call.user):
            raise exceptions.PermissionDenied("Your account may not do this.")
        check_query_parameters(request.query_params, self.query, self.is_paged)
        call.instance = self._get_instance(call.user, parameters.get("id"))
        key = request.headers.get("Idempotency-Key") if request.method == "POST" else None
        record = _build_idempotency_record(request, key) if key else None
        call.query = _validate_data(self.query, request.query_params) if self.query else {}
        call.data = _validate_data(self.body, request.data) if self.body else {}
        reply, replayed = self._run_idempotently(call, record)
        status, body = self.after_commit(call, reply) if self.after_commit else reply
        if isinstance(body, HttpResponseBase):
            return body
        headers = {"Cache-Control": "no-store"} | (
            {"Idempotent-Replay": "true"} if replayed else {}
        )
        if status in (201, 202) and "url" in body:
            headers["Location"] = body["url"]
        return Response(body, status, headers=headers)

    def _get_instance(self, user: User, pk: int | None) -> Any:
        return None if self.get_queryset is None else self.get_queryset(user).get(pk=pk)

    def _run_idempotently(
        self, call: ApiCall, record: IdempotencyRecord | None
    ) -> tuple[Reply, bool]:
        """Return the reply, and whether it replays an earlier request with the same key."""
        stored = _find_stored_record(record) if record else None
        if record and not stored:
            try:
                return self._run_handler(call, record), False
            except Exception:
                # A concurrent request with this key may have committed, and caused the error.
                if not (stored := _find_stored_record(record)):
                    raise
        if stored and stored.body is not None:
            return (stored.status, stored.body), True
        return self._run_handler(call, None), False

    def _run_handler(self, call: ApiCall, record: IdempotencyRecord | None) -> Reply:
        """Commit the handler's writes and the idempotency `record` in one transaction."""
        is_deferred = call.request.method != "GET" and not self.is_slow
        outcome = partial(self.handler, call) if is_deferred else self.handler(call)
        with transaction.atomic() if record or callable(outcome) else nullcontext():
            if record:
                # Inserted first: a concurrent request blocks on the unique key before it writes.
                record.status = HTTPStatus.PROCESSING
                record.save()
            reply = cast(Reply, outcome() if callable(outcome) else outcome)
            if record:
                record.status, record.body = reply[0], None if self.quotes_request else reply[1]
                record.save()
        return reply


def declare_operation(
    scope: Scope, responses: Mapping[int, Any], **options: Any
) -> Callable[[Handler], Operation]:
    """Return a decorator that builds an `Operation` with the fields in `options`.

    The handler's name is the OpenAPI operation id, and its docstring is the public description.
    """
    return lambda handler: Operation(handler, scope, responses, **options)


def build_route(pattern: str, name: str = "", **operations: Operation) -> URLPattern:
    """Return a URL pattern for `operations`, which are keyed by lower-case HTTP method."""

    def build_method(declared: Operation) -> Callable[..., HttpResponseBase]:
        return lambda view, request, **parameters: declared.dispatch(request, **parameters)

    members = {verb: build_method(declared) for verb, declared in operations.items()}
    view = type("Resource", (APIView,), {**members, "operations": operations})
    return path(pattern, cast(type[APIView], view).as_view(), name=name)


def _validate_data(serializer_class: type[StrictSerializer], data: Any) -> Json:
    serializer = serializer_class(data=data)
    serializer.is_valid(raise_exception=True)
    return cast(Json, serializer.validated_data)


def _build_idempotency_record(request: Request, key: str) -> IdempotencyRecord:
    def compute_digest(value: bytes) -> str:
        return salted_hmac("idempotency", value, algorithm="sha256").hexdigest()

    return IdempotencyRecord(
        token=cast(AuthToken, request.auth),
        key=compute_digest(key.encode(errors="replace")),
        request=compute_digest(request.path.encode() + b"\n" + request.body),
    )


def _find_stored_record(record: IdempotencyRecord) -> IdempotencyRecord | None:
    """Return the stored record with the same key. Raise `KeyReusedError` if its request differs."""
    stored = IdempotencyRecord.objects.filter(token=record.token, key=record.key).first()
    if stored and stored.request != record.request:
        raise KeyReusedError
    return stored
