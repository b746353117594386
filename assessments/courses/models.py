"""Courses, classes, enrolments and join requests."""

from functools import cache
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from django.conf import settings
from django.contrib.auth.models import User
from django.core.validators import MaxValueValidator
from django.db import models, transaction
from django.db.models.functions import Lower
from django.utils import timezone

from corpora.schemas.rosters import RosterStudent
from corpora.schemas.school_years import MAX_SCHOOL_YEAR


class Role(models.TextChoices):
    ADMINISTRATOR = "administrator"
    TEACHER = "teacher"
    RATER = "rater"
    STUDENT = "student"


def get_display_name(user: User) -> str:
    return user.get_full_name() or user.get_username()


# Callables, so that a change of TIME_ZONE or of the time zone database needs no migration.
def get_default_time_zone() -> str:
    return settings.TIME_ZONE


def get_time_zone_choices() -> list[tuple[str, str]]:
    return _load_time_zone_choices()


@cache
def _load_time_zone_choices() -> list[tuple[str, str]]:
    return [(zone, zone.replace("_", " ")) for zone in sorted(available_timezones())]


class Course(models.Model):
    name = models.CharField(max_length=200)
    description = models.TextField(blank=True)
    time_zone = models.CharField(
        max_length=64,
        choices=get_time_zone_choices,
        default=get_default_time_zone,
        help_text="Due dates are set and shown in it.",
    )
    school_year = models.PositiveSmallIntegerField(
        null=True,
        blank=True,
        validators=(MaxValueValidator(MAX_SCHOOL_YEAR),),
        help_text="The students' year group or grade, such as 8. The scorer allows for it when it "
        "learns from other courses.",
    )
    is_demo = models.BooleanField(
        "demo", default=False, help_text="Its essays are model-written and model-labelled."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ("name", "pk")

    def __str__(self) -> str:
        return self.name

    # A receiver of `pre_save` queues training, which must not start before the row is written.
    @transaction.atomic
    def save(self, *args: Any, **kwargs: Any) -> None:
        super().save(*args, **kwargs)

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    def get_student_enrolments(self) -> models.QuerySet[Enrolment]:
        """Return the enrolments with the student role, ordered by last name and first name."""
        enrolled = self.enrolments.filter(role=Role.STUDENT).select_related("user", "group")
        return enrolled.order_by(Lower("user__last_name"), Lower("user__first_name"), "pk")


class ClassGroup(models.Model):
    """Students of a course who are taught together."""

    course = models.ForeignKey(Course, models.CASCADE, related_name="groups")
    name = models.CharField(max_length=100)
    # Authorizes a join request only. Enrolment requires a teacher's approval.
    join_code = models.CharField(max_length=20, blank=True, editable=False)
    join_code_expires_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        verbose_name, verbose_name_plural = "class", "classes"
        ordering = ("name", "pk")
        constraints = (
            models.UniqueConstraint(
                fields=("course", "name"),
                name="one_class_of_a_name",
                violation_error_message="The course already has a class of this name.",
            ),
            models.UniqueConstraint(
                fields=("join_code",), condition=~models.Q(join_code=""), name="one_class_a_code"
            ),
        )

    def __str__(self) -> str:
        return self.name

    @property
    def can_be_joined(self) -> bool:
        return self.join_code_expires_at is not None and self.join_code_expires_at > timezone.now()


class Enrolment(models.Model):
    course = models.ForeignKey(Course, models.CASCADE, related_name="enrolments")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="enrolments")
    role = models.CharField(max_length=20, choices=Role)

    # The remaining fields apply only to students.
    group = models.ForeignKey(
        ClassGroup,
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="enrolments",
        verbose_name="class",
    )
    # The student's ids at the school and on its learning platform, used to match gradebook rows.
    student_number = models.CharField(max_length=200, blank=True)
    platform_username = models.CharField(max_length=200, blank=True)
    canvas_id = models.CharField(max_length=200, blank=True)
    exempt_from_mechanics = models.BooleanField(
        default=False, help_text="Spelling, punctuation and grammar do not count."
    )
    exempt_from_machine = models.BooleanField(
        "exempt from machine scoring",
        default=False,
        help_text="Only a person grades their work, and no model learns from it.",
    )

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=("course", "user"), name="one_role_in_a_course"),
            models.CheckConstraint(condition=models.Q(role__in=Role.values), name="known_role"),
        )

    def __str__(self) -> str:
        return f"{self.user}, {self.role} in {self.course}"

    @property
    def name(self) -> str:
        return get_display_name(self.user)

    @property
    def roster_entry(self) -> RosterStudent:
        """The `Student` record that is matched against rosters, file names and gradebooks."""
        user, group = self.user, self.group.name if self.group else ""
        first_name = user.first_name if user.get_full_name() else user.get_username()
        return RosterStudent(
            *(first_name, user.last_name, user.email),
            *(self.student_number, self.platform_username, self.canvas_id, group),
        )


class JoinRequest(models.Model):
    """A request to join a class by its code, pending a teacher's approval."""

    group = models.ForeignKey(ClassGroup, models.CASCADE, related_name="join_requests")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="join_requests")
    made_account = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ("pk",)
        constraints = (models.UniqueConstraint(fields=("group", "user"), name="asks_once"),)

    def __str__(self) -> str:
        return f"{self.user} asks to join {self.group}"
