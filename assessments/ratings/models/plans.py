"""Models for scoring plans, anchor essays, rater statuses and essay leases."""

import hashlib

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.models.submissions import ConditionCode, Submission
from assessments.core.models.immutable import ImmutableModel
from assessments.ratings.models.raters import RaterKey, RaterReference, get_rater_fields
from assessments.ratings.models.ratings import VALUE_OR_CODE

PERCENT_VALIDATORS = (MaxValueValidator(100),)
# Check essays and re-marks are each limited to half of the queue.
MONITORING_SHARE_VALIDATORS = (MaxValueValidator(50),)


class ScoringPlan(models.Model):
    prompt = models.OneToOneField(Prompt, models.CASCADE, related_name="plan")
    second_read_share = models.PositiveSmallIntegerField(
        "second reads (%)",
        default=20,
        validators=PERCENT_VALIDATORS,
        help_text="A random sample of essays. Agreement between people is measured on it alone.",
    )
    allowed_gap = models.PositiveSmallIntegerField(
        "largest gap between two reads",
        null=True,
        blank=True,
        default=1,
        help_text="In steps of the scale. A wider gap goes to an adjudicator. Empty for no limit.",
    )
    machine_reads = models.BooleanField(
        "the machine is the second reader",
        default=False,
        help_text="Outside the random sample, another person reads only where it disagrees. "
        "While its model has not passed the gates, a person stands in for it.",
    )
    machine_gap = models.PositiveSmallIntegerField(
        "largest gap from the machine",
        default=0,
        help_text="In steps of the scale. With 0, it must give the rater's own score.",
    )
    check_share = models.PositiveSmallIntegerField(
        "hidden check essays (%)",
        default=5,
        validators=MONITORING_SHARE_VALIDATORS,
        help_text="Essays with agreed scores, mixed into the queue. A rater meets each once.",
    )
    remark_share = models.PositiveSmallIntegerField(
        "re-marks (%)",
        default=0,
        validators=MONITORING_SHARE_VALIDATORS,
        help_text="Essays that the same rater scored earlier, to measure their consistency.",
    )
    lease_minutes = models.PositiveSmallIntegerField(
        "minutes to rate an essay",
        default=30,
        validators=(MinValueValidator(1), MaxValueValidator(7 * 24 * 60)),
        help_text="After this it goes to another rater. A late rating still counts.",
    )
    pass_exact = models.PositiveSmallIntegerField(
        "exact scores to qualify (%)", default=60, validators=PERCENT_VALIDATORS
    )
    pass_adjacent = models.PositiveSmallIntegerField(
        "scores within one step to qualify (%)", default=90, validators=PERCENT_VALIDATORS
    )
    attempts = models.PositiveSmallIntegerField(
        "attempts to qualify", default=2, validators=(MinValueValidator(1), MaxValueValidator(20))
    )
    # While the window is open, raters get essays and training only makes candidates.
    window_opened_at = models.DateTimeField(null=True, editable=False)

    def __str__(self) -> str:
        return f"Scoring plan of {self.prompt}"

    def is_sampled(self, essay_pk: int) -> bool:
        """Return True if `essay_pk` is in the second-read sample.

        Membership is a hash of the ids, independent of any score. A larger `second_read_share`
        selects a superset of a smaller one.
        """
        digest = hashlib.sha256(f"{self.prompt_id}:{essay_pk}".encode()).digest()
        return int.from_bytes(digest[:4]) % 100 < self.second_read_share

    @classmethod
    def get_or_default(cls, prompt: Prompt) -> ScoringPlan:
        """Return the stored plan of `prompt`, or an unsaved one with the defaults."""
        return cls.objects.filter(prompt=prompt).first() or cls(prompt_id=prompt.pk)


class Anchor(models.Model):
    """An essay whose scores have been agreed. It is kept out of the ordinary queue."""

    class Use(models.TextChoices):
        EXAMPLE = "example", "Anchor"
        PRACTICE = "practice"
        QUALIFICATION = "qualification"
        CHECK = "check", "Hidden check"

    prompt = models.ForeignKey(Prompt, models.CASCADE, related_name="anchors")
    submission = models.OneToOneField(Submission, models.CASCADE, related_name="anchor")
    use = models.CharField(max_length=20, choices=Use, default=Use.EXAMPLE)
    # On the raters' scale, by the trait's primary key.
    scores = models.JSONField()
    note = models.TextField(blank=True, help_text="Why it earns these scores.")

    class Meta:
        ordering = ("pk",)

    def __str__(self) -> str:
        return f"{self.get_use_display()} essay {self.pk}"

    def get_agreed_score(self, trait: Trait) -> float | None:
        return self.scores.get(str(trait.pk))


