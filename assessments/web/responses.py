"""Form, pagination and download utilities for views."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.core.paginator import Page, Paginator
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from assessments.core.validation import UNSTORABLE_PATTERN
from corpora.tables.writer import Cell, build_xlsx, iter_csv_lines
from scoring.errors import InputError

DEFAULT_PAGE_SIZE = 50
XLSX_CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def get_form_kwargs(request: HttpRequest) -> dict[str, Any]:
    """Return keyword arguments that bind a form to a POST `request`, or {} for other methods."""
    return {"data": request.POST, "files": request.FILES} if request.method == "POST" else {}


@contextmanager
def capture_form_errors(form: BaseForm, field: str | None = None) -> Iterator[None]:
    """Catch `InputError` in the block, and add its message to `field` of `form`."""
    try:
        yield
    except InputError as error:
        form.add_error(field, str(error))


def get_cleaned_data(form: BaseForm) -> dict[str, Any]:
    """Return the cleaned data of `form`. If it is invalid, raise `InputError` with its errors."""
    if not form.is_valid():
        labelled_fields = (
            (form[name].label if name in form.fields else "", name) for name in form.errors
        )
        error_messages = (
            f"{label}: {form.errors[name][0]}".removeprefix(": ") for label, name in labelled_fields
        )
        raise InputError(" ".join(error_messages))
    return form.cleaned_data


def paginate_rows(request: HttpRequest, rows: Any, page_size: int = DEFAULT_PAGE_SIZE) -> Page[Any]:
    return Paginator(rows, page_size).get_page(request.GET.get("page"))


def get_int_parameter(parameters: Any, name: str) -> int | None:
    """Return `parameters[name]` as a non-negative integer, or None if it is missing or invalid."""
    value = parameters.get(name, "")
    return int(value) if value.isdecimal() and len(value) < 19 else None


def get_search_terms(request: HttpRequest) -> list[str]:
    return UNSTORABLE_PATTERN.sub("", request.GET.get("q", "")[:200]).split()[:10]


def build_table_response(
    title: str,
    header: Sequence[str],
    rows: Iterable[Sequence[Cell]],
    *,
    xlsx: bool = False,
    bom: bool = False,
) -> HttpResponse:
    if xlsx:
        response = HttpResponse(build_xlsx(header, rows), content_type=XLSX_CONTENT_TYPE)
    else:
        lines = iter_csv_lines(header, rows, bom=bom)
        response = HttpResponse("".join(lines), content_type="text/csv; charset=utf-8")
    file_name = f"{slugify(title, allow_unicode=True)[:100]}.{'xlsx' if xlsx else 'csv'}"
    response["Content-Disposition"] = content_disposition_header(True, file_name) or ""
    return response
