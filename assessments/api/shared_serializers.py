"""Base serializers, field builders, and the JSON Schema of response types."""

import dataclasses
from collections.abc import Mapping
from copy import copy, deepcopy
from datetime import datetime
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

from rest_framework import serializers

from assessments.api.schema_names import get_schema_name
from assessments.short_texts.models import MAX_NAME_CHARACTERS

Json = dict[str, Any]

MAX_WAIT_SECONDS = 30
MAX_NUMBER = 2**31 - 1
PRIMITIVE_SCHEMAS: dict[object, Json] = {
    str: {"type": "string"},
    int: {"type": "integer"},
    float: {"type": "number"},
    bool: {"type": "boolean"},
    datetime: {"type": "string", "format": "date-time"},
    NoneType: {"type": "null"},
    Any: {},
}


class StrictSerializer(serializers.Serializer[Any]):
    """A misspelt field is refused, where it would otherwise be dropped in silence."""

    def get_fields(self) -> dict[str, Any]:
        """Return copies of the declared fields. DRF deep-copies all, which only nesting needs."""
        return {
            name: deepcopy(field)
            if hasattr(field, "child") or isinstance(field, StrictSerializer)
            else copy(field)
            for name, field in self._declared_fields.items()
        }

    def to_internal_value(self, data: Any) -> Any:
        if type(data) is dict and (unknown := data.keys() - self.fields.keys()):
            raise serializers.ValidationError(
                {name[:50]: [f"Use only {', '.join(self.fields)}."] for name in sorted(unknown)[:5]}
            )
        return super().to_internal_value(data)


class WaitSerializer(StrictSerializer):
    wait = serializers.FloatField(
        min_value=0,
        max_value=MAX_WAIT_SECONDS,
        default=0,
        help_text="Seconds to wait for background work before answering.",
    )


def build_text_field(max_length: int, **options: Any) -> serializers.CharField:
    """Return a text field that keeps whitespace, since trimming would shift the returned spans."""
    return serializers.CharField(
        max_length=max_length, allow_blank=True, trim_whitespace=False, **options
    )


def build_name_field(**options: Any) -> serializers.CharField:
    blank = options.get("default") == ""
    return serializers.CharField(max_length=MAX_NAME_CHARACTERS, allow_blank=blank, **options)


def build_id_field(**options: Any) -> serializers.IntegerField:
    """Return a positive integer field, for an id or a version number."""
    return serializers.IntegerField(min_value=1, max_value=MAX_NUMBER, **options)


def build_list_field(
    serializer_class: type[StrictSerializer], max_length: int, **options: Any
) -> Any:
    return serializers.ListSerializer(child=serializer_class(), max_length=max_length, **options)


def build_json_schema(annotation: Any) -> Json:
    """Return the JSON Schema of the type `annotation`."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return {"anyOf": [build_json_schema(argument) for argument in arguments]}
    if origin is Literal:
        return {"type": "string", "enum": list(arguments)}
    if origin in (list, tuple):
        return {"type": "array", "items": build_json_schema(arguments[0])}
    if origin in (dict, Mapping):
        return {"type": "object", "additionalProperties": build_json_schema(arguments[1])}
    if is_typeddict(annotation) or dataclasses.is_dataclass(annotation):
        hints = get_type_hints(annotation)
        return {
            "type": "object",
            "title": get_schema_name(annotation),
            "properties": {field: build_json_schema(hint) for field, hint in hints.items()},
            "required": [
                field for field in hints if field in getattr(annotation, "__required_keys__", hints)
            ],
        }
    return dict(PRIMITIVE_SCHEMAS[annotation])


def serialize_fields(row: object, body_type: type) -> Any:
    """Return the attributes of `row` that the `TypedDict` declares, with ids for relations."""
    return {
        field: getattr(row, f"{field}_id") if hasattr(row, f"{field}_id") else getattr(row, field)
        for field in body_type.__annotations__
    }
