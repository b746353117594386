"""Models for human ratings and the scores resolved from them."""

from django.conf import settings
from django.db import models

from assessments.assignments.models.batches import build_published_filter
from assessments.assignments.models.prompts import Trait
from assessments.assignments.models.submissions import ConditionCode, Submission
from assessments.core.models.immutable import ImmutableModel
from assessments.ratings.models.raters import RaterReference

VALUE_OR_CODE = models.Q(value__isnull=False, code="") | (
    models.Q(value__isnull=True) & ~models.Q(code="")
)


class PublishedEssayRowManager[Row: models.Model](models.Manager[Row]):
    def get_queryset(self) -> models.QuerySet[Row]:
        return super().get_queryset().filter(build_published_filter("submission__"))


class Rating(RaterReference, ImmutableModel):
    """One rater's score or code for one trait. Their latest row supersedes earlier ones."""

    class Purpose(models.TextChoices):
        READ = "read", "A first read, or a second one of the random sample"
        # These essays are the hard cases, so their second reads would bias agreement.
        ROUTED = "routed", "A second read called for by the first"
        ADJUDICATION = "adjudication"
        AGREED = "agreed", "The agreed score of an anchor essay"
        REMARK = "remark", "A re-mark, which only measures the rater"

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="ratings")
    trait = models.ForeignKey(Trait, models.RESTRICT, related_name="ratings")
    rater = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="ratings"
    )
    # A final rating is on the reported scale and settles the essay's score: an imported resolved
    # score, or a teacher's grade. Any other is a single read, on the raters' scale.
    is_final = models.BooleanField("final", default=False)
    value = models.FloatField(null=True, blank=True)
    code = models.CharField(max_length=20, choices=ConditionCode, blank=True)
    purpose = models.CharField(max_length=20, choices=Purpose, default=Purpose.READ)
    # Such a rating is used in training, but excluded from agreement statistics.
    saw_machine = models.BooleanField("saw the machine's score", default=False)
    # How long the read took, where it came from the queue.
    seconds = models.FloatField(null=True, blank=True, editable=False)
    # The only mutable field: it is set when a suspended rater's work is requeued.
    withdrawn = models.BooleanField(default=False, editable=False)

    objects = PublishedEssayRowManager["Rating"]()

    class Meta:
        ordering = ("pk",)
        indexes = (
            models.Index(fields=("trait", "rater_name", "submission"), name="by_rater"),
            models.Index(fields=("trait", "rater", "submission"), name="by_rater_account"),
        )
        constraints = (
            models.CheckConstraint(
                condition=VALUE_OR_CODE,
                name="rating_has_value_or_code",
                violation_error_message="Give either a score or a code.",
            ),
        )

    def __str__(self) -> str:
        return f"{self.rater or self.rater_name}: {self.code or format(self.value, 'g')}"

    @property
    def mark(self) -> float | str:
        return self.code if self.value is None else self.value


class ResolvedScore(models.Model):
    """The human score of one trait, resolved from its ratings and used in training."""

    class Basis(models.TextChoices):
        FINAL = "final", "Given as the final score"
        SINGLE = "single", "A single read"
        MEAN = "mean", "Mean of the reads"
        SUM = "sum", "Sum of the reads"
        HIGHER = "higher", "The higher read"
        CODE = "code", "Every read gave a code"
        CONFIRMED = "confirmed", "A single read, which the machine confirmed"
        SCORE_OVER_CODE = "score_over_code", "One read gave a score, and another a code"
        ADJUDICATED = "adjudicated", "Settled by an adjudicator"
        AGREED = "agreed", "Agreed for an anchor essay"

    class Need(models.TextChoices):
        SAMPLE = "sample", "A second read, for the random sample"
        SECOND = "second", "A second read, as the first gave a code or differs from the machine"
        STAND_IN = "stand_in", "A second read, unless the machine can give one first"
        ADJUDICATION = "adjudication", "An adjudicator"

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="resolved_scores")
    trait = models.ForeignKey(Trait, models.CASCADE, related_name="resolved_scores")
    value = models.FloatField(null=True)
    code = models.CharField(max_length=20, choices=ConditionCode, blank=True)
    basis = models.CharField(max_length=20, choices=Basis)
    # Each rater's latest single read, as [`RaterKey`, value], in the order of their first reads.
    reads = models.JSONField(default=list)
    # What the essay waits for. Until this is empty, its score is not to be released.
    needs = models.CharField(max_length=20, choices=Need, blank=True)

    # The reference for agreement: the score and reads without ratings that saw the machine score or
    # that the machine routed.
    blind_value = models.FloatField(null=True)
    blind_reads = models.JSONField(default=list)
    # When a person first rated it here. An imported rating has no time.
    rated_at = models.DateTimeField(null=True)

    objects = PublishedEssayRowManager["ResolvedScore"]()

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=("submission", "trait"), name="one_resolved_score"),
            models.CheckConstraint(condition=VALUE_OR_CODE, name="resolved_has_value_or_code"),
        )
        indexes = (
            models.Index(
                fields=("needs", "trait", "submission"),
                condition=~models.Q(needs=""),
                name="unsettled",
            ),
        )

    def __str__(self) -> str:
        return self.code or format(self.value, "g")
