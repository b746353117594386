"""Conversion of a prompt to the scoring core's `Task`."""

from collections import defaultdict
from collections.abc import Iterable

from assessments.assignments.models.prompts import Prompt, Reference
from assessments.assignments.models.prompts import Trait as StoredTrait
from corpora.models import Document
from scoring.task import Task, Trait


def build_task(prompt: Prompt, traits: Iterable[StoredTrait] | None = None) -> Task:
    """Return the `Task` for `prompt`, with `traits` or its own, each named by its `model_key`."""
    references: dict[str, list[str]] = defaultdict(list)
    for kind, text in prompt.references.values_list("kind", "text"):
        references[kind].append(text)
    texts = Document.objects.values_list("text", flat=True)
    keywords = (
        tuple(word.strip() for word in line.split(",") if word.strip())
        for line in prompt.keywords.splitlines()
    )
    return Task(
        traits=tuple(
            Trait(trait.model_key, trait.scale, trait.kind)
            for trait in (prompt.traits.all() if traits is None else traits)
        ),
        prompt=prompt.text,
        sources=tuple(texts.filter(corpus__source_of=prompt)),
        background=tuple(texts.filter(corpus__background_of=prompt)),
        references=tuple(references[Reference.Kind.ANSWER]),
        key_sentences=tuple(references[Reference.Kind.KEY_SENTENCE]),
        notions=tuple(references[Reference.Kind.NOTION]),
        keywords=tuple(filter(None, keywords)),
        language=prompt.language,
        kind="short" if prompt.kind == Prompt.Kind.SHORT else "essay",
        school_year=prompt.course.school_year,
    )
