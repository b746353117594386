"""Submitted essays and their replacement chains."""

import re
import secrets
from typing import ClassVar

from django.conf import settings
from django.db import models

from assessments.assignments.models.batches import Import, PublishedManager
from assessments.assignments.models.prompts import Prompt
from assessments.core.models.immutable import ImmutableModel
from assessments.courses.models import get_display_name
from scoring.errors import InputError

MAX_ID_CHARACTERS = 200
# Matches the output of `generate_external_id`.
GENERATED_ID_PATTERN = re.compile(r"^s[0-9a-f]{12}$")


class ReplacedSubmissionError(InputError):
    """The operation requires the current submission, and this one has been replaced."""


class ConditionCode(models.TextChoices):
    """The reason that a submission has no score. A code is never treated as a zero."""

    BLANK = "blank"
    UNREADABLE = "unreadable"
    OFF_TOPIC = "off_topic"
    OTHER_LANGUAGE = "other_language"
    NO_TEXT = "no_text", "Text not supplied"


def generate_external_id() -> str:
    # The letter prefix prevents a spreadsheet from parsing an id such as 12e345 as a number.
    return f"s{secrets.token_hex(6)}"


class StudentWorkManager(PublishedManager["Submission"]):
    """A manager that also excludes pasted anchors from lists, queues, releases and exports."""

    def get_queryset(self) -> models.QuerySet[Submission]:
        return super().get_queryset().exclude(origin=Submission.Origin.ANCHOR)


class Submission(ImmutableModel):
    class Origin(models.TextChoices):
        PAGE = "page"
        API = "api", "API"
        IMPORT = "import"
        ANCHOR = "anchor", "Pasted as an anchor"

    prompt = models.ForeignKey(Prompt, models.CASCADE, related_name="submissions", db_index=False)
    # The client's id for the essay, or a generated one. Exports and models use it.
    external_id = models.CharField(
        "id in tables", max_length=MAX_ID_CHARACTERS, default=generate_external_id
    )
    student = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="submissions"
    )
    # The writer's name in the imported table.
    student_name = models.CharField(max_length=200, blank=True)
    submitted_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    text = models.TextField(blank=True)
    # `scoring.task.Markup` as JSON, for an essay whose document had underlining or hidden text.
    markup = models.JSONField(default=dict, blank=True)
    code = models.CharField(max_length=20, choices=ConditionCode, blank=True)
    origin = models.CharField(max_length=10, choices=Origin, default=Origin.PAGE)
    # Links one writer's submissions into a chain, whose members all have the same `student`. One
    # that has a `replacement` is kept, but is no longer graded, trained on or exported.
    # `student` and `replaces` change only under the prompt's lock, in `services.replacement` and
    # `services.authorship`.
    replaces = models.OneToOneField(
        "self", models.SET_NULL, null=True, blank=True, related_name="replacement"
    )
    # True once the plagiarism check has processed the submission.
    compared = models.BooleanField(default=False, editable=False)
    batch = models.ForeignKey(
        Import, models.RESTRICT, null=True, editable=False, related_name="submissions"
    )

    objects: ClassVar[StudentWorkManager] = StudentWorkManager()
    with_hidden: ClassVar[models.Manager[Submission]] = models.Manager()

    class Meta:
        ordering = ("pk",)
        indexes = (models.Index(fields=("prompt", "id"), name="essays_in_order"),)
        constraints = (
            models.UniqueConstraint(fields=("prompt", "external_id"), name="one_essay_for_an_id"),
        )

    def __str__(self) -> str:
        return f"Essay {self.external_id}"

    @property
    def writer(self) -> str:
        """The student's name. The caller checks that the viewer may see it."""
        return get_display_name(self.student) if self.student else self.student_name

    def get_current(self) -> Submission:
        """Return the last submission of this one's chain, which is `self` if it is not replaced."""
        current = self
        while replacement := Submission.objects.filter(replaces=current).first():
            current = replacement
        return current

    def get_predecessors(self) -> list[Submission]:
        """Return the submissions that this one replaced, newest first."""
        chain = [self]
        while predecessor := Submission.objects.filter(replacement=chain[-1]).first():
            chain.append(predecessor)
        return chain[1:]

    def check_current(self) -> None:
        """Raise `ReplacedSubmissionError` if it is replaced. Call it under the prompt's lock."""
        if (current := self.get_current()) is not self:
            raise ReplacedSubmissionError(
                f"Essay number {self.pk} has been replaced by essay number {current.pk}. "
                "Only the current essay can be rated or released."
            )