class AnchorAnswer(RaterReference, ImmutableModel):
    """A rater's answer to a practice, qualification or check essay. It is not a `Rating`."""

    anchor = models.ForeignKey(Anchor, models.CASCADE, related_name="answers")
    trait = models.ForeignKey(Trait, models.CASCADE, related_name="anchor_answers")
    # The anchor's use at the time, and for qualification the rater's attempt, from 1.
    use = models.CharField(max_length=20, choices=Anchor.Use)
    attempt = models.PositiveSmallIntegerField(default=1)
    value = models.FloatField(null=True)
    code = models.CharField(max_length=20, choices=ConditionCode, blank=True)

    class Meta:
        ordering = ("pk",)
        constraints = (
            models.UniqueConstraint(
                fields=("anchor", "trait", "rater_name", "use", "attempt"),
                condition=models.Q(rater=None),
                name="answered_once",
            ),
            models.UniqueConstraint(
                fields=("anchor", "trait", "rater", "use", "attempt"),
                name="answered_once_by_account",
            ),
            models.CheckConstraint(condition=VALUE_OR_CODE, name="answer_has_value_or_code"),
        )

    def __str__(self) -> str:
        return f"{self.rater or self.rater_name} on {self.anchor}"


class RaterStatus(RaterReference):
    """One rater's qualification, suspension and adjudicator role on one prompt."""

    prompt = models.ForeignKey(Prompt, models.CASCADE, related_name="rater_statuses")
    qualified = models.BooleanField(default=False)
    attempts_used = models.PositiveSmallIntegerField(default=0)
    extra_attempts = models.PositiveSmallIntegerField(default=0)
    # The percentages of their last attempt.
    exact = models.FloatField(null=True)
    adjacent = models.FloatField(null=True)
    adjudicates = models.BooleanField(default=False)
    suspended = models.BooleanField(default=False)
    # [start, end] Unix times of acknowledged drifts, which drift detection ignores.
    excused = models.JSONField(default=list)

    class Meta:
        verbose_name_plural = "rater statuses"
        constraints = (
            models.UniqueConstraint(
                fields=("prompt", "rater_name"), condition=models.Q(rater=None), name="one_standing"
            ),
            models.UniqueConstraint(fields=("prompt", "rater"), name="one_standing_by_account"),
        )

    def __str__(self) -> str:
        return f"{self.rater or self.rater_name} on {self.prompt}"

    @classmethod
    def get_or_default(cls, prompt: Prompt, rater_key: RaterKey) -> RaterStatus:
        """Return the stored status of `rater_key` on `prompt`, or an unsaved one."""
        stored = cls.objects.filter(prompt=prompt, **get_rater_fields(rater_key)).first()
        return stored or cls(prompt=prompt, **get_rater_fields(rater_key))


class EssayLease(models.Model):
    """The assignment of one essay to one rater. Raters' URLs hold its id, never the essay's."""

    class Purpose(models.TextChoices):
        READ = "read"
        ROUTED = "routed"
        ADJUDICATION = "adjudication"
        REMARK = "remark"
        CHECK = "check"

    class State(models.TextChoices):
        HELD = "held"
        RATED = "rated"
        RELEASED = "released"
        EXPIRED = "expired"

    prompt = models.ForeignKey(Prompt, models.CASCADE, related_name="leases")
    submission = models.ForeignKey(Submission, models.CASCADE, related_name="leases")
    rater = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="leases")
    purpose = models.CharField(max_length=20, choices=Purpose)
    # For a second read, the first reader: an account, or else a label as in `RaterReference`.
    partner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    partner_name = models.CharField(max_length=200, blank=True)
    state = models.CharField(max_length=10, choices=State, default=State.HELD)
    # By the primary key of each trait to be rated: the score or code given, or null.
    marks = models.JSONField()
    shown_at = models.DateTimeField()
    expires_at = models.DateTimeField()

    class Meta:
        constraints = (
            models.UniqueConstraint(
                fields=("submission",),
                condition=models.Q(state="held") & ~models.Q(purpose__in=("check", "remark")),
                name="one_holder_of_an_essay",
            ),
        )
        indexes = (
            models.Index(
                fields=("prompt", "rater"), condition=models.Q(state="held"), name="held_leases"
            ),
        )

    def __str__(self) -> str:
        return f"Lease {self.pk}"

    def get_traits(self) -> list[Trait]:
        return list(Trait.objects.filter(pk__in=self.marks.keys()))
