"""Trained model versions, their reports, and parameter studies."""

from django.conf import settings
from django.db import models

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.models.pooling import PooledModel
from assessments.core.models.immutable import ImmutableModel
from assessments.core.models.storage import StoredModel
from assessments.core.refusals import Refusal, RefusedError
from corpora.models import StoredSpace


class ModelVersion(ImmutableModel, StoredModel):
    prompt = models.ForeignKey(Prompt, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    # A hash of the inputs and settings, which lets training reuse an unchanged model.
    fingerprint = models.CharField(max_length=128)
    # A JSON snapshot of the task and the human scores, which makes the training reproducible.
    inputs = models.FileField(upload_to="inputs", max_length=255)
    space = models.ForeignKey(StoredSpace, models.PROTECT, null=True, related_name="versions")
    # What the model learnt from the rubric's other prompts, if anything.
    pooled_model = models.ForeignKey(
        PooledModel, models.RESTRICT, null=True, editable=False, related_name="versions"
    )
    # Every other essay, graded or not, from which the model or its space was derived.
    essays = models.ManyToManyField(Submission, related_name="trained_versions")
    essay_count = models.PositiveIntegerField()
    graded_count = models.PositiveIntegerField()
    settings = models.JSONField(default=dict)
    # External ids of ungraded essays, in descending order of value as training data.
    next_to_grade = models.JSONField(default=list)
    training_seconds = models.FloatField()
    # Set when the version expires or one of its essays is erased. Its files are then deleted.
    retired_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        ordering = ("prompt_id", "-number")
        constraints = (
            models.UniqueConstraint(fields=("prompt", "number"), name="one_version_of_a_number"),
            models.UniqueConstraint(fields=("prompt", "fingerprint"), name="trained_once"),
        )

    def __str__(self) -> str:
        return f"Version {self.number}"

    def check_usable(self) -> None:
        if self.retired_at:
            raise RefusedError(
                Refusal.VERSION_UNUSABLE,
                f"{self} is retired: it was long outdated, or held an erased essay.",
            )


class ModelReport(ImmutableModel):
    """A version's cross-validation report as JSON. It is computed after the version is stored."""

    version = models.OneToOneField(ModelVersion, models.CASCADE, related_name="report")
    content = models.JSONField()

    def __str__(self) -> str:
        return f"Report on version {self.version.number}"


class Study(models.Model):
    """A parameter study of one trait's graded essays."""

    prompt = models.ForeignKey(Prompt, models.CASCADE, related_name="studies")
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    options = models.JSONField(default=dict)
    result = models.JSONField(null=True, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ("-pk",)
        verbose_name_plural = "studies"

    def __str__(self) -> str:
        return f"Study {self.pk}"
