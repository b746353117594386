"""The stored suggestions of an essay."""

from django.db import models

from assessments.assignments.models.submissions import Submission

SUGGESTION_JOB_KIND = "suggest_comments"


class SuggestionSet(models.Model):
    submission = models.OneToOneField(Submission, models.CASCADE, related_name="suggestion_set")
    # Of the feedback settings that the job was requested for.
    fingerprint = models.CharField(max_length=64)
    # A list of `selectors.Suggestion`, or null until a worker has computed it.
    items = models.JSONField(null=True)
    dropped_keys = models.JSONField(default=list)

    def __str__(self) -> str:
        return f"Suggestions {self.pk}"
