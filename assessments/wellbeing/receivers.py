"""Receivers of `assessments.core.signals`."""

from django.contrib.auth.models import User
from django.db.models import QuerySet

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.wellbeing.services import alert_reassignment, classifier_queue, screening


def screen_submissions(prompt: Prompt, submissions: QuerySet[Submission], **_: object) -> None:
    screening.screen_essays(prompt, submissions)


def reassign_alerts(submission: Submission, actor: User | None, **_: object) -> None:
    alert_reassignment.reassign_alerts(submission, actor)


def request_missed_classification(**_: object) -> None:
    classifier_queue.request_missed_classification()


def send_delayed_notifications(**_: object) -> None:
    screening.send_delayed_notifications()
