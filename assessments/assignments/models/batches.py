"""Table imports, and the filter that hides their rows until publication."""

from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.db import models

from assessments.courses.models import Course

if TYPE_CHECKING:
    from assessments.assignments.models.prompts import Prompt


class Import(models.Model):
    """One imported table of essays. Its rows are hidden until `published_at` is set."""

    course = models.ForeignKey(Course, models.CASCADE, related_name="imports")
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    file_name = models.CharField(max_length=255)
    # The uploaded file, which is deleted when the import is published or rejected.
    file = models.FileField(upload_to="uploads", max_length=255, blank=True)
    options = models.JSONField(default=dict)
    prompts: models.ManyToManyField[Prompt, Any] = models.ManyToManyField(
        "Prompt", blank=True, related_name="imports"
    )
    essay_count = models.PositiveIntegerField(default=0)
    graded_count = models.PositiveIntegerField(default=0)
    blank_count = models.PositiveIntegerField(default=0)
    # Messages that tell the user which values were inferred, such as an unspecified scale.
    notes = models.JSONField(default=list)
    created_at = models.DateTimeField(auto_now_add=True)
    published_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return self.file_name


def build_published_filter(lookup_prefix: str = "") -> models.Q:
    """Return a condition that excludes the rows of unpublished imports.

    `lookup_prefix` is the lookup path to the model that has `batch`, such as "submission__".
    """
    return models.Q(**{f"{lookup_prefix}batch": None}) | models.Q(
        **{f"{lookup_prefix}batch__published_at__isnull": False}
    )


class PublishedManager[Row: models.Model](models.Manager[Row]):
    def get_queryset(self) -> models.QuerySet[Row]:
        return super().get_queryset().filter(build_published_filter())
