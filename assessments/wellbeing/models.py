"""Wellbeing alert models. They are separate from flags, so no score, report or export has them."""

from typing import Any, Protocol

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.core.models.immutable import ImmutableModel
from assessments.courses.models import Course, get_display_name
from assessments.jobs.models import Job
from scoring.integrity.wellbeing import CONCERNS


class WellbeingContact(models.Model):
    """The user who receives a course's alerts instead of its teachers."""

    course = models.OneToOneField(Course, models.CASCADE, related_name="wellbeing_contact")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")

    def __str__(self) -> str:
        return f"{self.user} for {self.course}"


class SupportMessage(models.Model):
    """The singleton row with the school's message to students on who can help."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1, editable=False)
    text = models.TextField()

    class Meta:
        constraints = (
            models.CheckConstraint(condition=models.Q(id=1), name="one_support_message"),
        )

    def __str__(self) -> str:
        return "Support message"


class ShortTextOrigin(Protocol):
    """The parts of a `ShortTextTask` that screening uses. Its package is in a higher layer."""

    @property
    def pk(self) -> int: ...
    @property
    def name(self) -> str: ...
    @property
    def language(self) -> str: ...
    @property
    def prompt(self) -> str: ...
    @property
    def references(self) -> Any: ...
    @property
    def course(self) -> Course | None: ...
    @property
    def owner(self) -> User | None: ...
    def lock(self, pk: int) -> object: ...


class QueuedText(models.Model):
    """A draft, an essay or a short text that waits for the classifier, which then deletes it."""

    prompt = models.ForeignKey(Prompt, models.CASCADE, null=True, related_name="queued_texts")
    submission = models.ForeignKey(Submission, models.CASCADE, null=True, related_name="+")
    task = models.ForeignKey("ShortTextTask", models.CASCADE, null=True, related_name="+")
    student = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+"
    )
    # The client's id for the writer of a short text.
    learner = models.CharField(max_length=200, blank=True)
    # Empty where `submission` has the text.
    text = models.TextField(blank=True)
    priority = models.SmallIntegerField(choices=Job.Priority, default=Job.Priority.INTERACTIVE)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ("pk",)

    def __str__(self) -> str:
        return f"Queued text {self.pk}"


class Alert(models.Model):
    """A request that a person read one student's writing for one prompt or short-text task.

    It holds copies of the texts and titles, so it outlives its essay, prompt and course.
    """

    course = models.ForeignKey(Course, models.SET_NULL, null=True, related_name="+")
    course_name = models.CharField(max_length=200, default="")
    prompt = models.ForeignKey(Prompt, models.SET_NULL, null=True, related_name="alerts")
    task = models.ForeignKey("ShortTextTask", models.SET_NULL, null=True, related_name="+")
    # The title of `prompt`, or the name of `task`.
    prompt_title = models.TextField(default="")
    language = models.CharField(max_length=20, default="en")
    student = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+"
    )
    # Only where `student` is None: the essay's `student_name`, or else its `external_id`, or a
    # short text's learner id.
    student_name = models.CharField(max_length=200, blank=True)

    # The essay that raised the alert, or that the draft became.
    submission = models.ForeignKey(Submission, models.SET_NULL, null=True, related_name="+")
    first_text = models.TextField(blank=True)
    # The offsets of the matched phrases in `first_text`.
    spans = models.JSONField(default=list)
    # The essay that `latest_text` is from, or None for a draft.
    latest_submission = models.ForeignKey(Submission, models.SET_NULL, null=True, related_name="+")
    latest_text = models.TextField(blank=True)
    # Sentences that were added after `first_text` and then deleted or rewritten.
    deleted_passages = models.JSONField(default=list)
    # `latest_text` as of the last notification or acknowledgement.
    baseline_text = models.TextField(blank=True)
    # True while `latest_text` adds too few words to `baseline_text` to notify at once.
    has_pending_words = models.BooleanField(default=False)
    # It increases whenever words are added. An acknowledgement names the revision that was read.
    revision = models.PositiveIntegerField(default=0)
    # Keys of `scoring.integrity.wellbeing.CONCERNS`. Empty where a person raised it.
    kinds = models.JSONField(default=list)
    # Every phrase matched so far, normalized.
    phrases = models.JSONField(default=list)

    raised_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    note = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    # When `latest_text` last changed.
    updated_at = models.DateTimeField(default=timezone.now)
    # None when no mail is waiting.
    mail_due_at = models.DateTimeField(null=True)
    # The due time of the last mail about added text since the alert was last acknowledged.
    follow_up_at = models.DateTimeField(null=True)
    # Both are None while the alert is unread.
    acknowledged_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    acknowledged_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ("pk",)
        indexes = (
            models.Index(
                fields=("prompt",), condition=models.Q(acknowledged_at=None), name="open_alerts"
            ),
        )

    def __str__(self) -> str:
        return f"Alert {self.pk}"

    @property
    def writer(self) -> str:
        return get_display_name(self.student) if self.student else self.student_name or "Unnamed"

    @property
    def title(self) -> str:
        return ", ".join(CONCERNS[kind] for kind in self.kinds) or "Raised by a reader"


class AlertReader(models.Model):
    """A user's permission to read an alert, granted when it was raised or transferred."""

    class Basis(models.TextChoices):
        """The role that granted the permission. Losing that role suspends it."""

        NAMED = "named", "Named contact"
        COURSE = "course", "Teacher or administrator of the course"
        SUPERUSER = "superuser", "Administrator of the installation"

    alert = models.ForeignKey(Alert, models.CASCADE, related_name="readers")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    basis = models.CharField(max_length=10, choices=Basis)
    # Recipients are responsible for the alert and get its mail. Other readers may only read it.
    is_recipient = models.BooleanField()

    class Meta:
        ordering = ("pk",)
        constraints = (
            models.UniqueConstraint(fields=("alert", "user"), name="unique_alert_reader"),
        )

    def __str__(self) -> str:
        return f"Reader of alert {self.alert_id}"


class AlertEvent(ImmutableModel):
    """An entry in an alert's history. Only the alert's readers see it."""

    class Kind(models.TextChoices):
        READ = "read", "Read"
        EXTENDED = "extended", "More was written"
        TRANSFERRED = "transferred", "Handed on"
        REASSIGNED = "reassigned", "The essay's student was changed"

    alert = models.ForeignKey(Alert, models.CASCADE, related_name="events")
    kind = models.CharField(max_length=20, choices=Kind)
    actor = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    # Copies of the names, which persist after the accounts are deleted.
    actor_name = models.TextField(blank=True)
    recipient_name = models.TextField(blank=True)
    note = models.TextField(blank=True)

    class Meta:
        ordering = ("pk",)

    def __str__(self) -> str:
        return f"Event of alert {self.alert_id}"


SCREENING_JOB_KIND = "screen"
CLASSIFIER_JOB_KIND = "classify_wellbeing"
ALERT_MAIL = "alert_mail"
