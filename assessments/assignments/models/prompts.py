"""Prompts, their rubrics and reference texts, and their assignment to classes."""

import math
import uuid
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from itertools import pairwise
from typing import TYPE_CHECKING, Any, ClassVar

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from assessments.assignments.models.batches import Import, PublishedManager
from assessments.assignments.models.rubrics import Rubric
from assessments.core.models.immutable import ImmutableModel
from assessments.courses.models import ClassGroup, Course, Enrolment, Role
from corpora.models import Corpus
from corpora.schemas.rubric_levels import Level, split_description
from scoring.errors import InputError
from scoring.psychometrics.resolution import ResolutionRule
from scoring.scale import Scale
from scoring.settings import MAX_K, METHODS
from scoring.text.languages import LANGUAGES

if TYPE_CHECKING:
    from assessments.assignments.models.submissions import Submission

MIN_WEIGHT, MAX_WEIGHT = 0.01, 100
MAX_DESCRIPTION_CHARACTERS = 20_000
MAX_LEVELS, MAX_LABEL_CHARACTERS, MAX_DESCRIPTOR_CHARACTERS = 30, 100, 20_000


# Callables, so that a new method or language needs no migration.
def get_method_choices() -> list[tuple[str, str]]:
    return [(name, f"{name}: {description}") for name, description in METHODS.items()]


def get_language_choices() -> list[tuple[str, str]]:
    return list(LANGUAGES.items())


