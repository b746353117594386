"""Token authentication, throttling, JSON parsing and content negotiation."""

import math
import threading
import time
from typing import IO, Any

from django.conf import settings
from django.contrib.auth.models import User
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework import authentication, exceptions, negotiation, parsers, throttling
from rest_framework.request import Request

from assessments.accounts.models.tokens import AuthToken
from assessments.accounts.services import tokens


class TokenAuthentication(authentication.BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, AuthToken] | None:
        scheme, _, secret = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
        if scheme.lower() not in ("bearer", "token"):
            return None
        if (token := tokens.authenticate_token(secret.strip())) is None:
            raise exceptions.AuthenticationFailed("The token is wrong, revoked or out of date.")
        return token.user, token

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class TokenScheme(OpenApiAuthenticationExtension):
    target_class, name = TokenAuthentication, "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class TokenRateThrottle(throttling.BaseThrottle):
    """A token bucket per API token, with capacity `API_RATE`, refilled over one minute.

    It is kept in process memory, so it is atomic, costs no query, and needs no Redis.
    """

    _lock = threading.Lock()
    # The monotonic time at which each token's bucket is full again.
    _full_at: dict[str, float] = {}

    def allow_request(self, request: Request, view: Any) -> bool:
        if not isinstance(token := request.auth, AuthToken):
            return True
        with self._lock:
            now = time.monotonic()
            refill_seconds = (
                max(self._full_at.get(token.digest, 0) - now, 0) + 60 / settings.API_RATE
            )
            self._excess = refill_seconds - 60
            if self._excess <= 0:
                self._full_at[token.digest] = now + refill_seconds
        return self._excess <= 0

    def wait(self) -> int:
        return math.ceil(self._excess)


class JSONParser(parsers.JSONParser):
    def parse(self, stream: IO[Any], media_type: Any = None, parser_context: Any = None) -> Any:
        try:
            return super().parse(stream, media_type, parser_context)
        except RecursionError:
            raise exceptions.ParseError("The JSON is nested too deeply.") from None


class FirstRendererNegotiation(negotiation.DefaultContentNegotiation):
    """Content negotiation that ignores the Accept header, since each URL has one format."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type
