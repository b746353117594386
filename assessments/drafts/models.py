"""Models of unsubmitted, ungraded writing and its feedback."""

from datetime import datetime

from django.conf import settings
from django.db import models

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.core.models.immutable import ImmutableModel
from scoring.feedback.config import GENRES

FEEDBACK_JOB_KIND = "feedback"
SUMMARY_JOB_KIND = "digest"


class WorkingDraft(models.Model):
    """The editable text of one student for one prompt."""

    prompt = models.ForeignKey(Prompt, models.CASCADE, related_name="works")
    student = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="works")
    text = models.TextField(blank=True)
    # `scoring.task.Markup` as JSON, while the text is still that of an uploaded document.
    markup = models.JSONField(default=dict, blank=True)
    # Incremented by every change. A save must name the revision that it is based on.
    revision = models.PositiveIntegerField(default=0)
    # The version vector of the editor that wrote `text`. Empty after an upload, a conflict
    # resolution or a reopening.
    version_vector = models.JSONField(default=dict, blank=True)
    saved_at = models.DateTimeField(null=True)
    extended_to = models.DateTimeField(null=True, blank=True)
    # The submission that a teacher has allowed the student to replace.
    reopened = models.ForeignKey(Submission, models.SET_NULL, null=True, related_name="+")

    class Meta:
        verbose_name_plural = "works in progress"
        constraints = (models.UniqueConstraint(fields=("prompt", "student"), name="one_work_each"),)

    def __str__(self) -> str:
        return f"Work {self.pk}"


class KeptReason(models.TextChoices):
    REPLACED = "replaced", "kept when another text replaced it"
    CONFLICT = "conflict", "kept beside another version"
    AFTER_HAND_IN = "after_hand_in", "received after the hand-in"
    REGRADE_REQUEST = "regrade_request", "your request about an essay that is no longer yours"


class Draft(ImmutableModel):
    """A snapshot of a working draft's text. `feedback` is written once, by a later job.

    While `is_unresolved` is True, the editor that sent the text continues to save into this row.
    """

    work = models.ForeignKey(WorkingDraft, models.CASCADE, related_name="drafts")
    number = models.PositiveIntegerField()
    text = models.TextField()
    # False if `kept_reason` is set. Such a draft does not count against `Prompt.max_drafts`.
    wants_feedback = models.BooleanField(default=True)
    kept_reason = models.CharField(max_length=20, choices=KeptReason, blank=True)
    # True until the student chooses between this text and that of the working draft.
    is_unresolved = models.BooleanField(default=False)
    version_vector = models.JSONField(default=dict, blank=True)
    updated_at = models.DateTimeField(null=True, blank=True)
    # The serialized feedback, with the primary key of each section's `document`.
    feedback = models.JSONField(null=True)
    # The fingerprint of the `FeedbackConfig` that produced `feedback`. Empty if the student is
    # exempt from mechanics.
    brief = models.CharField(max_length=64, blank=True)

    class Meta:
        ordering = ("work_id", "number")
        constraints = (
            models.UniqueConstraint(fields=("work", "number"), name="one_draft_a_number"),
        )

    def __str__(self) -> str:
        return f"Draft {self.number}"

    @property
    def prompt(self) -> Prompt:
        return self.work.prompt

    @property
    def saved_at(self) -> datetime:
        return self.updated_at or self.created_at


class FeedbackSettings(models.Model):
    """The feedback settings of a prompt. A prompt without a row uses the defaults."""

    prompt = models.OneToOneField(Prompt, models.CASCADE, related_name="+")
    muted_critics = models.JSONField(default=list, blank=True)
    # If empty, it is the rubric's genre, or else it is inferred.
    genre = models.CharField(max_length=20, choices=GENRES, blank=True)
    shows_numbers = models.BooleanField(default=False)
    # Teacher-defined sections, keyed by the hash of the source's text, so that they apply to a copy
    # of the source but not to an edited one.
    sections = models.JSONField(default=dict, blank=True)

    class Meta:
        verbose_name_plural = "feedback settings"

    def __str__(self) -> str:
        return f"Feedback settings of {self.prompt}"


class FeedbackSummary(models.Model):
    """The class summary's statistics for one draft or one submission. It stores no student text."""

    prompt = models.ForeignKey(Prompt, models.CASCADE, related_name="+")
    draft = models.OneToOneField(Draft, models.CASCADE, null=True, related_name="+")
    submission = models.OneToOneField(Submission, models.CASCADE, null=True, related_name="+")
    # The fingerprint of the sections, critics and readings that produced `content`.
    fingerprint = models.CharField(max_length=64)
    content = models.JSONField()

    class Meta:
        constraints = (
            models.CheckConstraint(
                condition=models.Q(draft=None) ^ models.Q(submission=None), name="digests_one_text"
            ),
        )

    def __str__(self) -> str:
        return f"Digest {self.pk}"
