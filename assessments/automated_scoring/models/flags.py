"""Flags that mark a submission for human review."""

from django.conf import settings
from django.db import models

from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.models.versions import ModelVersion
from scoring.integrity.kinds import KINDS


def get_flag_title(kind: str) -> str:
    """Return the display title of the flag `kind`, which may also be a condition code."""
    return KINDS.get(kind) or kind.replace("_", " ").capitalize()


class Flag(models.Model):
    """A reason for human review of a submission. It never changes a score."""

    class State(models.TextChoices):
        OPEN = "open"
        CONFIRMED = "confirmed"
        DISMISSED = "dismissed"

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="flags")
    kind = models.CharField(max_length=40)
    reason = models.TextField()
    # [start, end] pairs, in code points of the submission's text.
    spans = models.JSONField(default=list, blank=True)
    version = models.ForeignKey(ModelVersion, models.SET_NULL, null=True, related_name="+")
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    resolved_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    resolved_at = models.DateTimeField(null=True, blank=True)
    resolution = models.TextField(blank=True, help_text="Why it was confirmed or dismissed.")
    # Decisions that were superseded, or reopened by a new match: {"state", "by", "at", "reason"}.
    earlier_decisions = models.JSONField(default=list, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ("pk",)
        constraints = (
            models.UniqueConstraint(fields=("submission", "kind"), name="one_flag_of_a_kind"),
        )
        indexes = (models.Index(fields=("state", "kind"), name="flag_queue"),)

    def __str__(self) -> str:
        return self.title

    @property
    def title(self) -> str:
        return get_flag_title(self.kind)
