"""Models learnt from the other prompts of a rubric, and teachers' consent to share grades."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.rubrics import Rubric
from assessments.assignments.models.submissions import Submission
from assessments.core.models.immutable import ImmutableModel

POOL_REFRESH_JOB_KIND = "refresh_pool"


class PoolConsent(ImmutableModel):
    """A teacher's decision on pooling a rubric's grades with colleagues. Their latest applies."""

    rubric = models.ForeignKey(Rubric, models.CASCADE, related_name="pool_consents")
    teacher = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    is_given = models.BooleanField("given")

    class Meta:
        ordering = ("pk",)

    def __str__(self) -> str:
        return f"{self.teacher} {'agreed' if self.is_given else 'withdrew'}"


class DetachedCopy(models.Model):
    """A copy that no longer inherits grades, since a manager of both courses has left one."""

    prompt = models.OneToOneField(Prompt, models.CASCADE, related_name="detachment")

    class Meta:
        verbose_name_plural = "detached copies"

    def __str__(self) -> str:
        return f"Detached copy {self.prompt_id}"


class PooledModel(models.Model):
    """The `RubricModel` that successive versions of `prompt` reuse until it is refitted."""

    prompt = models.ForeignKey(Prompt, models.CASCADE, related_name="pooled_models")
    fingerprint = models.CharField(max_length=128)
    # The fingerprint of the same task, settings and engine without any essay.
    base_fingerprint = models.CharField(max_length=128)
    # The archive is small, and as part of its row it cannot be lost while a version needs it.
    archive = models.BinaryField()
    # Every essay from which the model was derived. All are graded, and belong to other prompts.
    essays = models.ManyToManyField(Submission, related_name="pooled_models")
    essay_count = models.PositiveIntegerField()
    prompt_count = models.PositiveIntegerField()
    # By submission id, a checksum of each grade that was offered to the fit.
    grade_checksums = models.JSONField(default=dict)
    fitted_at = models.DateTimeField(default=timezone.now)
    # True for the model that the prompt's next training reuses.
    is_current = models.BooleanField("current", default=True)
    # True if grades have changed since the fit, but too few for an immediate refit.
    is_stale = models.BooleanField("stale", default=False)

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=("prompt", "fingerprint"), name="unique_pooled_model"),
            models.UniqueConstraint(
                fields=("prompt",),
                condition=models.Q(is_current=True),
                name="one_current_pooled_model",
            ),
        )

    def __str__(self) -> str:
        return f"Pooled model {self.pk}"
