"""Generation of the OpenAPI schema from the operations' declarations."""

import inspect
from functools import cache
from http import HTTPStatus
from typing import Any

from django.http import HttpResponse
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.renderers import OpenApiJsonRenderer
from drf_spectacular.utils import OpenApiExample, OpenApiParameter, OpenApiResponse
from rest_framework.request import Request
from rest_framework.views import APIView

from assessments.api.operations import Operation
from assessments.api.problem_codes import PROBLEM_CODES, format_code_table
from assessments.api.problems import MEDIA_TYPE, ProblemBody
from assessments.api.schema_names import get_schema_name
from assessments.api.shared_serializers import Json, build_json_schema

PROBLEMS = {
    400: "The request is invalid or refused. `code` and `detail` name the cause.",
    401: "The token is missing, wrong, revoked or out of date.",
    403: "The token lacks a scope, or its user the right.",
    404: "There is no such thing, or it is not yours to see.",
    409: "There is no model yet, an id is taken, a delete interfered, or the scoring plan refuses.",
    410: "The pinned version has been retired.",
    429: "Too many calls. Wait for the seconds in Retry-After.",
    503: "The database or the model is out of reach for now.",
}
BODY_PROBLEMS = {413: "The body is over 10 MB.", 415: "The body is not application/json."}
KEY_PROBLEMS = {422: "The Idempotency-Key has been used for another request."}
# Any other module's tag is its name.
TAGS_BY_MODULE = {"short_text_responses": "stored texts"}
PAGING = [
    OpenApiParameter("cursor", str, description="From `next` or `previous`."),
    OpenApiParameter("limit", int, description="Rows on a page: 100, or up to 1,000."),
]
IDEMPOTENCY_KEY = OpenApiParameter(
    "Idempotency-Key",
    str,
    OpenApiParameter.HEADER,
    description="For a day, the same call with the same key gets the first answer again.",
)
RETRY_AFTER = OpenApiParameter("Retry-After", int, OpenApiParameter.HEADER, response=[429, 503])


class OperationSchema(AutoSchema):
    @property
    def _operation(self) -> Operation:
        return vars(type(self.view))["operations"][self.method.lower()]

    def get_operation_id(self) -> str:
        return self._operation.handler.__name__

    def get_summary(self) -> str:
        return (inspect.getdoc(self._operation.handler) or "").partition("\n")[0].rstrip(".")

    def get_description(self, *unused: str) -> str:
        rest = (inspect.getdoc(self._operation.handler) or "").partition("\n")[2]
        return f"{rest}\n\nScope: `{self._operation.scope}`.".strip()

    def get_tags(self) -> list[str]:
        module_name = self._operation.handler.__module__.rpartition(".")[2]
        return [TAGS_BY_MODULE.get(module_name, module_name.replace("_", " "))]

    def get_serializer_name(self, serializer: Any, direction: Any) -> str:
        return get_schema_name(type(serializer))

    def get_request_serializer(self) -> Any:
        return self._operation.body

    def get_examples(self) -> list[OpenApiExample]:
        example = self._operation.example
        return [OpenApiExample("Example", example, request_only=True)] if example else []

    def get_override_parameters(self) -> list[Any]:
        declared = self._operation
        query_serializers = [declared.query] if declared.query else []
        return [
            *query_serializers,
            *PAGING * declared.is_paged,
            *[IDEMPOTENCY_KEY] * (self.method == "POST"),
            RETRY_AFTER,
        ]

    def get_response_serializers(self) -> Any:
        declared = self._operation
        problems = PROBLEMS | (BODY_PROBLEMS if declared.body else {})
        problems |= KEY_PROBLEMS if self.method == "POST" else {}
        responses: dict[Any, OpenApiResponse] = {
            (status, MEDIA_TYPE): OpenApiResponse(
                {"$ref": "#/components/schemas/Problem"}, description
            )
            for status, description in problems.items()
        }
        for status, body_type in declared.responses.items():
            body_schema = body_type and (
                _build_page_schema(build_json_schema(body_type))
                if declared.is_paged
                else build_json_schema(body_type)
            )
            media_type = "text/csv" if body_type is str else "application/json"
            responses[status, media_type] = OpenApiResponse(body_schema, HTTPStatus(status).phrase)
        return dict(sorted(responses.items()))


class SchemaView(APIView):
    """The schema. It is public, since it holds nothing of the installation."""

    authentication_classes = permission_classes = ()

    def get(self, request: Request) -> HttpResponse:
        return HttpResponse(_render_schema(), content_type=OpenApiJsonRenderer.media_type)


# Cached, so that requests without a token cannot consume the server's CPU time.
@cache
def _render_schema() -> bytes:
    schema = SchemaGenerator().get_schema(request=None, public=True)
    return OpenApiJsonRenderer().render(schema, renderer_context={})


def filter_operations(endpoints: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    """Return `endpoints` without the schema's own URL. This is a preprocessing hook."""
    return [endpoint for endpoint in endpoints if hasattr(endpoint[-1].cls, "operations")]


def add_problem_component(result: Json, **kwargs: Any) -> Json:
    """Add the Problem component to the schema `result`. This is a postprocessing hook."""
    problem = build_json_schema(ProblemBody)
    problem["properties"]["code"] = {
        # Open to other strings, so that a generated client can parse a later release's codes.
        "anyOf": [{"type": "string", "enum": list(PROBLEM_CODES)}, {"type": "string"}],
        "description": format_code_table(),
    }
    result["components"]["schemas"]["Problem"] = problem
    return result


def _build_page_schema(item: Json) -> Json:
    link = build_json_schema(str | None)
    return {
        "type": "object",
        "properties": {"next": link, "previous": link, "results": {"type": "array", "items": item}},
        "required": ["next", "previous", "results"],
    }
