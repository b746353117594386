"""Operations on inline comments and on the user's comment bank."""

from datetime import datetime
from typing import TypedDict

from rest_framework import serializers

from assessments.accounts.models.tokens import Scope
from assessments.api.operations import ApiCall, Reply, declare_operation
from assessments.api.shared_serializers import StrictSerializer, build_text_field, serialize_fields
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.permissions import access
from assessments.grading import permissions
from assessments.grading.models import Annotation, BankComment
from assessments.grading.selectors.annotations import get_annotations
from assessments.grading.services import annotations, comment_bank
from assessments.grading.services.comment_bank import MAX_COMMENT_CHARACTERS
from assessments.ratings.permissions import can_manage_any_course


class NewInlineCommentSerializer(StrictSerializer):
    start = serializers.IntegerField(
        min_value=0, help_text="In code points of the essay's text. 0 to 0 is the whole essay."
    )
    end = serializers.IntegerField(min_value=0, help_text="Exclusive.")
    text = build_text_field(MAX_COMMENT_CHARACTERS)


class InlineCommentChangeSerializer(StrictSerializer):
    start = serializers.IntegerField(min_value=0, required=False)
    end = serializers.IntegerField(min_value=0, required=False)
    text = build_text_field(MAX_COMMENT_CHARACTERS, required=False)


class BankCommentTextSerializer(StrictSerializer):
    text = build_text_field(MAX_COMMENT_CHARACTERS)


class InlineCommentFieldsBody(TypedDict):
    id: int
    submission: int
    start: int
    end: int
    text: str
    created_at: datetime


class InlineCommentBody(InlineCommentFieldsBody):
    quote: str
    author: str | None
    # True if it began as one of the machine's suggestions.
    is_suggested: bool


class BankCommentBody(TypedDict):
    id: int
    text: str
    use_count: int


def _serialize_annotation(annotation: Annotation) -> InlineCommentBody:
    return serialize_fields(annotation, InlineCommentFieldsBody) | {
        "quote": annotation.submission.text[annotation.start : annotation.end],
        "author": annotation.author.get_username() if annotation.author else None,
        "is_suggested": bool(annotation.suggestion_key),
    }


@declare_operation(
    Scope.READ,
    {200: InlineCommentBody},
    get_queryset=access.get_managed_submissions_for,
    is_paged=True,
)
def list_inline_comments(call: ApiCall) -> Reply:
    """List an essay's inline comments. Its student sees those in `released_grade`."""
    return call.paginate(
        get_annotations(call.instance), lambda rows: list(map(_serialize_annotation, rows))
    )


@declare_operation(
    Scope.WRITE,
    {201: InlineCommentBody},
    get_queryset=access.get_managed_submissions_for,
    body=NewInlineCommentSerializer,
    example={"start": 0, "end": 4, "text": "A strong opening."},
    quotes_request=True,
)
def create_inline_comment(call: ApiCall) -> Reply:
    """Comment on a passage. An identical comment is stored once.

    Any change to the comments makes a released grade out of date.
    """
    content = annotations.AnnotationContent(**call.data)
    return 201, _serialize_annotation(
        annotations.save_annotation(call.instance, call.user, content)
    )


@declare_operation(
    Scope.WRITE,
    {200: InlineCommentBody},
    get_queryset=permissions.get_managed_annotations,
    body=InlineCommentChangeSerializer,
    example={"text": "A clear opening."},
)
def change_inline_comment(call: ApiCall) -> Reply:
    """Change an inline comment's text or passage."""
    essay = call.instance.submission
    Prompt.lock_row(essay.prompt_id)
    annotation = essay.annotations.get(pk=call.instance.pk)
    fields = {name: getattr(annotation, name) for name in ("start", "end", "text")}
    content = annotations.AnnotationContent(
        **fields | call.data, suggestion_key=annotation.suggestion_key
    )
    saved = annotations.save_annotation(essay, call.user, content, annotation)
    return 200, _serialize_annotation(saved)


@declare_operation(Scope.WRITE, {204: None}, get_queryset=permissions.get_managed_annotations)
def delete_inline_comment(call: ApiCall) -> Reply:
    """Delete an inline comment."""
    annotations.delete_annotation(call.instance)
    return 204, None


@declare_operation(
    Scope.READ, {200: BankCommentBody}, has_permission=can_manage_any_course, is_paged=True
)
def list_bank_comments(call: ApiCall) -> Reply:
    """List your comment bank. A comment enters it once you have used it on two essays."""
    return call.paginate(
        permissions.get_bank_comments(call.user),
        lambda rows: [serialize_fields(row, BankCommentBody) for row in rows],
    )


@declare_operation(
    Scope.WRITE,
    {201: BankCommentBody},
    has_permission=can_manage_any_course,
    body=BankCommentTextSerializer,
    example={"text": "Which source says this?"},
)
def create_bank_comment(call: ApiCall) -> Reply:
    """Add a comment to your bank."""
    comment = comment_bank.save_bank_comment(BankComment(owner=call.user), call.data["text"])
    return 201, serialize_fields(comment, BankCommentBody)


@declare_operation(
    Scope.WRITE,
    {200: BankCommentBody},
    get_queryset=permissions.get_bank_comments,
    body=BankCommentTextSerializer,
    example={"text": "Name your source."},
)
def change_bank_comment(call: ApiCall) -> Reply:
    """Reword a comment of your bank. Comments that are already on essays stay as they are."""
    comment = comment_bank.save_bank_comment(call.instance, call.data["text"])
    return 200, serialize_fields(comment, BankCommentBody)


@declare_operation(Scope.WRITE, {204: None}, get_queryset=permissions.get_bank_comments)
def delete_bank_comment(call: ApiCall) -> Reply:
    """Delete a comment from your bank."""
    call.instance.delete()
    return 204, None
