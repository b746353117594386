"""Saving a prompt with its rubric, references and sources. Changed inputs trigger training."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from datetime import datetime

from django.contrib.auth.models import User
from django.db import transaction

from assessments.assignments.models.prompts import (
    ClassAssignment,
    Prompt,
    Reference,
    Trait,
)
from assessments.assignments.models.rubrics import Rubric
from assessments.assignments.selectors import scoring_tasks
from assessments.assignments.services import audit, corpora, rubrics
from assessments.core import signals
from assessments.core.validation import check_text, validate_model
from assessments.courses.models import ClassGroup, Course
from corpora.limits import MAX_SOURCE_CHARACTERS
from corpora.models import Corpus, Document
from scoring.errors import InputError
from scoring.task import MAX_TEXT_CHARACTERS


class StaleRevisionError(InputError):
    """The prompt has changed since the caller read it."""


def get_revision(prompt: Prompt) -> str:
    """Return a hash of the stored prompt's editable fields, rubric, references and classes."""
    names = [field.attname for field in Prompt._meta.fields if field.editable]
    querysets = (
        Prompt.with_hidden.filter(pk=prompt.pk).values_list(*names, "rubric"),
        Trait.objects.filter(prompt=prompt).values_list(),
        Reference.objects.filter(prompt=prompt).values_list("kind", "title", "topic", "text"),
        prompt.class_assignments.order_by("group_id").values_list("group", "due_at"),
    )
    content = json.dumps([list(rows) for rows in querysets], default=str)
    return hashlib.sha256(content.encode()).hexdigest()[:32]


def check_revision(prompt: Prompt, revision: str) -> None:
    """Raise `StaleRevisionError` unless `revision` is the result of `get_revision`."""
    if revision != get_revision(prompt):
        raise StaleRevisionError(
            "This assignment was changed elsewhere after you opened it, so nothing was saved."
        )


@transaction.atomic
def save_prompt(
    prompt: Prompt,
    traits: Sequence[Trait] | None,
    references: Sequence[Reference] | None = None,
    *,
    actor: User | None = None,
    revision: str = "",
    infer_overall: bool = True,
    rubric: Rubric | None = None,
) -> Prompt:
    """Save new or edited rows. Traits and references that a list omits are deleted.

    None leaves the traits or the references unchanged. A non-empty `revision` is passed to
    `check_revision`. `infer_overall` applies `rubrics.infer_overall_trait`. `rubric` becomes the
    prompt's rubric, and requires `traits`. If it is unsaved, an implicit one with its genre does.
    """
    check_text("The prompt", prompt.text, MAX_TEXT_CHARACTERS)
    validate_model(prompt)
    old_inputs = None
    old_rubric_id = None
    if prompt.pk:
        stored = Prompt.lock_row(prompt.pk)
        old_inputs, old_rubric_id = _get_training_inputs(stored), stored.rubric_id
        prompt.rubric_id, prompt.adopted_version = old_rubric_id, stored.adopted_version
        if revision:
            check_revision(prompt, revision)
    if rubric and rubric.pk:
        prompt.rubric = rubric
    elif rubric or prompt.rubric_id is None:
        prompt.create_implicit_rubric(actor, rubric.genre if rubric else "")
    is_moved = old_rubric_id not in (None, prompt.rubric_id)
    if rubric and old_rubric_id != prompt.rubric_id:
        prompt.adopted_version = prompt.rubric.version
    prompt.save()
    if is_moved:
        prompt.save(update_fields=["rubric", "adopted_version"])
    if traits is not None:
        if infer_overall:
            rubrics.infer_overall_trait(prompt, traits)
        rubrics.save_traits(prompt, traits, actor)
    if references is not None:
        prompt.references.exclude(pk__in=[row.pk for row in references if row.pk]).delete()
        for reference in references:
            check_text("A reference", reference.text, MAX_TEXT_CHARACTERS)
            reference.prompt = prompt
            validate_model(reference)
            reference.save()
    if is_moved and old_rubric_id:
        summary = f"Moved to the rubric {prompt.rubric.title}"
        audit.record_entry(audit.Action.RULE, prompt, actor, summary)
        signals.prompt_rubric_changed.send(None, prompt=prompt, old_rubric_id=old_rubric_id)
        rubrics.delete_if_unused(old_rubric_id)
    # Training after a rename alone would include the newest essays, and so change scores.
    if _get_training_inputs(prompt) != old_inputs:
        signals.training_inputs_changed.send(None, prompt=prompt)
    return prompt


