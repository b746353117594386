"""Models for reviews, inline comments, grading drafts, released grades and regrade requests."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models

from assessments.assignments.models.prompts import Trait
from assessments.assignments.models.submissions import ConditionCode, Submission
from assessments.core.models.immutable import ImmutableModel

# The `GradingDraft.key` that Calibrate and Review share.
GRADE_FORM_KEY = "grade"


class Review(ImmutableModel):
    """A teacher's review of an essay. The latest review supersedes earlier ones.

    A changed score is a `Rating`. An accepted score is stored here, so that it is excluded
    from training and agreement, and retraining does not change it.
    """

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="reviews")
    reviewer = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    # The machine's scores that were accepted, by the trait's primary key.
    accepted = models.JSONField(default=dict)
    # The state of each flag that was not dismissed, by kind, when the scores were accepted.
    flag_states = models.JSONField(default=dict)
    comment = models.TextField(blank=True, help_text="The student sees it with the grade.")

    class Meta:
        ordering = ("pk",)

    def __str__(self) -> str:
        return f"Review {self.pk}"


class Annotation(models.Model):
    """An inline comment. Students see only the copy in `Grade.annotations`."""

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="annotations")
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    # Code point offsets into `Submission.text`. The span (0, 0) denotes the whole essay.
    start = models.PositiveIntegerField()
    end = models.PositiveIntegerField()
    text = models.TextField()
    # The key of the machine's suggestion that it was created from, or "".
    suggestion_key = models.CharField(max_length=16, blank=True)
    # Of the span and the text as written. Erasure masks names in `text` and keeps this, so that a
    # released grade does not become out of date.
    digest = models.CharField(max_length=12)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ("start", "end", "pk")
        verbose_name = "inline comment"
        constraints = (
            models.CheckConstraint(
                condition=models.Q(end__gt=models.F("start")) | models.Q(start=0, end=0),
                name="annotation_span_is_ordered",
            ),
        )

    def __str__(self) -> str:
        return f"Inline comment {self.pk}"


class BankComment(models.Model):
    """An entry of a teacher's personal comment bank."""

    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="bank_comments"
    )
    text = models.TextField()
    # The highest number of essays that have had this comment from `owner` at one time.
    use_count = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ("-use_count", "-pk")

    def __str__(self) -> str:
        return f"Bank comment {self.pk}"


class GradingDraft(models.Model):
    """A user's autosaved, unsubmitted form values for an essay. Only that form reads them."""

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="grading_drafts")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    # Identifies the form, such as "grade" or "lease:12".
    key = models.CharField(max_length=40)
    # By field name, the values that differ from the form's initial ones.
    values = models.JSONField(default=dict)
    # The version of the essay's grade when the draft was created.
    base_version = models.CharField(max_length=50, blank=True)
    saw_machine = models.BooleanField(default=False)
    # Identifies the last write: the writing page's id, a hyphen and a sequence number.
    revision = models.CharField(max_length=60)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = (
            models.UniqueConstraint(
                fields=("submission", "user", "key"), name="unique_grading_draft"
            ),
        )

    def __str__(self) -> str:
        return f"Grading draft {self.pk}"


def build_alert_condition() -> models.Exists:
    """Return the condition that the outer submission, or its student, has a wellbeing alert."""
    return models.Exists(
        Submission.with_hidden.filter(
            models.Q(prompt__alerts__submission=models.F("pk"))
            | models.Q(prompt__alerts__latest_submission=models.F("pk"))
            | models.Q(prompt__alerts__student=models.F("student")),
            pk=models.OuterRef("pk"),
        )
    )


class AcceptedEssayQuerySet(models.QuerySet["AcceptedEssay"]):
    def filter_in_force(self) -> AcceptedEssayQuerySet:
        """Exclude the acceptances that the administrator's setting or a scoring plan overrides.

        A wellbeing alert also overrides one, unless its grade is released.
        """
        if not settings.ALLOW_UNREAD_ACCEPTANCE:
            return self.none()
        alerted = Submission.with_hidden.filter(
            build_alert_condition(), pk=models.OuterRef("submission")
        )
        grades = Grade.objects.exclude_withdrawn().filter(submission=models.OuterRef("submission"))
        return self.filter(
            ~models.Exists(alerted) | models.Exists(grades), submission__prompt__plan=None
        )


