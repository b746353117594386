"""Plagiarism matches, and the inverted index that finds candidate pairs."""

from django.db import models

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission

PLAGIARISM_JOB_KIND = "compare"


class IndexKey(models.Model):
    """One posting of the inverted index: a submission and one of its keys."""

    pk = models.CompositePrimaryKey("prompt_id", "key", "submission_id")
    # Denormalized from `submission`, so that a lookup is an index-only scan.
    prompt_id = models.BigIntegerField()
    key = models.BigIntegerField()
    submission = models.ForeignKey(Submission, models.CASCADE, related_name="+")

    def __str__(self) -> str:
        return f"Key {self.key}"


class PlagiarismMatch(models.Model):
    """Passages that an essay shares with another text. A pair of essays has one row for each."""

    class Kind(models.TextChoices):
        COPIED = "copied"
        PARAPHRASED = "paraphrased"

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="matches")
    prompt = models.ForeignKey(Prompt, models.CASCADE, related_name="+", db_index=False)
    # The matched essay. If None, `title` names a source, background text or model answer.
    other = models.ForeignKey(Submission, models.CASCADE, null=True, related_name="+")
    title = models.CharField(max_length=200, blank=True)
    kind = models.CharField(max_length=20, choices=Kind)
    share = models.FloatField()
    reason = models.TextField()
    # For each passage, {"span", "other_span", "kind"}. A document can be edited later, so its
    # passages also store a "quote".
    passages = models.JSONField()
    # The size of the class sample that defined common phrases. A larger one triggers a recheck.
    class_size = models.PositiveSmallIntegerField()

    class Meta:
        ordering = ("-share", "pk")
        verbose_name_plural = "matches"
        constraints = (
            models.UniqueConstraint(fields=("submission", "other"), name="matched_once"),
        )
        indexes = (models.Index(fields=("prompt", "class_size"), name="matches_to_judge_again"),)

    def __str__(self) -> str:
        return f"{self.share:.0%} {self.kind}"

    @property
    def earlier_submission(self) -> Submission | None:
        """The essay that its student submitted first, or None if the order is unknown.

        The timestamp of an import or an API request does not establish the order.
        """
        if self.other is None:
            return None
        pair = (self.submission, self.other)
        if all(essay.student_id and essay.student_id == essay.submitted_by_id for essay in pair):
            return min(pair, key=lambda essay: essay.created_at)
        return None
