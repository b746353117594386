"""Export of all records of one student, with other students' names masked."""

import json
from collections.abc import Iterator
from typing import Any

from django.core import serializers
from django.core.serializers.json import DjangoJSONEncoder
from django.db.models import Model

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.models.matches import PlagiarismMatch
from assessments.automated_scoring.models.scores import MachineScore
from assessments.privacy.permissions import get_student_accounts
from assessments.privacy.services.erasure.columns import list_text_fields
from assessments.privacy.services.erasure.mentions import MentionFinder
from assessments.privacy.services.erasure.names import (
    NameMatcher,
    iterate_strings,
    map_strings,
    mask_spans,
    split_words,
)
from assessments.privacy.services.erasure.students import DataSubject, collect_rows
from assessments.short_texts.models import ShortTextResponse
from assessments.wellbeing.models import Alert

# These are internal, or would let someone sign in. Wellbeing alerts are also left out.
EXCLUDED_MODELS = {"indexkey", "job", "signincode", "authtoken", "idempotencyrecord", "logentry"}
# The key of a model's rows in the export, where it is not the model's `verbose_name_plural`.
EXPORT_KEYS = {
    "feedbacksummary": "digests",
    "regraderequest": "second looks",
    "shorttextresponse": "stored texts",
}


def export_student(student: DataSubject) -> str:
    """Return the student's records as JSON. Other students' names in them are masked."""
    mentions = MentionFinder(student).find_unlinked_rows()
    roots: list[Model] = student.list_root_rows()
    roots += (m.model._base_manager.get(pk=m.pk) for m in mentions if m.is_likely)
    if student.account:
        roots += ShortTextResponse.filter_by_accounts([student.account])
    essays = {row.pk: row for row in roots if isinstance(row, Submission)}
    records_by_model = {
        model: [
            _serialize_row(row)
            for row in sorted(rows, key=lambda row: row.pk)
            if not isinstance(row, PlagiarismMatch) or row.submission_id in essays
        ]
        for model, rows in collect_rows(roots).items()
        if model._meta.model_name not in EXCLUDED_MODELS
        and model.__module__ != Alert.__module__
        and not model._meta.auto_created
    }
    _mask_other_students(student, records_by_model)
    prompts = Prompt.objects.filter(pk__in={essay.prompt_id for essay in essays.values()})
    records = {
        EXPORT_KEYS.get(model.__name__.lower(), str(model._meta.verbose_name_plural)): rows
        for model, rows in records_by_model.items()
    }
    content = {
        "student": student.name,
        "prompts": list(prompts.values("id", "title", "course__name")),
        "traits": list(Trait.objects.filter(prompt__in=prompts).values("id", "name")),
        "records": dict(sorted(records.items())),
    }
    return json.dumps(content, cls=DjangoJSONEncoder, ensure_ascii=False, indent=1)


def _serialize_row(row: Model) -> dict[str, Any]:
    fields = serializers.serialize("python", [row])[0]["fields"]
    fields.pop("password", None)
    # The row records that an essay has vectors. Their bytes mean nothing outside the encoder.
    fields.pop("packed", None)
    if isinstance(row, MachineScore) and row.explanation:
        fields["explanation"] = {**row.explanation, "nearest": []}
    return {"id": row.pk, **fields}


def _mask_other_students(
    student: DataSubject, records: dict[type[Model], list[dict[str, Any]]]
) -> None:
    words = set(split_words(" ".join(iterate_strings(list(records.values())))))
    matchers = [
        (NameMatcher([name], identifiers), is_classmate)
        for name, identifiers, is_classmate in _list_other_students(student)
        if not words.isdisjoint(split_words(" ".join([name, *identifiers])))
        and not student.matcher.equals_name(name)
    ]

    def mask_names(text: str) -> str:
        spans = [
            occurrence.span
            for matcher, is_classmate in matchers
            for occurrence in matcher.find_occurrences(text)
            if occurrence.is_full
            or (
                is_classmate
                and not occurrence.is_ambiguous
                and student.matcher.parts.isdisjoint(split_words(text[slice(*occurrence.span)]))
            )
        ]
        return mask_spans(text, spans)

    for model, rows in records.items():
        for row in rows:
            for name in row.keys() & list_text_fields(model):
                row[name] = map_strings(row[name], mask_names)


def _list_other_students(student: DataSubject) -> Iterator[tuple[str, list[str], bool]]:
    """Yield each other student's name and identifiers, and whether they share a course."""
    accounts = get_student_accounts().exclude(pk=student.account.pk if student.account else 0)
    columns = ("first_name", "last_name", "username", "email", "enrolments__course")
    for first_name, last_name, username, email, course_id in accounts.values_list(*columns):
        yield f"{first_name} {last_name}", [username, email], course_id in student.course_ids
    essays = Submission.objects.exclude(student_name="").exclude(pk__in=student.essays).order_by()
    for name, course_id in essays.values_list("student_name", "prompt__course").distinct():
        yield name, [], course_id in student.course_ids
