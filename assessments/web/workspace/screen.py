"""The template context of the workspace, and the autosave of its form.

Scripts post the draft to the page's own URL, so the page's access rule covers it, and a rater's
requests never name the essay.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.safestring import SafeString
from rest_framework import serializers

from assessments.assignments.models.prompts import Trait
from assessments.grading.models import GradingDraft
from assessments.grading.services.grading_drafts import DraftConflictError, DraftStore
from assessments.ratings.models.plans import Anchor
from assessments.web.tags import highlight_with_boilerplate
from assessments.web.workspace.levels import TraitRow, compute_running_total
from assessments.web.workspace.payloads import (
    PayloadSerializer,
    parse_payload,
    return_errors_as_json,
)
from scoring.errors import InputError

LINE_END_PATTERN = re.compile(r"\r\n?")
TEXT_FIELD_NAMES = ("comment", "answer")


class DraftSerializer(PayloadSerializer):
    key = serializers.CharField()
    values = serializers.DictField(
        child=serializers.CharField(allow_blank=True, trim_whitespace=False)
    )
    revision = serializers.RegexField(r"\A[0-9]{1,30}-[0-9]{1,9}\Z")
    base_revision = serializers.CharField(allow_blank=True)


def render_essay_text(text: str, spans: Sequence[Sequence[int]] = ()) -> SafeString:
    """Return HTML whose text content has as many code points as `text`.

    An HTML parser drops the CR of a literal CRLF, which would shift the offsets of comments.
    """
    markup = highlight_with_boilerplate(text, spans)
    return SafeString(markup.replace("\r\n", "&#13;\n").replace("\r", "\n"))


def _normalize_value(value: str | None) -> str:
    return LINE_END_PATTERN.sub("\n", value or "")


@dataclass(frozen=True)
class GradingScreen:
    request: HttpRequest
    form: forms.Form
    rows: Sequence[TraitRow]
    # The traits that the total is computed from. Empty if the scores of `rows` have no total.
    rubric: Sequence[Trait]
    store: DraftStore

    @cached_property
    def initial_values(self) -> dict[str, str]:
        """The value of each autosaved field without the draft, as a browser reads it."""
        names = [*(row.field.name for row in self.rows), "code", *TEXT_FIELD_NAMES]
        return {
            name: _normalize_value(self.form.get_initial_for_field(field, name))
            for name in names
            if (field := self.form.fields.get(name))
        }

    @return_errors_as_json
    def save_draft(self) -> HttpResponse:
        payload = parse_payload(self.request, DraftSerializer)
        if payload["key"] != self.store.key:
            raise InputError("This essay was answered in another tab. Reload the page.")
        values = self._filter_values(payload["values"])
        try:
            self.store.save(
                values, revision=payload["revision"], base_revision=payload["base_revision"]
            )
        except DraftConflictError as error:
            stored = error.stored
            revision = stored.revision if stored else ""
            return JsonResponse(
                {"conflict": {"revision": revision, "values": self._get_draft_values(stored)}}
            )
        total = compute_running_total(self.rubric, self.rows, self.initial_values | values)
        return JsonResponse({"total": total})

    def _filter_values(self, values: dict[str, str]) -> dict[str, str]:
        initial = self.initial_values
        return {name: value for name, value in values.items() if initial.get(name, value) != value}

    def _get_draft_values(self, draft: GradingDraft | None) -> dict[str, str]:
        """Return the values of `draft`. A blind form omits scores given in view of the machine."""
        values = self._filter_values(draft.values) if draft else {}
        if draft and draft.saw_machine and not self.store.saw_machine:
            return {name: value for name, value in values.items() if name in TEXT_FIELD_NAMES}
        return values

    def build_context(self, **config: Any) -> dict[str, Any]:
        """Fill an unbound form from the draft, and return the context. Scripts read `config`."""
        initial, draft, essay = self.initial_values, self.store.load(), self.store.essay
        restored = {} if self.form.is_bound else self._get_draft_values(draft)
        self.form.initial.update(restored)
        values = {name: _normalize_value(self.form[name].value()) for name in initial}
        is_stale = draft is not None and draft.base_version != self.store.version
        overridden_names = list(restored) if is_stale else []
        if self.form.is_bound and self.form.non_field_errors():
            overridden_names = [name for name in self._filter_values(values) if initial[name]]
        return {
            "form": self.form,
            "rows": self.rows,
            "total": compute_running_total(self.rubric, self.rows, values),
            "has_restored_draft": bool(restored),
            "overridden": list(map(self._describe_initial, overridden_names)),
            "has_anchors": essay.prompt.anchors.filter(use=Anchor.Use.EXAMPLE).exists(),
            "config": {
                "user": self.request.user.pk,
                "initial": initial,
                "draftKey": self.store.key,
                "revision": draft.revision if draft else "",
                "storageKey": f"{self.request.user.pk}:{self.request.path}:{self.store.key}",
                "masks": [],
                **config,
            },
        }

    def _describe_initial(self, name: str) -> tuple[str, str]:
        """Return the label of the field `name`, and its stored value for display."""
        field, value = self.form[name], self.initial_values[name]
        labels = dict(getattr(field.field.widget, "choices", ()))
        return str(field.label), (labels.get(value, value) if value else "empty")
