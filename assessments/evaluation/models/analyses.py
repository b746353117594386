"""Statistics that workers precompute, so that pages do not read every rating."""

from django.db import models

from assessments.assignments.models.prompts import Trait
from assessments.automated_scoring.models.versions import ModelVersion

ANALYSE = "analyse"
PREVIEW = "preview"


class StoredTraitAnalysis(models.Model):
    """One trait's rater statistics, and their agreement with the active version."""

    trait = models.OneToOneField(Trait, models.CASCADE, related_name="analysis")
    # The fields of `TraitAnalysis`. `headline` and `alerts` are small, for bulk reads.
    content = models.JSONField()
    headline = models.JSONField()
    alerts = models.JSONField()
    computed_at = models.DateTimeField()

    class Meta:
        verbose_name_plural = "analyses"

    def __str__(self) -> str:
        return f"Analysis of {self.trait}"


class GateCheck(models.Model):
    """The latest verdict on one version's scores of one trait."""

    class State(models.TextChoices):
        PASS = "pass", "Passes"
        FAIL = "fail", "Fails"
        TOO_FEW = "too_few", "Too few essays to tell"

    version = models.ForeignKey(ModelVersion, models.CASCADE, related_name="gate_checks")
    trait = models.ForeignKey(Trait, models.CASCADE, related_name="gate_checks")
    state = models.CharField(max_length=10, choices=State)
    # `scoring.psychometrics.gates.Verdict` as JSON. It may name subgroups.
    verdict = models.JSONField()
    # For an inactive version: the counts of scores that its promotion would change.
    changes = models.JSONField(null=True)
    computed_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("version", "trait"), name="one_gate_check"),)

    def __str__(self) -> str:
        return f"{self.version}, {self.trait}"