def _get_scale_key(trait: Trait) -> list[Any]:
    return [trait.minimum, trait.maximum, trait.step, trait.notation, trait.letters]


class AcceptedEssay(ImmutableModel):
    """Machine scores that a teacher accepted without reading the essay. Undoing deletes the row.

    They are never ratings, so they enter neither training nor agreement.
    """

    submission = models.OneToOneField(Submission, models.CASCADE, related_name="acceptance")
    accepted_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    # By trait id: [score, minimum, maximum, step, notation, letters].
    scores = models.JSONField()

    objects = AcceptedEssayQuerySet.as_manager()

    def __str__(self) -> str:
        return f"Acceptance {self.pk}"

    @classmethod
    def from_scores(
        cls, essay: Submission, scores: Mapping[Trait, float | None], actor: User
    ) -> AcceptedEssay:
        entries = {str(t.pk): [score, *_get_scale_key(t)] for t, score in scores.items()}
        return cls(submission=essay, accepted_by=actor, scores=entries)

    def get_scores(self, rubric: Sequence[Trait]) -> dict[Trait, float]:
        """Return the scores of `rubric`, or none if it has gained a trait or changed a scale."""
        entries = {trait: self.scores.get(str(trait.pk), [None]) for trait in rubric}
        if any(entry[1:] != _get_scale_key(t) for t, entry in entries.items()):
            return {}
        return {trait: entry[0] for trait, entry in entries.items()}


class GradeQuerySet(models.QuerySet["Grade"]):
    def exclude_withdrawn(self) -> GradeQuerySet:
        return self.filter(withdrawn_at=None)


class Grade(ImmutableModel):
    """A snapshot of a released grade: scores and their total, or a code, with the comment.

    Read it through `selectors.grade_records`, which accounts for replaced essays.
    """

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="grades")
    # For each scored trait: {"trait_id", "trait": its name, "minimum", "maximum", "step",
    # "notation", "letters", "value", "label", "by_person"}, and in newer grades "weight", "level"
    # and "descriptor". Empty for a code.
    marks = models.JSONField()
    points = models.FloatField(null=True)
    out_of = models.FloatField()
    code = models.CharField(max_length=20, choices=ConditionCode, blank=True)
    # As the student reads it: "4 of 6", "85%", "B" or "No score: off topic".
    label = models.CharField(max_length=60)
    comment = models.TextField(blank=True)
    # For each inline comment, in text order: {"start", "end", "text"}.
    annotations = models.JSONField(default=list)
    # Whether a person read the essay, and did not only release the machine's score.
    reviewed = models.BooleanField()
    released_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    # Mutable: the `GradeInputs` at the release, or when a person last chose to keep the grade.
    inputs = models.JSONField(default=dict)
    # Mutable: set when the grade is withdrawn, or superseded by a corrected one.
    withdrawn_at = models.DateTimeField(null=True)
    withdrawn_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )

    objects = GradeQuerySet.as_manager()

    class Meta:
        ordering = ("pk",)
        constraints = (
            models.UniqueConstraint(
                fields=("submission",),
                condition=models.Q(withdrawn_at=None),
                name="one_standing_grade",
            ),
            models.CheckConstraint(
                condition=models.Q(points__isnull=False, code="")
                | (models.Q(points__isnull=True) & ~models.Q(code="")),
                name="grade_has_points_or_code",
            ),
        )

    def __str__(self) -> str:
        return self.label

    def get_mark(self, trait_id: int) -> dict[str, Any] | None:
        """Return the entry of `marks` for `trait_id`, or None if the trait was not scored."""
        return next((mark for mark in self.marks if mark["trait_id"] == trait_id), None)

    def get_value(self, trait_id: int) -> float | str | None:
        """Return the released score for `trait_id`, or the grade's code, or None."""
        mark = self.get_mark(trait_id)
        return mark["value"] if mark else self.code or None


class RegradeRequest(models.Model):
    """A student's request for a human review of their grade."""

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="regrade_requests")
    reason = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)
    answer = models.TextField(blank=True)
    answered_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    answered_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ("pk",)
        constraints = (
            models.UniqueConstraint(
                fields=("submission",),
                condition=models.Q(answered_at=None),
                name="one_open_second_look",
            ),
        )

    def __str__(self) -> str:
        return f"Second look {self.pk}"
