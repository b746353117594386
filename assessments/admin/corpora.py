"""Admin pages for corpora, documents and semantic spaces."""

from typing import Any

from django.contrib import admin
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest

from assessments.admin.base import ReadOnlyAdmin, ReadOnlyInline, ServiceAdmin
from assessments.assignments.services.corpora import retrain_dependent_prompts
from assessments.core.validation import check_text
from corpora.limits import MAX_SOURCE_CHARACTERS
from corpora.models import Corpus, Document, StoredSpace


class DocumentInline(ReadOnlyInline):
    model = Document
    fields = ("title",)


class TrainingInputAdmin(ServiceAdmin):
    """An admin for rows whose deletion requires retraining the prompts that use them."""

    corpus_field: str

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        self.delete_queryset(request, self.model.objects.filter(pk=obj.pk))

    @transaction.atomic
    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> None:
        retrain_dependent_prompts(queryset.values(self.corpus_field))
        queryset.delete()


@admin.register(Corpus)
class CorpusAdmin(TrainingInputAdmin):
    corpus_field = "pk"
    list_display = ("name", "owner", "count_documents", "created_at")
    list_select_related = ("owner",)
    search_fields = ("name",)
    autocomplete_fields = ("owner",)
    inlines = (DocumentInline,)

    @admin.display(description="documents")
    def count_documents(self, corpus: Corpus) -> int:
        return corpus.documents.count()


@admin.register(Document)
class DocumentAdmin(TrainingInputAdmin):
    corpus_field = "corpus"
    list_display = ("title", "corpus")
    search_fields = ("title", "corpus__name")
    autocomplete_fields = ("corpus",)

    def save_model(self, request: HttpRequest, obj: Document, form: Any, change: bool) -> None:
        check_text("The document", obj.text, MAX_SOURCE_CHARACTERS)
        obj.save()
        retrain_dependent_prompts({obj.corpus_id, form.initial.get("corpus")} - {None})


@admin.register(StoredSpace)
class SpaceAdmin(ReadOnlyAdmin):
    list_display = ("id", "k", "term_count", "created_at")
    exclude = ("file",)
