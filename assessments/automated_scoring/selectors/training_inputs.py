"""Conversion of a prompt's rows to training inputs, and snapshots of those inputs."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import lru_cache
from typing import Any

from django.core.files.storage import default_storage
from django.db.models import Q, QuerySet

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.assignments.selectors import scoring_tasks
from assessments.automated_scoring.models.versions import ModelVersion
from assessments.automated_scoring.selectors import human_grades
from assessments.automated_scoring.selectors.human_grades import HumanGrade
from assessments.automated_scoring.selectors.pool_sources import PoolPolicy, get_shared_traits
from assessments.core import caches
from corpora.models import Document
from scoring.errors import InputError
from scoring.scale import Scale
from scoring.task import Essay, Markup, Task, Trait


@contextmanager
def translate_trait_keys(prompt: Prompt) -> Iterator[None]:
    """Replace a quoted `model_key` in an `InputError` of the scoring core by the trait's name."""
    try:
        yield
    except InputError as error:
        names = dict(prompt.traits.values_list("model_key", "name"))
        pattern = "|".join(re.escape(key) for key in names)
        message = re.sub(f'for "({pattern})"', lambda key: f'for "{names[key[1]]}"', str(error))
        raise InputError(message) from error


def get_prompt_documents(prompt: Prompt) -> QuerySet[Document]:
    """Return the source and background documents of `prompt`."""
    return Document.objects.filter(
        Q(corpus__in=prompt.sources.all()) | Q(corpus__in=prompt.background.all())
    )


def build_training_task(prompt: Prompt) -> Task:
    """Return the task of `prompt`, to be scored to the standard of its course's main teacher."""
    grader = human_grades.get_default_grader(prompt.course_id)
    return replace(scoring_tasks.build_task(prompt), grader=grader)


def get_training_essays(prompt: Prompt, policy: PoolPolicy | None = None) -> dict[int, Essay]:
    """Return the essays of `prompt` and the graded essays of its earlier terms, by primary key."""
    submissions = human_grades.get_training_submissions([prompt])
    grades = human_grades.load_grades(submissions, get_shared_traits(prompt, [prompt]))
    essays = {
        row.pk: build_essay(row.external_id, row, grades.get(row.pk, HumanGrade()))
        for row in submissions
        # An essay that has only condition codes is excluded from training.
        if row.pk not in grades or grades[row.pk].scores
    }
    if terms := (policy or PoolPolicy(prompt.rubric_id)).get_earlier_terms(prompt):
        submissions = human_grades.get_shareable_submissions(terms)
        grades = human_grades.load_shareable_grades(submissions, get_shared_traits(prompt, terms))
        essays |= {
            row.pk: build_essay(get_model_essay_id(prompt.pk, row), row, grades[row.pk])
            for row in submissions
            if row.pk in grades
        }
    return essays


def build_essay(essay_id: str, row: Submission, grade: HumanGrade) -> Essay:
    markup = deserialize_markup(row.markup)
    return Essay(essay_id, row.text, grade.scores, grade.ratings, markup, grade.grader)


def get_trainable_submissions(prompt: Prompt) -> QuerySet[Submission]:
    """Return the submissions of `prompt` that are eligible as training data."""
    with_text = prompt.submissions.filter(code="", replacement=None)
    return with_text.exclude(student__in=prompt.get_exempt_student_ids())


def get_model_essay_id(prompt_id: int, essay: Submission) -> str:
    """Return the id of `essay` in the models of `prompt_id`. It may belong to an ancestor."""
    is_same_prompt = essay.prompt_id == prompt_id
    return essay.external_id if is_same_prompt else f"{essay.prompt_id}/{essay.external_id}"


def deserialize_markup(stored: dict[str, Any]) -> Markup:
    return Markup(**{name: _convert_lists_to_tuples(value) for name, value in stored.items()})


def serialize_snapshot(task: Task, essays: list[Essay]) -> bytes:
    """Return `task` and the scores of `essays` as JSON. Texts are immutable, so are omitted."""
    grades = {essay.id: [essay.scores, essay.ratings, essay.grader] for essay in essays}
    return json.dumps({"task": asdict(task), "essays": grades}).encode()


def load_snapshot(version: ModelVersion) -> tuple[Task, list[Essay]]:
    """Return the task and essays that `version` was trained on.

    Raises:
        InputError: `version` is retired, or one of its essays has been deleted.
    """
    version.check_usable()
    with version.inputs.open("rb") as file:
        stored = json.load(file)
    fields: dict[str, Any] = {
        name: _convert_lists_to_tuples(value) for name, value in stored["task"].items()
    }
    fields["traits"] = tuple(
        Trait(**trait_fields | {"scale": Scale(**trait_fields["scale"])})
        for trait_fields in fields["traits"]
    )
    essays = []
    rows = {
        get_model_essay_id(version.prompt_id, row): row
        for row in version.essays(manager="with_hidden").all()
    }
    # A snapshot of release 0.1.0 has no grader.
    for essay_id, (scores, reads, *grader) in stored["essays"].items():
        if essay_id not in rows:
            raise InputError("An essay that this version learnt from has been deleted.")
        ratings = {trait: tuple(values) for trait, values in reads.items()}
        essays.append(build_essay(essay_id, rows[essay_id], HumanGrade(scores, ratings, *grader)))
    return Task(**fields), essays


def _convert_lists_to_tuples(value: Any) -> Any:
    return tuple(map(_convert_lists_to_tuples, value)) if isinstance(value, list) else value


@caches.register_cache
@lru_cache(maxsize=8)
def load_graded_ids(snapshot_name: str) -> frozenset[str]:
    """Return the ids of the graded essays in the snapshot file `snapshot_name`."""
    with default_storage.open(snapshot_name) as file:
        return frozenset(
            essay_id for essay_id, (scores, *_) in json.load(file)["essays"].items() if scores
        )
