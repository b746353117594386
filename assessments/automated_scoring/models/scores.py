"""Machine scores, stored per submission, trait and model version."""

from django.db import models

from assessments.assignments.models.prompts import Trait
from assessments.assignments.models.submissions import ConditionCode, Submission
from assessments.automated_scoring.models.versions import ModelVersion
from assessments.core.models.immutable import ImmutableModel

SENTENCE_JOB_KIND = "explain_sentences"


class MachineScoreQuerySet(models.QuerySet["MachineScore"]):
    def filter_current(self) -> MachineScoreQuerySet:
        return self.filter(is_current=True)

    def filter_independent(self) -> MachineScoreQuerySet:
        """Return the scores that are valid for agreement statistics: all but in-sample ones."""
        return self.filter(score__isnull=False).exclude(basis=MachineScore.Basis.FITTED)


class MachineScore(ImmutableModel):
    """One version's prediction for one trait of one essay. The fields mirror `scoring.results`."""

    class Basis(models.TextChoices):
        NEW = "new", "The model saw no grade for this essay"
        OUT_OF_FOLD = "out_of_fold", "This essay's grade was left out"
        FITTED = "fitted", "The model was fitted to this essay's grade"

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="machine_scores")
    version = models.ForeignKey(ModelVersion, models.RESTRICT, related_name="scores")
    trait = models.ForeignKey(Trait, models.CASCADE, related_name="machine_scores")
    score = models.FloatField(null=True)
    raw = models.FloatField(null=True)
    low = models.FloatField(null=True)
    high = models.FloatField(null=True)
    doubt = models.FloatField(null=True)
    provisional = models.BooleanField(default=False)
    code = models.CharField(max_length=20, choices=ConditionCode, blank=True)
    basis = models.CharField(max_length=20, choices=Basis, default=Basis.NEW)
    words = models.PositiveIntegerField(default=0)
    # It has no "sentences" key until the job of `SENTENCE_JOB_KIND` has run after a rescoring.
    explanation = models.JSONField(null=True)
    # The only mutable field. It marks the displayed score among those of all versions.
    is_current = models.BooleanField("current", default=True)

    objects = MachineScoreQuerySet.as_manager()

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=("submission", "version", "trait"), name="scored_once"),
            models.UniqueConstraint(
                fields=("submission", "trait"),
                condition=models.Q(is_current=True),
                name="one_current_score",
            ),
            models.CheckConstraint(
                condition=models.Q(score__isnull=False, code="")
                | (models.Q(score__isnull=True) & ~models.Q(code="")),
                name="machine_has_score_or_code",
            ),
        )
        indexes = (
            models.Index(
                fields=("trait", "doubt"), condition=models.Q(is_current=True), name="review_order"
            ),
        )

    def __str__(self) -> str:
        return self.code or format(self.score, "g")
