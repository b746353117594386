"""API tokens, and the stored responses to requests with an Idempotency-Key header."""

from django.conf import settings
from django.db import models
from django.utils import timezone
from rest_framework.utils.encoders import JSONEncoder


class Scope(models.TextChoices):
    CLASSIFY = "classify", "Score short answers, label messages and compare texts"
    TRAIN = "train", "Create and change questions and label sets, and erase stored texts"
    EXAMPLES = "examples", "Read the text of stored answers, messages and nearest examples"
    READ = "read", "Read courses, prompts, essays, scores, flags and agreement"
    WRITE = "write", "Create prompts, submit and rate essays, and decide flags"
    ALERTS = "alerts", "Read your wellbeing alerts, with the students' names and writing"
    ALERT_HANDLING = "alert_handling", "Raise, acknowledge and hand on alerts, and read their notes"
    ROSTER = "roster", "Read and change classes and enrolments, and delete empty courses"
    ACCOUNTS = "accounts", "Invite staff, change accounts, and issue codes that sign in to them"
    GRADEBOOK = "gradebook", "Read course gradebooks and students' progress"
    REGRADES = "regrades", "Read and answer students' requests for a second look"
    PLANS = "plans", "Read and change scoring plans, their windows and anchors"
    PRIVACY = "privacy", "Export and erase a student, if you administer the installation"
    WEBHOOKS = "webhooks", "Manage your webhooks, for the events that the other scopes may read"


class AuthToken(models.Model):
    """A credential that authenticates as `user`, within `scopes`. Revocation deletes the row."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    # The secret has 256 random bits, so a slow hash would add no protection.
    digest = models.CharField(max_length=64, unique=True, editable=False)
    # The prefix of the secret, which identifies the token to its owner.
    hint = models.CharField(max_length=10, editable=False)
    scopes = models.JSONField(default=list)
    expires_at = models.DateTimeField(null=True, blank=True)
    used_on = models.DateField(null=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ("-pk",)
        verbose_name = "API token"

    def __str__(self) -> str:
        return self.name

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()


class IdempotencyRecord(models.Model):
    """A response that is replayed for a repeated request. An erasure redacts its `body`."""

    token = models.ForeignKey(AuthToken, models.CASCADE, related_name="+")
    # Keyed hashes of the Idempotency-Key and of the request.
    key = models.CharField(max_length=64)
    request = models.CharField(max_length=64)
    status = models.PositiveSmallIntegerField()
    # None if the response would quote the request. The response is then recomputed on replay.
    body = models.JSONField(null=True, encoder=JSONEncoder)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("token", "key"), name="one_answer_a_key"),)

    def __str__(self) -> str:
        return f"Kept answer {self.pk}"