class Prompt(models.Model):
    class Kind(models.TextChoices):
        ESSAY = "essay"
        SHORT = "short", "Short answer"

    course = models.ForeignKey(Course, models.CASCADE, related_name="prompts")
    title = models.CharField(max_length=200)
    external_id = models.CharField(
        "id in tables",
        max_length=200,
        blank=True,
        help_text='What the "prompt" column of an imported table calls this prompt.',
    )
    text = models.TextField(blank=True, help_text="The task, as the writers see it.")
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.ESSAY)
    language = models.CharField(max_length=10, choices=get_language_choices, default="en")
    sources = models.ManyToManyField(
        Corpus, blank=True, related_name="source_of", help_text="What the writers were given."
    )
    background = models.ManyToManyField(
        Corpus,
        blank=True,
        related_name="background_of",
        help_text="Other texts on the subject. They only widen the semantic space.",
    )
    keywords = models.TextField(
        blank=True, help_text="One topic keyword a line, with its synonyms after commas."
    )
    method = models.CharField(max_length=40, choices=get_method_choices, default="combined")
    k = models.PositiveIntegerField(
        "LSA dimensions",
        null=True,
        blank=True,
        validators=(MinValueValidator(1), MaxValueValidator(MAX_K)),
        help_text="Leave empty to have it chosen.",
    )
    students_see_scores = models.BooleanField(
        default=False, help_text="Show students the machine's score as soon as it is ready."
    )
    min_words = models.PositiveIntegerField("fewest words", null=True, blank=True)
    max_words = models.PositiveIntegerField("most words", null=True, blank=True)
    max_drafts = models.PositiveSmallIntegerField(
        "drafts",
        null=True,
        blank=True,
        help_text="How many drafts get feedback before the hand-in. Leave empty for no limit.",
    )
    # `ClassAssignment.due_at` overrides this for one class.
    due_at = models.DateTimeField("due", null=True, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    # Only services write the fields below.
    rubric = models.ForeignKey(Rubric, models.PROTECT, editable=False, related_name="prompts")
    # The `Rubric.version` that the traits were last taken from. They may since have been adapted.
    adopted_version = models.PositiveIntegerField(default=1, editable=False)
    active_version = models.ForeignKey(
        "ModelVersion", models.SET_NULL, null=True, editable=False, related_name="+"
    )
    # True if a user selected the active version. Training then creates only candidates.
    version_pinned = models.BooleanField(default=False, editable=False)
    # The number of changes to human scores, and the counts that the last training run read.
    gradings = models.PositiveIntegerField(default=0, editable=False)
    gradings_at_training = models.PositiveIntegerField(default=0, editable=False)
    essays_at_training = models.PositiveIntegerField(default=0, editable=False)
    copied_from = models.ForeignKey(
        "self", models.SET_NULL, null=True, editable=False, related_name="copies"
    )
    batch = models.ForeignKey(Import, models.RESTRICT, null=True, editable=False, related_name="+")

    objects: ClassVar[models.Manager[Prompt]] = PublishedManager()
    with_hidden: ClassVar[models.Manager[Prompt]] = models.Manager()

    class Meta:
        ordering = ("course_id", "pk")

    def __str__(self) -> str:
        return self.title

    def save(self, *args: Any, **kwargs: Any) -> None:
        # A form's instance may be stale. Saving it must not overwrite a worker's promotion.
        if not self._state.adding and kwargs.get("update_fields") is None:
            kwargs["update_fields"] = [
                field.name
                for field in self._meta.fields
                if field.editable and not field.primary_key
            ]
        if self.rubric_id is None:
            self.create_implicit_rubric(None)
        super().save(*args, **kwargs)

    def create_implicit_rubric(self, owner: User | None, genre: str = "") -> None:
        """Assign a new, empty rubric. `owner` defaults to the course's first teacher."""
        teachers = self.course.enrolments.filter(role=Role.TEACHER).order_by("pk")
        owner_id = owner.pk if owner else teachers.values_list("user", flat=True).first()
        self.rubric = Rubric.objects.create(
            title=self.title, genre=genre, owner_id=owner_id, is_implicit=True
        )

    def clean(self) -> None:
        if self.min_words and self.max_words is not None and self.min_words > self.max_words:
            raise ValidationError("The fewest words cannot be more than the most words.")

    def get_roster(self) -> models.QuerySet[Enrolment]:
        """Return the enrolments of the students to whom this prompt is assigned, by name."""
        students = self.course.get_student_enrolments()
        if groups := list(self.class_assignments.values_list("group", flat=True)):
            students = students.filter(group__in=groups)
        return students

    def get_due_date(self, student: User) -> datetime | None:
        """Return the due date of the class of `student`, or else `due_at`."""
        assignments = self.class_assignments.filter(group__enrolments__user=student)
        return assignments.values_list("due_at", flat=True).first() or self.due_at

    def get_exempt_student_ids(self) -> models.QuerySet[User, int]:
        """Return the ids of the students whose essays are excluded from scoring and training."""
        exempt = User.objects.filter(
            enrolments__course=self.course_id, enrolments__exempt_from_machine=True
        )
        return exempt.values_list("pk", flat=True)

    def get_unmatched_submissions(self) -> models.QuerySet[Submission]:
        """Return the current essays that have no student, other than anchors."""
        return self.submissions.filter(student=None, replacement=None, anchor=None)

    def get_ancestors(self) -> list[Prompt]:
        """Return the prompts along the `copied_from` chain, nearest first."""
        return [self.copied_from, *self.copied_from.get_ancestors()] if self.copied_from else []

    @classmethod
    def lock_row(cls, pk: int) -> Prompt:
        """Return the prompt `pk`, reloaded and locked until the transaction ends.

        Every writer of a prompt's ratings, versions and scores acquires this lock first, which
        prevents deadlocks. SQLite ignores it, but there the transaction holds the only write lock.
        """
        return cls.with_hidden.select_for_update(no_key=True).get(pk=pk)


class ClassAssignment(models.Model):
    """The assignment of a prompt to one class. A prompt without any applies to the whole course."""

    prompt = models.ForeignKey(Prompt, models.CASCADE, related_name="class_assignments")
    group = models.ForeignKey(ClassGroup, models.RESTRICT, related_name="assignments")
    due_at = models.DateTimeField("due", null=True, blank=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("prompt", "group"), name="set_once"),)

    def __str__(self) -> str:
        return f"{self.prompt} for {self.group}"


