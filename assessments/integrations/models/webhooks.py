"""Webhook endpoints, their event types and their deliveries."""

from typing import Any
from uuid import uuid4

from django.conf import settings
from django.db import models

from assessments.courses.models import Course

WEBHOOK_JOB_KIND = "webhook"
MAX_URL_CHARACTERS = 2000


class EventType(models.TextChoices):
    SUBMISSION_SCORED = "submission.scored", "Essays have machine scores"
    SUBMISSION_RESCORED = "submission.rescored", "Another model version scored essays again"
    SCORING_FAILED = "submission.scoring_failed", "Essays could not be scored"
    SCORING_FINISHED = "scoring.finished", "No essay of a prompt waits for its first score"
    FLAG_RAISED = "flag.raised", "Essays have new or reopened flags"
    GRADE_RELEASED = "grade.released", "Grades were released"
    GRADE_CORRECTED = "grade.corrected", "Released grades or their comments were corrected"
    GRADE_WITHDRAWN = "grade.withdrawn", "Released grades were taken back"
    ALERT_RAISED = "alert.raised", "A wellbeing alert was raised"
    ALERT_UPDATED = "alert.updated", "An alert has more writing, a new reader or another student"
    IMPORT_FINISHED = "import.finished", "A table of essays was imported"
    IMPORT_FAILED = "import.failed", "A table of essays could not be imported"
    BATCH_FINISHED = "batch.finished", "A batch of short texts has its results"
    BATCH_FAILED = "batch.failed", "A batch of short texts failed"
    TEST = "webhook.test", "A test"


SUBSCRIBABLE_TYPES = [event_type for event_type in EventType if event_type != EventType.TEST]


class DeliveryError(models.TextChoices):
    """Why an attempt failed. It is a fixed code, so that nothing of a response is stored."""

    HTTP_STATUS = "http_status", "The receiver answered with an error status"
    REDIRECT = "redirect", "The receiver answered with a redirect, which is not followed"
    TIMEOUT = "timeout", "The receiver did not answer in time"
    DNS = "dns", "The host name did not resolve"
    CONNECTION = "connection", "The connection failed, or the answer was not HTTP"
    TLS = "tls", "The TLS handshake or the certificate check failed"
    PRIVATE_ADDRESS = "private_address", "An administrator must allow a private address"
    FORBIDDEN_ADDRESS = "forbidden_address", "The address is link-local, multicast or reserved"
    HTTPS_REQUIRED = "https_required", "A public address needs https"
    SECRET_KEY_CHANGED = "secret_key_changed", "SECRET_KEY has changed. Rotate the secret"
    DISABLED = "disabled", "The webhook was disabled, or no longer subscribed to this event"
    NOT_READABLE = "not_readable", "The subject was deleted, or the owner may no longer read it"
    INTERNAL = "internal", "An unexpected error stopped this. The sweeper's log shows where"


class WebhookEndpoint(models.Model):
    """A URL that receives the events that `owner` may read."""

    class State(models.TextChoices):
        ENABLED = "enabled", "Enabled"
        DISABLED = "disabled", "Disabled"
        GONE = "gone", "Disabled: the receiver answered 410 Gone"
        FAILING = "failing", "Disabled: every attempt failed for five days"
        # Events are recorded, and their deliveries wait until the endpoint is enabled.
        PAUSED = "paused", "Paused: this installation was restored from a backup"

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    # None for every course that `owner` may read.
    course = models.ForeignKey(Course, models.CASCADE, null=True, blank=True, related_name="+")
    target_url = models.CharField("URL", max_length=MAX_URL_CHARACTERS)
    # Values of `SUBSCRIBABLE_TYPES`.
    events = models.JSONField(default=list)
    state = models.CharField(max_length=10, choices=State, default=State.ENABLED)
    # An administrator's permission, which holds for this `target_url` only.
    allow_private_address = models.BooleanField(default=False)
    # Secrets are derived from a salt and SECRET_KEY, so the database alone cannot sign.
    secret_salt = models.UUIDField(default=uuid4, editable=False)
    secret_hint = models.CharField(max_length=12, editable=False)
    previous_salt = models.UUIDField(null=True, editable=False)
    rotated_at = models.DateTimeField(null=True, editable=False)
    # The first failed attempt since the last successful one.
    failing_since = models.DateTimeField(null=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ("pk",)

    def __str__(self) -> str:
        return f"Webhook {self.pk}"

    @property
    def is_enabled(self) -> bool:
        return self.state == self.State.ENABLED


RECORDING_STATES = (WebhookEndpoint.State.ENABLED, WebhookEndpoint.State.PAUSED)


class WebhookDelivery(models.Model):
    """One message for one endpoint, with the log of its attempts. It holds ids only."""

    class State(models.TextChoices):
        PENDING = "pending"
        DELIVERED = "delivered"
        FAILED = "failed"
        CANCELLED = "cancelled"

    # Without a constraint, deleting an endpoint cannot roll back a concurrent event's transaction.
    endpoint = models.ForeignKey(
        WebhookEndpoint, models.CASCADE, db_constraint=False, related_name="deliveries"
    )
    # Random, so that a restored database reuses no message id.
    uid = models.UUIDField(default=uuid4, editable=False)
    event_type = models.CharField(max_length=30, choices=EventType)
    data = models.JSONField()
    # The id of the prompt whose further submissions may be appended to `data`. It is None from the
    # first attempt on.
    merge_key = models.BigIntegerField(null=True)
    state = models.CharField(max_length=10, choices=State, default=State.PENDING)
    # The failed attempts since the delivery was last queued.
    failure_count = models.PositiveSmallIntegerField(default=0)
    # For each attempt, oldest first: {"at", "status_code", "error", "duration_ms"}.
    attempts = models.JSONField(default=list)
    error = models.CharField(max_length=20, choices=DeliveryError, blank=True)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        ordering = ("pk",)
        verbose_name_plural = "webhook deliveries"
        indexes = (models.Index(fields=("endpoint", "state"), name="deliveries_by_state"),)

    def __str__(self) -> str:
        return self.message_id

    @property
    def message_id(self) -> str:
        return f"msg_{self.uid.hex}"

    @property
    def last_attempt(self) -> dict[str, Any] | None:
        return self.attempts[-1] if self.attempts else None
