"""Generic access to the text columns of every table, so that a new table needs no change here."""

from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from typing import Any

from django.apps import apps
from django.db import IntegrityError, models, transaction
from django.db.models import F, Model, Value
from django.db.models.functions import Coalesce

from assessments.accounts.models.tokens import IdempotencyRecord
from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.models.vectors import EssayVectors
from assessments.courses.models import Course
from assessments.privacy.services.erasure.names import map_strings
from assessments.short_texts.models import TextBatch

SCANNED_APPS = ("assessments", "corpora", "admin")
# These hold only other people's own names or machine data. Uploads are searched as files.
SKIPPED_MODELS = frozenset(
    {
        "enrolment",
        "erasure",
        "essayvectors",
        "resolvedscore",
        "pendingdeletion",
        "pooledmodel",
        "upload",
        "uploadedessay",
        "webhookdelivery",
        "webhookendpoint",
        "worker",
    }
)
# Raters without an account are identified by these labels, and rows are found by these hashes.
SKIPPED_FIELDS = frozenset(
    {"rater_name", "partner_name", "fingerprint", "digest", "key", "join_code"}
)
# Stored API results, in which any string or key may be a learner id or a username.
RESULT_MODELS = (IdempotencyRecord, TextBatch)
MAX_PATH_LENGTH = 4


def list_text_fields(model: type[Model]) -> list[str]:
    return [
        field.name
        for field in model._meta.concrete_fields
        if isinstance(field, models.CharField | models.TextField | models.JSONField)
        and not field.choices
        and field.name not in SKIPPED_FIELDS
    ]


def list_scanned_models() -> list[type[Model]]:
    return [
        model
        for model in apps.get_models()
        if model._meta.app_label in SCANNED_APPS
        and model._meta.model_name not in SKIPPED_MODELS
        and list_text_fields(model)
    ]


def iterate_rows(model: type[Model], created_before: datetime | None) -> Iterator[dict[str, Any]]:
    """Yield each row's text fields, with its `pk` and its `scope_course_id` (or None)."""
    rows = model._base_manager.order_by("pk")
    if created_before and hasattr(model, "created_at"):
        rows = rows.filter(created_at__lte=created_before)
    unknown = Value(None, output_field=models.BigIntegerField())
    paths = map(F, _find_course_paths(model))
    course_id = Coalesce(*paths, unknown, unknown, output_field=models.BigIntegerField())
    return rows.values("pk", *list_text_fields(model), scope_course_id=course_id).iterator(500)


def _find_course_paths(model: type[Model]) -> list[str]:
    """Return the shortest chains of foreign keys from `model` to a course's primary key."""
    frontier = [("", model)]
    for _ in range(MAX_PATH_LENGTH + 1):
        if paths := [f"{path}pk" for path, target in frontier if target is Course]:
            return paths
        frontier = [
            (f"{path}{field.name}__", field.related_model)
            for path, target in frontier
            for field in target._meta.concrete_fields
            if isinstance(field, models.ForeignKey)
        ]
    return []


def rewrite_row(model: type[Model], pk: int, function: Callable[[str, str], str]) -> bool:
    """Apply `function(field_name, string)` to a row's text. Return True if the row changed."""
    row = model._base_manager.filter(pk=pk)
    values = row.select_for_update().values(*list_text_fields(model)).first() or {}
    changes = {}
    for name, value in values.items():
        rewritten = map_strings(value, partial(function, name), all_keys=model in RESULT_MODELS)
        if rewritten != value:
            changes[name] = rewritten
    if changes:
        try:
            with transaction.atomic():
                row.update(**changes)
        except IntegrityError:
            # Two values of a unique column became equal, so append the primary key to disambiguate.
            for name, value in changes.items():
                if max_length := getattr(model._meta.get_field(name), "max_length", None):
                    changes[name] = value[: max_length - len(f" {pk}")] + f" {pk}"
            row.update(**changes)
    if model is Submission and "text" in changes:
        EssayVectors.objects.filter(submission=pk).delete()
    return bool(changes)