class Trait(models.Model):
    """One scored dimension of a prompt: its instance of an entry of `Rubric.definition`."""

    class Kind(models.TextChoices):
        CONTENT = "content"
        ORGANISATION = "organisation"
        LANGUAGE = "language"
        MECHANICS = "mechanics"

    class Resolution(models.TextChoices):
        MEAN = "mean", "Mean of the ratings"
        SUM = "sum", "Sum of the ratings"
        HIGHER = "higher", "The higher rating"

    class Notation(models.TextChoices):
        POINTS = "points"
        PERCENT = "percent"
        LETTERS = "letters"

    prompt = models.ForeignKey(Prompt, models.CASCADE, related_name="traits")
    name = models.CharField(max_length=100, default="Overall")
    # The trait's identity. A rename keeps it, and the prompts of one rubric share it.
    uid = models.UUIDField(default=uuid.uuid4, editable=False)
    # The trait's key in this prompt's models. It is immutable, so a rename invalidates no model.
    model_key = models.CharField(max_length=140, editable=False)
    # False in a single-trait rubric, whose trait is always the grade.
    is_overall = models.BooleanField(
        "is the whole grade", default=False, help_text="The other traits then add nothing to it."
    )
    description = models.TextField(blank=True, help_text="What earns each score.")
    # The fields of each `Level`, in ascending order. Read them through `levels`.
    level_descriptors = models.JSONField(default=list, blank=True)
    # Empty if undeclared.
    kind = models.CharField(max_length=20, choices=Kind, blank=True)
    weight = models.FloatField(
        default=1,
        validators=(MinValueValidator(MIN_WEIGHT), MaxValueValidator(MAX_WEIGHT)),
        help_text="The multiplier of its score in the grade.",
    )
    position = models.PositiveSmallIntegerField(default=0)
    minimum = models.FloatField()
    maximum = models.FloatField()
    step = models.FloatField(default=1)
    notation = models.CharField(max_length=10, choices=Notation, default=Notation.POINTS)
    # For the LETTERS notation, the label of each scale point, in ascending order.
    letters = models.JSONField(default=list, blank=True)
    is_mechanics = models.BooleanField(
        "marks mechanics", default=False, help_text="Left out for students who are exempt."
    )
    rater_minimum = models.FloatField(
        null=True, blank=True, help_text="Only where raters use another scale than the reported."
    )
    rater_maximum = models.FloatField(null=True, blank=True)
    rater_step = models.FloatField(null=True, blank=True)
    resolution = models.CharField(max_length=10, choices=Resolution, default=Resolution.MEAN)

    class Meta:
        ordering = ("position", "pk")
        constraints = (
            models.UniqueConstraint(fields=("prompt", "name"), name="one_trait_of_a_name"),
            models.CheckConstraint(
                condition=models.Q(maximum__gt=models.F("minimum"), step__gt=0),
                name="scale_rises",
                violation_error_message="A scale needs a maximum above its minimum, and a step.",
            ),
        )

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.model_key = self.model_key or self.name
        super().save(*args, **kwargs)

    @property
    def scale(self) -> Scale:
        """The scale of resolved scores, machine scores and grades."""
        return Scale(self.minimum, self.maximum, self.step)

    @property
    def rater_scale(self) -> Scale:
        if self.rater_minimum is None or self.rater_maximum is None:
            return self.scale
        return Scale(self.rater_minimum, self.rater_maximum, self.rater_step or 1)

    @property
    def resolution_rule(self) -> ResolutionRule:
        return ResolutionRule(self.scale, self.rater_scale, self.resolution)

    @property
    def labels(self) -> dict[str, float]:
        """The value of each letter grade."""
        return dict(zip(self.letters, self.scale.points, strict=False))

    @property
    def scale_label(self) -> str:
        return f"{self.format_score(self.minimum)} to {self.format_score(self.maximum)}"

    @property
    def levels(self) -> tuple[Level, ...]:
        """The described levels on `rater_scale`, in ascending order. They may leave gaps.

        Without `level_descriptors`, they are those that `description` lists unambiguously.
        """
        stored_levels = tuple(Level(**fields) for fields in self.level_descriptors)
        return stored_levels or self._split_description()[1]

    @property
    def guidance(self) -> str:
        """The part of `description` that `levels` does not repeat."""
        return self.description if self.level_descriptors else self._split_description()[0]

    def _split_description(self) -> tuple[str, tuple[Level, ...]]:
        return split_description(self.description, self.rater_scale, self.letters)

    def set_levels(self, guidance: str, levels: Sequence[Level]) -> None:
        """Set `guidance` and `levels`. If both are unchanged, so are the stored fields."""
        ordered = tuple(sorted(levels, key=lambda level: level.minimum))
        if (guidance, ordered) != (self.guidance, self.levels):
            self.description, self.level_descriptors = guidance, list(map(asdict, ordered))

    def get_level(self, rating: float) -> Level | None:
        """Return the level of `rating`, which is on `rater_scale`, or None if it has none.

        A rating between two consecutive levels, such as 3.5, has reached the lower one.
        """
        reached = [level for level in self.levels if level.minimum <= rating + 1e-9]
        if reached and rating < reached[-1].maximum + max(self.rater_scale.step, 1) - 1e-9:
            return reached[-1]
        return None

    def get_score_level(self, score: float) -> Level | None:
        """Return the level of a resolved or machine `score`, which is on `scale`."""
        if self.resolution == self.Resolution.SUM:
            scale, rater_scale = self.scale, self.rater_scale
            fraction = (score - scale.minimum) / (scale.maximum - scale.minimum)
            score = rater_scale.minimum + fraction * (rater_scale.maximum - rater_scale.minimum)
        return self.get_level(score)

    def get_next_level(self, score: float) -> Level | None:
        """Return the level above that of `score`, or None if `score` has none or the highest."""
        if (reached := self.get_score_level(score)) is None:
            return None
        return next((level for level in self.levels if level.minimum > reached.maximum), None)

    def format_level(self, level: Level) -> str:
        """Return the scores of `level` in the trait's notation, such as 4, 5–6 or B."""
        return "–".join(map(self.format_score, dict.fromkeys((level.minimum, level.maximum))))

    def set_letter_scale(self, letters: Sequence[str]) -> None:
        self.notation, self.letters = self.Notation.LETTERS, list(letters)
        self.minimum, self.maximum, self.step = 0, len(letters) - 1, 1

    def format_score(self, value: float) -> str:
        """Return `value` in the trait's notation, such as 4.5, 85% or B."""
        if self.notation == self.Notation.LETTERS:
            return self.letters[self.scale.points.index(self.scale.round_to_point(value))]
        return f"{round(value, 2):g}{'%' if self.notation == self.Notation.PERCENT else ''}"

    def clean(self) -> None:
        if None in (self.minimum, self.maximum, self.step):
            return
        if (self.rater_minimum is None) != (self.rater_maximum is None):
            raise ValidationError("Give both ends of the raters' scale, or neither.")
        try:
            scale, rater_scale = self.scale, self.rater_scale
        except InputError as error:
            raise ValidationError(str(error)) from error
        if len(self.letters) != (scale.size if self.notation == self.Notation.LETTERS else 0):
            raise ValidationError("A scale of letters needs one letter for each of its points.")
        covers_scale = rater_scale.is_in_range(scale.minimum) and rater_scale.is_in_range(
            scale.maximum
        )
        if self.resolution != self.Resolution.SUM and not covers_scale:
            raise ValidationError(
                f"Ratings from {rater_scale} reach scores from {scale} only if they are summed."
            )
        if math.isnan(self.weight):
            raise ValidationError("A weight must be a number.")
        self._check_levels()
        if self.pk is None:
            return
        stored_ratings = (
            self.ratings.exclude(value=None).order_by().values_list("value", "is_final")
        )
        for value, is_final in stored_ratings.distinct():
            if value is not None and not (scale if is_final else rater_scale).is_in_range(value):
                raise ValidationError(f"An essay is already rated {value:g}, outside this scale.")

    def _check_levels(self) -> None:
        levels = self.levels if self.level_descriptors else ()
        if len(levels) > MAX_LEVELS:
            raise ValidationError(f'"{self.name}" has over {MAX_LEVELS} levels.')
        for level in levels:
            bounds = (level.minimum, level.maximum)
            if not all(map(self.rater_scale.is_in_range, bounds)) or level.minimum > level.maximum:
                raise ValidationError(
                    f'"{self.name}" has a level from {level.minimum:g} to {level.maximum:g}, '
                    f"which is not within its scale, {self.rater_scale}."
                )
        for lower, upper in pairwise(levels):
            if lower.maximum >= upper.minimum:
                raise ValidationError(
                    f'"{self.name}" has two levels for {self.format_score(upper.minimum)}.'
                )


