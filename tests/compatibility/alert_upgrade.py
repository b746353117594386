"""Stores alerts with the first release's schema, migrates, and prints the result as JSON."""

import json

import django
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

FIRST_TEXT = "Beez fly. I don’t want to live. Tabletts."
LATEST_TEXT = f"{FIRST_TEXT} On Friday.\nHunny is sweet."


def build_comment(quote, critic):
    start = LATEST_TEXT.index(quote)
    return {"quote": quote, "critic": critic, "rule": "", "start": start, "end": start + len(quote)}


def create_released_rows():
    call_command("migrate", "auth", verbosity=0)
    call_command("migrate", "assessments", "0001_initial", verbosity=0)
    loader = MigrationLoader(connection)
    apps = loader.project_state(list(loader.applied_migrations)).apps

    def create_row(model, **fields):
        return apps.get_model("assessments", model).objects.create(**fields)

    users = {
        name: apps.get_model("auth", "User").objects.create(
            username=name, is_superuser=name == "root"
        )
        for name in ("root", "teacher", "counsellor", "student")
    }
    prompts = []
    for name in ("Biology", "History"):
        course = create_row("Course", name=name)
        create_row("Enrolment", course=course, user=users["teacher"], role="teacher")
        prompts.append(create_row("Prompt", course=course, title="Bees", text="Explain."))
    create_row("WellbeingContact", course=prompts[0].course, user=users["counsellor"])

    writer = {"prompt": prompts[0], "student": users["student"]}
    phrase = {"kinds": ["self_harm"], "spans": [[10, 30]]}
    acknowledgement = {"acknowledged_by": users["counsellor"], "acknowledged_at": timezone.now()}
    create_row(
        "Alert", draft=FIRST_TEXT, outcome="Rang home.", **writer, **phrase, **acknowledgement
    )
    work = create_row("Work", text=LATEST_TEXT, saved_at=timezone.now(), **writer)
    comments = [build_comment(quote, "spelling") for quote in ("Beez", "Tabletts", "Hunny")]
    outline = [build_comment(quote, "") for quote in ("Beez fly.", "I don’t want to live.")]
    feedback = {"comments": [*comments, build_comment("sweet", "relevance")], "outline": outline}
    create_row("Draft", work=work, number=1, text=LATEST_TEXT, feedback=feedback)

    essay = create_row("Submission", prompt=prompts[1], text=FIRST_TEXT, student_name="Ada Quill")
    create_row("Alert", prompt=prompts[1], submission=essay, awaits_mail=True, **phrase)


def describe_migrated_rows():
    from django.contrib.auth.models import User

    from assessments.drafts.models import Draft
    from assessments.wellbeing.models import Alert
    from assessments.wellbeing.permissions import get_visible_alerts

    feedback = Draft.objects.get().feedback
    return {
        "alerts": [
            {
                "writer": alert.writer,
                "course": alert.course_name,
                "texts": [alert.first_text, alert.latest_text],
                "phrases": alert.phrases,
                "readers": sorted(
                    user.username
                    for user in User.objects.all()
                    if get_visible_alerts(user).contains(alert)
                ),
                "recipient": alert.readers.get(is_recipient=True).user.username,
                "notes": [[event.actor_name, event.note] for event in alert.events.all()],
                "is_mail_due": alert.mail_due_at is not None,
            }
            for alert in Alert.objects.all()
        ],
        "quotes": {key: [item["quote"] for item in items] for key, items in feedback.items()},
    }


if __name__ == "__main__":
    django.setup()
    create_released_rows()
    call_command("migrate", verbosity=0)
    print(json.dumps(describe_migrated_rows()))
