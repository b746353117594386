"""Changes to corpora and documents. Each requests training of the prompts that use them."""

from collections.abc import Iterable
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q

from assessments.assignments.models.prompts import Prompt
from assessments.core import signals
from assessments.core.refusals import Refusal, RefusedError
from assessments.core.validation import check_text, validate_model
from assessments.courses import permissions as course_permissions
from corpora.limits import MAX_SOURCE_CHARACTERS
from corpora.models import Corpus, Document


@transaction.atomic
def create_corpus(corpus: Corpus, documents: Iterable[Document]) -> Corpus:
    validate_model(corpus)
    corpus.save()
    for document in documents:
        add_document(corpus, document)
    return corpus


@transaction.atomic
def add_document(corpus: Corpus, document: Document) -> Document:
    document.corpus = corpus
    check_text("The document", document.text, MAX_SOURCE_CHARACTERS)
    validate_model(document)
    document.save()
    retrain_dependent_prompts([corpus.pk])
    return document


@transaction.atomic
def delete_corpus_or_document(row: Corpus | Document) -> None:
    retrain_dependent_prompts([row.corpus_id if isinstance(row, Document) else row.pk])
    row.delete()


def check_editable(corpus: Corpus, user: User) -> None:
    """Raise InputError if a prompt that `user` does not manage uses `corpus`."""
    prompts = Prompt.with_hidden.filter(Q(sources=corpus) | Q(background=corpus))
    if prompts.exclude(course__in=course_permissions.get_managed_courses_for(user)).exists():
        raise RefusedError(
            Refusal.CORPUS_SHARED,
            f"Corpus {corpus.pk} is also used in a course that you do not teach, so you cannot "
            "change it. Replace it in your prompt with a corpus of your own.",
        )


def copy_corpora(original: Prompt, copy: Prompt) -> None:
    """Give `copy` the sources and background of `original`.

    In another course they are duplicates with no owner, reachable only through `copy`.
    """
    if copy.course_id == original.course_id:
        copy.sources.set(original.sources.all())
        copy.background.set(original.background.all())
        return
    sources, background = list(original.sources.all()), list(original.background.all())
    duplicates = {
        corpus.pk: Corpus.objects.create(name=corpus.name, description=corpus.description)
        for corpus in dict.fromkeys(sources + background)
    }
    # Primary key order is preserved, because it is the order in which students read the sources.
    Document.objects.bulk_create(
        Document(corpus=duplicates[document.corpus_id], title=document.title, text=document.text)
        for document in Document.objects.filter(corpus__in=duplicates).order_by("pk")
    )
    copy.sources.set(duplicates[corpus.pk] for corpus in sources)
    copy.background.set(duplicates[corpus.pk] for corpus in background)


def retrain_dependent_prompts(corpora: Any) -> None:
    """Request training of each prompt that uses one of `corpora`.

    Call it in the transaction that changes them, so that the training job reads the change.
    """
    prompts = Prompt.objects.filter(Q(sources__in=corpora) | Q(background__in=corpora))
    for prompt in prompts.distinct():
        signals.training_inputs_changed.send(None, prompt=prompt)
