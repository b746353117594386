"""Operations that accept documents as Base64-encoded files."""

from base64 import b64decode, b64encode
from collections.abc import Callable
from pathlib import PurePath

from rest_framework import serializers

from assessments.accounts.models.tokens import Scope
from assessments.api import shared_serializers
from assessments.api.corpora import DocumentTitleBody
from assessments.api.operations import ApiCall, Reply, declare_operation
from assessments.api.shared_serializers import StrictSerializer, serialize_fields
from assessments.api.submissions import (
    ESSAY,
    AcceptedEssayBody,
    WriterSerializer,
    create_submissions,
)
from assessments.assignments.permissions import access
from assessments.assignments.permissions import corpora as corpus_permissions
from assessments.assignments.services import corpora
from corpora.documents.reader import read_document
from corpora.models import Document

EXAMPLE = {"name": "bees.txt", "content": b64encode(ESSAY.encode()).decode()}


class NewFileSerializer(StrictSerializer):
    name = shared_serializers.build_name_field(
        help_text="With its extension: DOCX, PDF, ODT, RTF, HTML, Markdown or text."
    )
    content = serializers.CharField(help_text="The file's bytes in Base64.")

    def validate_content(self, content: str) -> bytes:
        try:
            return b64decode("".join(content.split()), validate=True)
        except ValueError:
            raise serializers.ValidationError("This is not Base64.") from None


class NewEssayFileSerializer(NewFileSerializer, WriterSerializer):
    pass


@declare_operation(
    Scope.WRITE,
    {202: AcceptedEssayBody},
    get_queryset=access.get_managed_prompts_for,
    body=NewEssayFileSerializer,
    example=EXAMPLE,
    is_slow=True,
)
def submit_file(call: ApiCall) -> Callable[[], Reply]:
    """Submit an essay as a document. Text that it hides is flagged, and is not scored."""
    document = read_document(call.data["name"], call.data["content"])

    def save_submission() -> Reply:
        entry = {**call.data, "text": document.text, "markup": document.markup}
        (essay,) = create_submissions(call, call.instance, [entry])
        url = call.build_url("submission", essay.pk)
        return 202, {"id": essay.pk, "url": url, "external_id": essay.external_id}

    return save_submission


@declare_operation(
    Scope.WRITE,
    {201: DocumentTitleBody},
    get_queryset=corpus_permissions.get_visible_corpora,
    body=NewFileSerializer,
    example=EXAMPLE,
    is_slow=True,
)
def add_file(call: ApiCall) -> Callable[[], Reply]:
    """Add a document to a corpus from a file, whose name gives its title."""
    corpora.check_editable(call.instance, call.user)
    text = read_document(call.data["name"], call.data["content"], source=True).text
    document = Document(title=PurePath(call.data["name"]).stem, text=text)
    return lambda: (
        201,
        serialize_fields(corpora.add_document(call.instance, document), DocumentTitleBody),
    )
