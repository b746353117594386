"""The scripts' endpoints for inline comments and for the machine's suggestions."""

from typing import Any

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import reverse
from rest_framework import serializers

from assessments.assignments.models.submissions import Submission
from assessments.assignments.permissions import access
from assessments.courses.models import get_display_name
from assessments.grading.selectors import class_list, review_queue
from assessments.grading.selectors.annotations import get_annotations, list_reusable_comments
from assessments.grading.services.annotations import AnnotationContent, replace_annotation
from assessments.grading.services.comment_bank import MAX_COMMENT_CHARACTERS
from assessments.jobs.models import Job
from assessments.suggestions import selectors as suggestion_selectors
from assessments.suggestions import services as suggestion_services
from assessments.web.grading.blind_session import record_exposure
from assessments.web.rules import declare_action, get_request_user
from assessments.web.workspace.payloads import (
    PayloadSerializer,
    parse_payload,
    return_errors_as_json,
)

PREFETCH_COUNT = 5


class ContentSerializer(serializers.Serializer[Any]):
    start = serializers.IntegerField(min_value=0, max_value=2**31 - 1)
    end = serializers.IntegerField(min_value=0, max_value=2**31 - 1)
    text = serializers.CharField(trim_whitespace=False)
    suggestion_key = serializers.CharField(max_length=16, allow_blank=True, default="")


class OperationSerializer(PayloadSerializer):
    blind = serializers.BooleanField()
    old = ContentSerializer(allow_null=True, default=None)
    new = ContentSerializer(allow_null=True, default=None)
    drop = serializers.CharField(allow_blank=True, default="")
    restore = serializers.CharField(allow_blank=True, default="")


def build_comment_config(essay: Submission, user: User, *, is_blind: bool) -> dict[str, Any]:
    """Return the scripts' configuration of inline comments. If `is_blind`, it has no suggestion."""
    return {
        "comments": _serialize_comments(essay, user, is_blind),
        "isBlind": is_blind,
        "maxCommentLength": MAX_COMMENT_CHARACTERS,
        "commentsUrl": reverse("essay-comments", args=[essay.pk]),
        "prefetchUrl": reverse("prefetch-suggestions", args=[essay.pk]),
        "suggestionsUrl": None if is_blind else reverse("essay-suggestions", args=[essay.pk]),
    }


def _serialize_comments(essay: Submission, user: User, is_blind: bool) -> list[dict[str, Any]]:
    return [
        {
            "start": row.start,
            "end": row.end,
            "text": row.text,
            "suggestion_key": row.suggestion_key,
            "author": get_display_name(row.author) if row.author not in (None, user) else "",
        }
        for row in get_annotations(essay, user if is_blind else None)
    ]


@declare_action(essay=access.get_managed_submissions_for)
@return_errors_as_json
def change_comment(request: HttpRequest, essay: Submission) -> HttpResponse:
    """Apply one idempotent operation, and return the essay's comments and the user's bank.

    The page loads the bank with an empty operation.
    """
    payload, user = parse_payload(request, OperationSerializer), get_request_user(request)
    old, new = (payload[name] and AnnotationContent(**payload[name]) for name in ("old", "new"))
    is_conflict = bool(old or new) and not replace_annotation(essay, user, old, new)
    if key := payload["drop"] or payload["restore"]:
        suggestion_services.set_dropped(essay, key, bool(payload["drop"]))
    comments = _serialize_comments(essay, user, payload["blind"])
    bank = list_reusable_comments(user, essay.prompt_id)
    return JsonResponse({"comments": comments, "bank": bank, "is_conflict": is_conflict})


@declare_action(essay=access.get_managed_submissions_for)
@return_errors_as_json
def load_suggestions(request: HttpRequest, essay: Submission) -> HttpResponse:
    parse_payload(request)
    record_exposure(request, essay)
    suggestion_services.request_suggestions(essay.prompt, [essay.pk], Job.Priority.INTERACTIVE)
    return JsonResponse(suggestion_selectors.get_suggestions(essay))


@declare_action(essay=access.get_managed_submissions_for)
@return_errors_as_json
def prefetch_suggestions(request: HttpRequest, essay: Submission) -> HttpResponse:
    """Request the suggestions of `essay` and of those that are likely to be opened next."""
    parse_payload(request)
    queue = review_queue.get_review_queue(essay.prompt).values_list("pk", flat=True)
    following_id = class_list.get_position(essay, None).next_id
    essay_ids = [essay.pk, *queue[:PREFETCH_COUNT], following_id]
    suggestion_services.request_suggestions(essay.prompt, essay_ids)
    return JsonResponse({})