def _get_training_inputs(prompt: Prompt) -> tuple[object, ...]:
    """Return the model inputs that `save_prompt` can change."""
    # A prefetched relation on `prompt` may predate the save.
    stored = Prompt.with_hidden.get(pk=prompt.pk)
    rules = stored.traits.values_list("rater_minimum", "rater_maximum", "rater_step", "resolution")
    return scoring_tasks.build_task(stored), stored.method, stored.k, stored.rubric_id, [*rules]


@transaction.atomic
def add_source(
    prompt: Prompt, title: str, text: str, *, background: bool = False, owner: User | None = None
) -> Document:
    """Add a document to `prompt` in a new corpus, so that no other prompt is affected."""
    check_text(f'"{title[:80]}"', text, MAX_SOURCE_CHARACTERS)
    if not text.strip():
        raise InputError(f'"{title[:80]}" has no text.')
    corpus = Corpus(name=title[:200], owner=owner)
    validate_model(corpus)
    corpus.save()
    (prompt.background if background else prompt.sources).add(corpus)
    signals.training_inputs_changed.send(None, prompt=prompt)
    return Document.objects.create(corpus=corpus, title=corpus.name, text=text)


@transaction.atomic
def remove_source(prompt: Prompt, document: Document) -> None:
    """Remove `document` from `prompt` only. Other prompts that use its corpus keep it."""
    corpus = document.corpus
    remaining_documents = list(corpus.documents.exclude(pk=document.pk))
    for relation in (prompt.sources, prompt.background):
        if not relation.filter(pk=corpus.pk).exists():
            continue
        relation.remove(corpus)
        if remaining_documents:
            copy = relation.create(name=corpus.name, owner=corpus.owner)
            Document.objects.bulk_create(
                Document(corpus=copy, title=remaining.title, text=remaining.text)
                for remaining in remaining_documents
            )
    if not corpus.source_of.exists() and not corpus.background_of.exists():
        corpus.delete()
    signals.training_inputs_changed.send(None, prompt=prompt)


@transaction.atomic
def set_classes(prompt: Prompt, due_dates: Mapping[ClassGroup, datetime | None]) -> None:
    """Assign `prompt` to the classes in `due_dates`, each with an optional due date.

    An empty mapping assigns it to the whole course.
    """
    prompt.class_assignments.all().delete()
    ClassAssignment.objects.bulk_create(
        ClassAssignment(prompt=prompt, group=group, due_at=due_at)
        for group, due_at in due_dates.items()
    )


@transaction.atomic
def copy_prompt(original: Prompt, course: Course, title: str) -> Prompt:
    """Copy the task and rubric of `original` to `course`, without essays or due dates.

    The copy's model is also trained on the graded essays of `original`.
    """
    copied_fields = {
        field.attname: getattr(original, field.attname)
        for field in Prompt._meta.fields
        if field.editable
    }
    overrides = {
        "id": None,
        "course_id": course.pk,
        "title": title,
        "external_id": "",
        "due_at": None,
        "rubric_id": original.rubric_id,
        "adopted_version": original.adopted_version,
    }
    copy = Prompt(**copied_fields | overrides, copied_from=original)
    traits, references = list(original.traits.all()), list(original.references.all())
    for row in (*traits, *references):
        row.pk, row._state.adding = None, True
    save_prompt(copy, traits, references, infer_overall=False)
    corpora.copy_corpora(original, copy)
    signals.prompt_copied.send(None, original=original, copy=copy)
    return copy
