"""Subgroup membership, for fairness checks."""

from django.db import models

from assessments.assignments.models.submissions import Submission


class Membership(models.Model):
    """The subgroup of an essay's writer. Only fairness checks read it, never a scoring model."""

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="subgroups")
    # Such as "First language" and "Spanish".
    category = models.CharField(max_length=100)
    group = models.CharField(max_length=100)

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=("submission", "category"), name="one_group_a_category"),
        )

    def __str__(self) -> str:
        return f"Membership {self.pk}"
