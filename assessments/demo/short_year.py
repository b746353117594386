"""The demo's short year: one class, and four assignments on the built-in argument rubric."""

import tomllib
from collections.abc import Mapping
from datetime import timedelta
from importlib.resources import files
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from assessments import jobs
from assessments.accounts.services import accounts
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.assignments.selectors.rubric_templates import build_templates
from assessments.assignments.selectors.rubrics import build_traits, instantiate_traits
from assessments.assignments.services import prompts, rubric_library, submissions
from assessments.courses.models import Course, Role
from assessments.courses.services import courses
from assessments.demo import ACCEPTANCE_JOB_KIND
from assessments.grading.models import AcceptedEssay, Review
from assessments.grading.selectors.release_policy import build_release_summary
from assessments.grading.services import annotations, grades
from assessments.ratings.models.ratings import Rating
from assessments.ratings.services import ratings

type Config = dict[str, Any]


def load_config() -> Config:
    return tomllib.loads((files("assessments") / "demo" / "short_year.toml").read_text("utf-8"))


@transaction.atomic
def load_short_year() -> Course:
    """Return the short year's course. If it does not exist, create it and queue its scoring.

    Its accounts cannot sign in until an administrator creates a sign-in code.
    """
    config = load_config()
    if course := Course.objects.filter(is_demo=True, name=config["course"]).first():
        return course
    course = Course.objects.create(
        name=config["course"], description=config["notice"], is_demo=True, school_year=8
    )
    names = [name.split() for name in ("Demo Teacher", *config["students"])]
    teacher, *students = accounts.create_users(
        [User(first_name=first_name, last_name=last_name) for first_name, last_name in names]
    )
    courses.enrol_user(course, teacher, Role.TEACHER)
    group = courses.get_or_create_class(course, config["class_name"])
    for student in students:
        courses.enrol_user(course, student, Role.STUDENT, group=group)
    rubric = rubric_library.get_or_create_template_copy(build_templates()["argument"], teacher)
    students_by_name = dict(zip(config["students"], students, strict=True))
    for entry in config["assignments"]:
        due_at = timezone.now().replace(hour=16, minute=0) - timedelta(days=entry["due_days_ago"])
        prompt = Prompt(course=course, title=entry["title"], text=entry["text"], due_at=due_at)
        traits = instantiate_traits(prompt, build_traits(rubric.definition))
        prompts.save_prompt(prompt, traits, actor=teacher, infer_overall=False, rubric=rubric)
        rows = _submit_essays(prompt, entry["essays"], students_by_name)
        _grade_essays(prompt, rows, teacher)
        if entry["state"] == "released":
            _release_essays(prompt, rows, teacher)
    return course


def _submit_essays(
    prompt: Prompt, entries: list[Config], students: Mapping[str, User]
) -> dict[Submission, Config]:
    essays = []
    for entry in entries:
        student = students.get(entry.get("student", ""))
        writer = {"student": student, "student_name": entry.get("student_name", "")}
        text = entry["text"].strip()
        essays.append(
            submissions.build_submission(prompt, "", text, submitted_by=student, **writer)
        )
    submissions.create_submissions(prompt, essays)
    assert prompt.due_at is not None
    for essay, entry in zip(essays, entries, strict=True):
        essay.created_at = prompt.due_at + timedelta(days=1 if entry.get("is_late") else -1)
    Submission.objects.bulk_update(essays, ["created_at"])
    return dict(zip(essays, entries, strict=True))


def _grade_essays(prompt: Prompt, rows: Mapping[Submission, Config], teacher: User) -> None:
    graded = {essay: entry for essay, entry in rows.items() if "scores" in entry}
    traits = list(prompt.traits.all())
    new_ratings = [
        ratings.build_rating(essay, trait, teacher.pk, int(digit), final=True)
        for essay, entry in graded.items()
        for trait, digit in zip(traits, entry["scores"], strict=True)
    ]
    ratings.store_resolved_scores(Rating.objects.bulk_create(new_ratings))
    Review.objects.bulk_create(
        Review(submission=essay, reviewer=teacher, comment=entry.get("comment", ""))
        for essay, entry in graded.items()
    )
    for essay, entry in graded.items():
        _add_comments(essay, entry.get("comments", {}), teacher)
    ratings.record_gradings(prompt.pk, len(graded))


def _add_comments(essay: Submission, comments: Mapping[str, str], teacher: User) -> None:
    for passage, text in comments.items():
        start = essay.text.index(passage)
        content = annotations.AnnotationContent(start, start + len(passage), text)
        annotations.save_annotation(essay, teacher, content)


def _release_essays(prompt: Prompt, rows: Mapping[Submission, Config], teacher: User) -> None:
    summary = build_release_summary(prompt)
    grades.store_grades(prompt, summary.ready, teacher)
    if summary.held:
        jobs.request_job(ACCEPTANCE_JOB_KIND, prompt)
    for essay, entry in rows.items():
        # A comment after the release makes the grade out of date.
        _add_comments(essay, entry.get("later_comment", {}), teacher)
        if "regrade_request" in entry:
            grades.request_regrade(essay, entry["regrade_request"])


def run_acceptance_job(lease: jobs.Lease) -> None:
    """Accept and release the real machine scores of a demo prompt's ungraded, unflagged essays.

    It skips the spot check, because the demo's class is too small to pass one.
    """
    prompt = lease.get_subject(Prompt.objects.filter(course__is_demo=True))
    with lease.complete_jobs():
        teachers = User.objects.filter(
            enrolments__course=prompt.course_id, enrolments__role=Role.TEACHER
        )
        if (teacher := teachers.order_by("pk").first()) is None:
            return
        rows = AcceptedEssay.objects.bulk_create(
            AcceptedEssay.from_scores(state.essay, {m.trait: m.value for m in state.marks}, teacher)
            for state, _ in build_release_summary(prompt).held
            if state.total and not state.flags
        )
        summary = build_release_summary(prompt, essay_ids=[row.submission_id for row in rows])
        grades.store_grades(prompt, summary.ready, teacher)
