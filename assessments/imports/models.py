"""Models of uploaded files that are previewed but not yet saved as submissions."""

from django.conf import settings
from django.db import models

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.source_files import Provenance
from assessments.courses.models import Course

PENDING_DIRECTORY = "pending"

PREVIEW_UPLOAD = "preview_upload"


class Upload(models.Model):
    """A set of documents, or one table. It is deleted when saved or discarded, or after one day."""

    course = models.ForeignKey(Course, models.CASCADE, related_name="uploads")
    # If None, the table's rows select or create their prompts.
    prompt = models.ForeignKey(Prompt, models.CASCADE, null=True, related_name="uploads")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    is_table = models.BooleanField()
    # Pairs of a file's original name and its storage name.
    files = models.JSONField(default=list)
    # For a table: its `ImportOptions`, and the preview job's result under those options.
    options = models.JSONField(default=dict)
    summary = models.JSONField(default=dict)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.files[0][0] if len(self.files) == 1 else f"{len(self.files):,} files"

    @classmethod
    def list_stored_names(cls) -> set[str]:
        """Return the storage name of every uploaded file. See `StoredFileOwner`."""
        file_lists = cls.objects.values_list("files", flat=True)
        return {stored_name for files in file_lists for _, stored_name in files}


class UploadedEssay(Provenance):
    """The preview of one uploaded file or one table row."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="essays")
    text = models.TextField(blank=True)
    markup = models.JSONField(default=dict)
    code = models.CharField(max_length=20, blank=True)
    student = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, null=True, blank=True, related_name="+"
    )
    # The student's name as given by the file.
    student_name = models.CharField(max_length=150, blank=True)
    # True if `student_name` matches no student on the roster, and so can be enrolled.
    is_stranger = models.BooleanField(default=False)
    # A warning to display before saving, in addition to `fault`.
    warning = models.TextField(blank=True)
    included = models.BooleanField(default=True)

    class Meta:
        ordering = ("pk",)
