"""The file that a submission came from."""

from django.db import models

from assessments.assignments.models.submissions import Submission


class Provenance(models.Model):
    """Metadata of an essay's file, including the platform ids that gradebook exports need."""

    file_name = models.TextField()
    moodle_id = models.CharField(max_length=200, blank=True)
    canvas_id = models.CharField(max_length=200, blank=True)
    # The reason that text extraction failed, or an empty string.
    fault = models.TextField(blank=True)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.file_name


class SourceFile(Provenance):
    submission = models.OneToOneField(Submission, models.CASCADE, related_name="source_file")
