"""Parsers of the form fields and query parameters that select essays."""

import re
from collections.abc import Sequence

from django.http import HttpRequest

# The value of a checkbox that selects an essay: the essay's id and its fingerprint.
SELECTION_PATTERN = re.compile(r"([0-9]{1,18}):([0-9a-f]+)")
ID_PATTERN = re.compile(r"[0-9]{1,18}")
MAX_SELECTED_ESSAYS = 1000


def parse_selection(values: Sequence[str]) -> dict[int, str]:
    """Return the fingerprints by essay id of the checkbox `values`. Malformed ones are ignored."""
    matches = filter(None, map(SELECTION_PATTERN.fullmatch, values))
    return {int(match[1]): match[2] for match in matches}


def get_selected_ids(request: HttpRequest) -> list[int] | None:
    """Return the ids in the comma-separated `essays` query parameter, or None if it is absent."""
    if "essays" not in request.GET:
        return None
    values = request.GET["essays"].split(",")[:MAX_SELECTED_ESSAYS]
    return [int(value) for value in values if ID_PATTERN.fullmatch(value)]
