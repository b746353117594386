"""The audit log of a prompt."""

from django.conf import settings
from django.db import models

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.core.models.immutable import ImmutableModel


class AuditEntry(ImmutableModel):
    """One change to a rating, a grade, a rule, a model or a rater's status.

    An entry identifies an essay only through `submission`, so erasing the student deletes it.
    """

    class Action(models.TextChoices):
        RATING = "rating"
        GRADE = "grade"
        RULE = "rule"
        MODEL = "model"
        RATER = "rater"

    prompt = models.ForeignKey(Prompt, models.CASCADE, related_name="audit_entries")
    submission = models.ForeignKey(
        Submission, models.CASCADE, null=True, related_name="audit_entries"
    )
    action = models.CharField(max_length=10, choices=Action)
    actor = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    # Persists after the account is deleted. Empty for an automatic action.
    actor_name = models.CharField(max_length=200, blank=True)
    summary = models.TextField()

    class Meta:
        ordering = ("-pk",)
        verbose_name_plural = "audit entries"
        indexes = (
            models.Index(fields=("prompt", "id"), name="audit_order"),
            models.Index(fields=("prompt", "action", "id"), name="audit_by_action"),
        )

    def __str__(self) -> str:
        return self.summary
