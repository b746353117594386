"""The essay encoder's stored output, which training and scoring reuse."""

from django.db import models

from assessments.assignments.models.submissions import Submission


class EssayVectors(models.Model):
    """The sentence vectors of one submission. A row is a cache entry, and can be deleted."""

    submission = models.OneToOneField(
        Submission, models.CASCADE, primary_key=True, related_name="vectors"
    )
    encoder_name = models.CharField(max_length=100)
    # `compute_text_hash` of the text and its prompt's language.
    text_hash = models.CharField(max_length=64, db_index=True)
    # `TextVectors.to_bytes`.
    packed = models.BinaryField()

    class Meta:
        verbose_name_plural = "essay vectors"

    def __str__(self) -> str:
        return f"Vectors of essay number {self.submission_id}"