class RubricVersion(ImmutableModel):
    """A snapshot of the rubric after a change of its scales, its traits or its overall trait."""

    prompt = models.ForeignKey(Prompt, models.CASCADE, related_name="rubric_versions")
    number = models.PositiveIntegerField()
    # For each trait, the output of `services.rubrics.serialize_trait`.
    traits = models.JSONField()
    created_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")

    class Meta:
        ordering = ("prompt_id", "number")
        constraints = (
            models.UniqueConstraint(fields=("prompt", "number"), name="unique_rubric_version"),
        )

    def __str__(self) -> str:
        return f"Rubric version {self.number}"


class Reference(models.Model):
    """A teacher's text for comparison with essays: a model answer, key sentence or
    notion.
    """

    class Kind(models.TextChoices):
        ANSWER = "answer", "Model answer"
        KEY_SENTENCE = "key_sentence", "Key sentence"
        NOTION = "notion", "Notion"

    prompt = models.ForeignKey(Prompt, models.CASCADE, related_name="references")
    kind = models.CharField(max_length=20, choices=Kind, default=Kind.ANSWER)
    title = models.CharField(max_length=200, blank=True)
    topic = models.CharField(max_length=200, blank=True)
    text = models.TextField()

    class Meta:
        ordering = ("pk",)

    def __str__(self) -> str:
        return self.title or self.get_kind_display()
