"""The rubric that assignments share."""

from typing import Any

from django.contrib.auth.models import User
from django.db import models


class Rubric(models.Model):
    """The current version of a rubric. A prompt's `Trait` rows are its instance of one version."""

    class Genre(models.TextChoices):
        ARGUMENT = "argument"
        SOURCE_ANALYSIS = "source_analysis", "Source analysis"
        SUMMARY = "summary"
        NARRATIVE = "narrative"
        LANGUAGE_PROFICIENCY = "language_proficiency", "Language proficiency"

    title = models.CharField(max_length=200)
    description = models.TextField(blank=True)
    genre = models.CharField(max_length=30, choices=Genre, blank=True)
    owner = models.ForeignKey(
        User, models.SET_NULL, null=True, editable=False, related_name="rubrics"
    )
    # True if every teacher may read the rubric and set assignments on it.
    is_shared = models.BooleanField("shared", default=False)
    # True if the rubric is no longer offered for new assignments.
    is_archived = models.BooleanField("archived", default=False)
    # For each trait, the output of `selectors.rubrics.serialize_definition`.
    definition = models.JSONField(default=list, editable=False)
    # Incremented by each change of `definition`.
    version = models.PositiveIntegerField(default=1, editable=False)
    # True if the rubric was created with a prompt, and has never been saved in the library. It
    # is then deleted with its last prompt.
    is_implicit = models.BooleanField(default=False, editable=False)
    # The key of the built-in rubric that this one was created from, if any.
    template_key = models.CharField(max_length=40, blank=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ("title", "pk")

    def __str__(self) -> str:
        return self.title

    def set_definition(self, definition: list[dict[str, Any]]) -> None:
        if self.definition and definition != self.definition:
            self.version += 1
        self.definition = definition
