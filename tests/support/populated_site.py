"""One course with an object of every kind that a URL can name, and markup in every text field."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cache

from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models.functions import Now
from django.utils import timezone

from assessments.accounts.models.tokens import Scope
from assessments.accounts.services import tokens
from assessments.assignments.models.prompts import Reference
from assessments.assignments.services import prompts
from assessments.automated_scoring.models.flags import Flag
from assessments.automated_scoring.services import study_requests
from assessments.courses.services import courses
from assessments.drafts.services import drafts
from assessments.grading.models import BankComment
from assessments.grading.services import annotations, grades
from assessments.imports.services import uploads
from assessments.integrations.services import endpoints
from assessments.jobs import runner
from assessments.jobs.models import Job
from assessments.ratings.models.plans import Anchor, EssayLease
from assessments.ratings.services import ratings
from assessments.short_texts.models import (
    ShortTextResponse,
    ShortTextTask,
    ShortTextVersion,
    TextBatch,
)
from assessments.wellbeing.services import screening
from tests.support import factories

# Injects a spreadsheet formula, closes an HTML attribute, and injects an element.
MARKUP = "=\"'><img src=x onerror=alert(1)>"
# Marker strings in the course's titles, the writer's name, and the essay and its comments.
COURSE_MARKER, WRITER_MARKER, TEXT_MARKER = "Quillwort", "Zebedee", "marmalade"


@dataclass(eq=False)
class PopulatedSite:
    users: dict[str, User]
    # For the parameters of URLs that no access rule looks up.
    extra_url_parameters: dict[str, int | str]

    @cache  # noqa: B019 (a test has one world)
    def get_first_visible_row(self, get_queryset):
        """Return the lowest-id row in any member's `get_queryset`. The writer's come first."""
        members = (self.users[role] for role in ("writer", "rater", "teacher", "superuser"))
        candidates = filter(None, (get_queryset(user).order_by("pk").first() for user in members))
        row = min(candidates, key=lambda candidate: candidate.pk, default=None)
        assert row, f"Add a row that {get_queryset.__name__} reaches to {__name__}."
        return row


def populate_site(table=None, source=None):
    """Create the site. `table` is CSV bytes of essays to import, and `source` their source text."""
    title = f"{MARKUP} {COURSE_MARKER}"
    course = factories.make_course(title, description=title)
    group = courses.get_or_create_class(course, title)
    roles = {"writer": "student", "classmate": "student", "rater": "rater", "teacher": "teacher"}
    users = {name: factories.make_user(name, course=course, role=r) for name, r in roles.items()}
    writer, teacher = users["writer"], users["teacher"]
    writer.first_name, writer.last_name = MARKUP, WRITER_MARKER
    writer.save()
    course.enrolments.filter(role="student").update(group=group)
    courses.create_join_request(group, factories.make_user())

    rubric = {MARKUP: {"description": f"{MARKUP}\n4-6: {MARKUP}\n1-3: {MARKUP}"}}
    prompt = factories.make_prompt(course, title=title, text=title, traits=rubric)
    trait = prompt.traits.get()
    source = prompts.add_source(
        prompt, title, f"{MARKUP}\n\n{source or factories.generate_essay_text(6)}"
    )
    notion = Reference.objects.create(prompt=prompt, kind="notion", title=MARKUP, text=MARKUP)
    text = f"{MARKUP} {TEXT_MARKER}"
    drafts.save_text(prompt, writer, f"{text}. {factories.generate_essay_text(4, 99)}", 0)
    drafts.request_feedback(prompt, writer)
    essay = drafts.submit_draft(prompt, writer)
    factories.import_table(prompt, table)
    ratings.rate_submission(essay, users["rater"], {trait: 4})
    review_arguments = {
        "assigned": {trait: 5},
        "accepted": {},
        "saw_machine": False,
        "follows": None,
    }
    grades.save_review(essay, teacher, comment=text, **review_arguments)
    annotations.save_annotation(essay, teacher, annotations.AnnotationContent(1, 20, text))
    BankComment.objects.create(owner=teacher, text=text)
    grades.release_grade(essay, teacher)
    grades.request_regrade(essay, text)
    Flag.objects.create(submission=essay, kind="other", reason=text, spans=[[2, 20]])
    screening.raise_alert(essay, teacher, text)
    uploads.create_upload(
        course, prompt, teacher, [SimpleUploadedFile(f"{text}.txt", text.encode())]
    )
    runner.run_due_jobs(("preview_upload", "train", "score", "feedback"))
    Job.objects.filter(kind="analyse").update(due_at=Now())
    runner.run_due_jobs(("analyse",))
    study_requests.request_study(prompt, teacher, {})

    now, other = timezone.now(), prompt.submissions.last()
    Anchor.objects.create(prompt=prompt, submission=other, use="practice", scores={trait.pk: 3})
    EssayLease.objects.create(
        prompt=prompt,
        submission=essay,
        rater=users["rater"],
        purpose="read",
        marks={trait.pk: None},
        shown_at=now,
        expires_at=now + timedelta(hours=1),
    )
    _add_short_text_tasks(course, teacher, title, text)
    tokens.create_token(teacher, title, Scope.values)
    # Its address is private and not allowed, so no delivery opens a connection.
    endpoint = endpoints.create_endpoint(teacher, f"https://127.0.0.1/{MARKUP}", ["flag.raised"])
    endpoint.deliveries.create(event_type="flag.raised", data={"prompt": prompt.pk}, state="failed")

    users["outsider"] = factories.make_user(course=factories.make_course(), role="administrator")
    users["superuser"] = factories.make_user(superuser=True)
    return PopulatedSite(
        users, {"key": "argument", "source": source.pk, "student": writer.pk, "number": notion.pk}
    )


def _add_short_text_tasks(course, teacher, title, text):
    common_fields = {"name": title, "course": course, "owner": teacher}
    ShortTextTask.objects.create(
        kind="question", references=[MARKUP], minimum=0, maximum=2, **common_fields
    )
    task = ShortTextTask.objects.create(kind="text", labels=[MARKUP], **common_fields)
    ShortTextResponse.objects.create(task=task, text=text, label=MARKUP, learner=MARKUP)
    version = ShortTextVersion.objects.create(
        task=task, number=1, example_count=1, report={"accuracy": 1}
    )
    TextBatch.objects.create(version=version, sender=teacher, result=[])
