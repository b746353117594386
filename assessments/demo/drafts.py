"""Demo students with unsubmitted, model-written drafts."""

import tomllib
from importlib.resources import files

from django.contrib.auth.models import User

from assessments import jobs
from assessments.accounts.services import accounts
from assessments.assignments.models.prompts import Prompt
from assessments.courses.models import Enrolment, Role
from assessments.drafts.models import FEEDBACK_JOB_KIND, WorkingDraft
from assessments.jobs.models import Job


def create_demo_drafts(prompt: Prompt) -> None:
    """Enrol the students of drafts.toml in the course of `prompt`, and queue feedback on their
    drafts.

    Their accounts cannot sign in until a teacher creates a sign-in code.
    """
    toml_text = (files("assessments") / "demo" / "drafts.toml").read_text("utf-8")
    student_rows = tomllib.loads(toml_text)["students"]
    users = [User(first_name=row["first_name"], last_name=row["last_name"]) for row in student_rows]
    for user, student_row in zip(accounts.create_users(users), student_rows, strict=True):
        Enrolment.objects.create(course=prompt.course, user=user, role=Role.STUDENT)
        texts = [text.strip() for text in student_row["drafts"]]
        working_draft = WorkingDraft.objects.create(
            prompt=prompt, student=user, text=texts[-1], revision=1, saved_at=prompt.created_at
        )
        for number, text in enumerate(texts, 1):
            draft = working_draft.drafts.create(number=number, text=text)
            jobs.request_job(
                FEEDBACK_JOB_KIND, draft, prompt_id=prompt.pk, priority=Job.Priority.BULK
            )
