"""Short-text tasks (questions and label sets), with their responses, versions and batches."""

from collections.abc import Collection

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import models

from assessments.assignments.models.prompts import get_language_choices
from assessments.core.models.storage import StoredModel
from assessments.courses.models import Course
from scoring.errors import InputError
from scoring.estimators.short_answer.question import Grade, Question
from scoring.scale import Scale

MAX_NAME_CHARACTERS = 200
IS_LABELLED = ~models.Q(label="") | models.Q(score__isnull=False)


class ShortTextTask(models.Model):
    """A short-answer question or a label set."""

    class Kind(models.TextChoices):
        QUESTION = "question"
        TEXT = "text", "Messages or think-aloud segments"
        EVENTS = "events", "Event traces"

    kind = models.CharField(max_length=10, choices=Kind)
    name = models.CharField(max_length=MAX_NAME_CHARACTERS)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True)
    course = models.ForeignKey(
        Course,
        models.CASCADE,
        null=True,
        blank=True,
        help_text="Its teachers can then use this too.",
    )
    language = models.CharField(max_length=10, choices=get_language_choices, default="en")
    created_at = models.DateTimeField(auto_now_add=True)

    # Fields of questions only. A question has either a scale or labels.
    prompt = models.TextField(blank=True)
    references = models.JSONField(default=list, blank=True)
    minimum = models.FloatField(null=True, blank=True)
    maximum = models.FloatField(null=True, blank=True)
    step = models.FloatField(default=1)
    labels = models.JSONField(default=list, blank=True)

    # Only training writes it.
    active_version = models.ForeignKey(
        "ShortTextVersion", models.SET_NULL, null=True, editable=False, related_name="+"
    )

    class Meta:
        ordering = ("-pk",)
        verbose_name, verbose_name_plural = "question or label set", "questions and label sets"

    def __str__(self) -> str:
        return self.name

    @property
    def is_question(self) -> bool:
        return self.kind == self.Kind.QUESTION

    @property
    def scale(self) -> Scale | None:
        if self.minimum is None or self.maximum is None:
            return None
        return Scale(self.minimum, self.maximum, self.step)

    @property
    def question(self) -> Question:
        references, labels = tuple(self.references), tuple(self.labels)
        return Question(self.prompt, references, self.scale, labels, self.language)

    def clean(self) -> None:
        try:
            _ = self.is_question and self.question
        except InputError as error:
            raise ValidationError(str(error)) from error

    @classmethod
    def lock(cls, pk: int) -> ShortTextTask:
        """Lock and return the task. Every writer of its texts and versions calls this first."""
        return cls.objects.select_for_update(no_key=True).get(pk=pk)


class ShortTextResponse(models.Model):
    """An answer or a message. With a human score or label, it is a training example."""

    task = models.ForeignKey(ShortTextTask, models.CASCADE, related_name="texts")
    text = models.TextField(blank=True)
    score = models.FloatField(null=True, blank=True)
    label = models.CharField(max_length=MAX_NAME_CHARACTERS, blank=True)
    # The client's id for the writer, by which the text can be erased.
    learner = models.CharField(max_length=MAX_NAME_CHARACTERS, blank=True, db_index=True)
    # The account whose username `learner` was. The link outlasts a change of username.
    learner_account = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, editable=False, related_name="+"
    )
    # That account was deleted, so a later account with its username is not the writer.
    is_account_deleted = models.BooleanField(default=False, db_default=False, editable=False)
    expires_at = models.DateTimeField(null=True, blank=True, db_index=True)
    # A conversation's turns are in the order of their rows.
    conversation = models.CharField(max_length=MAX_NAME_CHARACTERS, blank=True)
    turn = models.CharField(max_length=MAX_NAME_CHARACTERS, blank=True)
    speaker = models.CharField(max_length=MAX_NAME_CHARACTERS, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    # The model's prediction, and the number of the version that made it.
    predicted_score = models.FloatField(null=True, editable=False)
    predicted_label = models.CharField(max_length=MAX_NAME_CHARACTERS, blank=True, editable=False)
    confidence = models.FloatField(null=True, editable=False)
    predicted_by = models.PositiveIntegerField(default=0, editable=False)
    # Similar ungraded answers share the id of the most typical among them.
    group = models.BigIntegerField(null=True, editable=False)
    # The number of the first version that may have been trained on this text.
    learnt_by = models.PositiveIntegerField(null=True, editable=False)

    class Meta:
        ordering = ("pk",)
        constraints = (
            models.UniqueConstraint(
                fields=("task", "conversation", "turn"),
                condition=~models.Q(conversation=""),
                name="unique_conversation_turn",
            ),
        )

    def __str__(self) -> str:
        return f"Text {self.pk}"

    @property
    def grade(self) -> Grade | None:
        return self.score if self.score is not None else self.label or None

    @classmethod
    def filter_by_accounts(cls, accounts: Collection[User]) -> models.QuerySet[ShortTextResponse]:
        """Return the texts of `accounts`, including those stored before the account existed."""
        usernames = [account.username for account in accounts]
        unlinked = models.Q(learner__in=usernames, learner_account=None, is_account_deleted=False)
        return cls.objects.filter(models.Q(learner_account__in=accounts) | unlinked)


class ShortTextVersion(StoredModel):
    task = models.ForeignKey(ShortTextTask, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    fingerprint = models.CharField(max_length=128)
    example_count = models.PositiveIntegerField()
    # Cross-validated metrics. They contain no text.
    report = models.JSONField()
    # It was trained on a deleted text, and is used only until its successor is trained.
    is_outdated = models.BooleanField(default=False)
    # When a client last requested it by number. A recent date exempts it from age-based retirement.
    pinned_on = models.DateField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ("-pk",)
        constraints = (
            models.UniqueConstraint(
                fields=("task", "number"), name="unique_short_text_version_number"
            ),
        )

    def __str__(self) -> str:
        return f"Version {self.number}"


class ShortTextVersionInputs(models.Model):
    """What a version was trained from, so that it can be rebuilt. It holds no stored text."""

    version = models.OneToOneField(ShortTextVersion, models.CASCADE, related_name="inputs")
    # The task's `language`, `prompt` and `references` at the time.
    task_fields = models.JSONField()
    # [primary key, score, label] of each `StoredText`, in order.
    examples = models.JSONField()

    class Meta:
        verbose_name_plural = "short text version inputs"

    def __str__(self) -> str:
        return f"Inputs of version {self.version.number}"


class TextBatch(models.Model):
    """A prediction request that is too large to process synchronously."""

    version = models.ForeignKey(ShortTextVersion, models.CASCADE, related_name="batches")
    sender = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    # The serialised `PredictionRequest`, which is cleared as soon as it is processed.
    order = models.JSONField(null=True)
    result = models.JSONField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name_plural = "text batches"

    def __str__(self) -> str:
        return f"Batch {self.pk}"


TRAIN_SHORT_TEXTS = "train_bank"
PREDICT_BATCH = "judge_batch"
SORT_SHORT_TEXTS = "sort_bank"
