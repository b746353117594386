"""Helpers that save drafts and request feedback."""

from django.urls import reverse

from assessments.drafts.models import WorkingDraft
from assessments.drafts.services import drafts
from assessments.jobs import runner


def post_editor_form(client, route, prompt, user, text, revision=0, **fields):
    payload = {"text": text, "revision": revision, "writer": user.pk, **fields}
    return client.post(reverse(route, args=[prompt.pk]), payload)


def save_draft_text(prompt, student, text):
    """Save `text` at the current revision, so that no conflict arises."""
    working_draft = WorkingDraft.objects.filter(prompt=prompt, student=student).first()
    return drafts.save_text(prompt, student, text, working_draft.revision if working_draft else 0)


def create_draft_with_feedback(prompt, student, text):
    save_draft_text(prompt, student, text)
    draft = drafts.request_feedback(prompt, student)
    runner.run_due_jobs(["feedback"])
    draft.refresh_from_db()
    return draft
