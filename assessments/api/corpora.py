"""Corpora: the documents that prompts use as their sources or as background reading."""

from typing import Any, TypedDict

from django.db.models import Prefetch, prefetch_related_objects

from assessments.accounts.models.tokens import Scope
from assessments.api import shared_serializers
from assessments.api.operations import ApiCall, Reply, declare_operation
from assessments.api.schema_names import set_schema_name
from assessments.api.shared_serializers import StrictSerializer, serialize_fields
from assessments.assignments.permissions import corpora as corpus_permissions
from assessments.assignments.permissions.corpora import get_visible_documents
from assessments.assignments.services import corpora
from assessments.courses.permissions import can_create_courses
from corpora import models
from corpora.limits import MAX_SOURCE_CHARACTERS

MAX_DOCUMENTS = 1000
ARTICLE = {"title": "Bees", "text": "Bees carry pollen from one flower to another."}


class NewDocumentSerializer(StrictSerializer):
    title = shared_serializers.build_name_field()
    text = shared_serializers.build_text_field(MAX_SOURCE_CHARACTERS)


class NewCorpusSerializer(StrictSerializer):
    name = shared_serializers.build_name_field()
    description = shared_serializers.build_text_field(5000, default="")
    documents = shared_serializers.build_list_field(
        NewDocumentSerializer, MAX_DOCUMENTS, default=list
    )


@set_schema_name("Title")
class DocumentTitleBody(TypedDict):
    id: int
    title: str


class CorpusBody(TypedDict):
    id: int
    name: str
    description: str
    documents: list[DocumentTitleBody]


class DocumentBody(DocumentTitleBody):
    corpus: int
    text: str


def _serialize_corpora(rows: list[models.Corpus]) -> list[Any]:
    prefetch_related_objects(rows, Prefetch("documents", models.Document.objects.defer("text")))
    return [
        serialize_fields(row, CorpusBody)
        | {
            "documents": [
                serialize_fields(document, DocumentTitleBody) for document in row.documents.all()
            ]
        }
        for row in rows
    ]


@declare_operation(Scope.READ, {200: CorpusBody}, is_paged=True)
def list_corpora(call: ApiCall) -> Reply:
    """List corpora."""
    return call.paginate(corpus_permissions.get_visible_corpora(call.user), _serialize_corpora)


@declare_operation(
    Scope.WRITE,
    {201: CorpusBody},
    has_permission=can_create_courses,
    body=NewCorpusSerializer,
    example={"name": "Readings", "documents": [ARTICLE]},
)
def create_corpus(call: ApiCall) -> Reply:
    """Create a corpus."""
    new_documents = [models.Document(**fields) for fields in call.data.pop("documents")]
    corpus = corpora.create_corpus(models.Corpus(owner=call.user, **call.data), new_documents)
    return 201, _serialize_corpora([corpus])[0]


@declare_operation(
    Scope.READ, {200: CorpusBody}, get_queryset=corpus_permissions.get_visible_corpora
)
def get_corpus(call: ApiCall) -> Reply:
    """Read a corpus."""
    return 200, _serialize_corpora([call.instance])[0]


@declare_operation(Scope.WRITE, {204: None}, get_queryset=corpus_permissions.get_visible_corpora)
def delete_corpus(call: ApiCall) -> Reply:
    """Delete a corpus. The prompts that used it retrain."""
    corpora.check_editable(call.instance, call.user)
    corpora.delete_corpus_or_document(call.instance)
    return 204, None


@declare_operation(
    Scope.WRITE,
    {201: DocumentTitleBody},
    get_queryset=corpus_permissions.get_visible_corpora,
    body=NewDocumentSerializer,
    example=ARTICLE,
)
def add_document(call: ApiCall) -> Reply:
    """Add a document to a corpus."""
    corpora.check_editable(call.instance, call.user)
    return 201, serialize_fields(
        corpora.add_document(call.instance, models.Document(**call.data)), DocumentTitleBody
    )


@declare_operation(Scope.READ, {200: DocumentBody}, get_queryset=get_visible_documents)
def get_document(call: ApiCall) -> Reply:
    """Read a document."""
    return 200, serialize_fields(call.instance, DocumentBody)


@declare_operation(Scope.WRITE, {204: None}, get_queryset=get_visible_documents)
def delete_document(call: ApiCall) -> Reply:
    """Delete a document."""
    corpora.check_editable(call.instance.corpus, call.user)
    corpora.delete_corpus_or_document(call.instance)
    return 204, None
