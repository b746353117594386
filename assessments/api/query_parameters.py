"""Rejects query parameters that Django REST framework would silently ignore."""

import re

from django.http import QueryDict
from rest_framework.exceptions import ValidationError

from assessments.api.shared_serializers import StrictSerializer

PAGING_PARAMETERS = ("cursor", "limit")
# Valid on every operation. One that starts no background work has nothing to wait for.
GLOBAL_PARAMETERS = ("wait",)
MAX_NAME_LENGTH = 50
POSITIVE_INTEGER = re.compile(r"0*[1-9][0-9]{0,17}")


def check_query_parameters(
    parameters: QueryDict, serializer_class: type[StrictSerializer] | None, is_paged: bool
) -> None:
    """Raise `ValidationError` naming the first parameter that is unknown, repeated or invalid."""
    if not parameters:
        return
    fields = dict(serializer_class().fields) if serializer_class else {}
    valid_names = dict.fromkeys([*fields, *PAGING_PARAMETERS * is_paged, *GLOBAL_PARAMETERS])
    for name, values in parameters.lists():
        if name not in valid_names:
            message = f"Unknown query parameter. Use only {', '.join(valid_names)}."
        elif len(values) > 1:
            message = f"This query parameter takes one value, but has {len(values)}."
        elif name in fields and not values[0] and not getattr(fields[name], "allow_blank", False):
            message = "This query parameter is empty. Give it a value, or omit it."
        elif name == "limit" and not POSITIVE_INTEGER.fullmatch(values[0]):
            message = "This query parameter must be a positive integer."
        else:
            continue
        raise ValidationError({name[:MAX_NAME_LENGTH]: [message]})
