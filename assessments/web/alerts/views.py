"""Views of wellbeing alerts and of a course's wellbeing contact."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import User
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from assessments.accounts.permissions import is_administrator
from assessments.assignments.models.submissions import Submission
from assessments.assignments.permissions import access
from assessments.courses import permissions as course_permissions
from assessments.courses.models import Course, get_display_name
from assessments.web.responses import (
    capture_form_errors,
    get_cleaned_data,
    get_form_kwargs,
    paginate_rows,
)
from assessments.web.rules import (
    declare_action,
    declare_page,
    get_request_user,
    redirect_to_referrer,
)
from assessments.wellbeing.models import Alert
from assessments.wellbeing.permissions import (
    get_contacts,
    get_current_readers,
    get_eligible_contacts,
    get_orphaned_alerts,
    get_transferable_alerts,
    get_visible_alerts,
    has_transferable_alerts,
)
from assessments.wellbeing.selectors import get_support_message
from assessments.wellbeing.services import alert_handling, contacts, screening, support_message
from scoring.integrity import revisions

# Deferred on list pages, because each can be as long as an essay.
TEXT_FIELDS = ("first_text", "latest_text", "baseline_text", "deleted_passages")


def get_banner_context(request: HttpRequest, _: object) -> dict[str, Any] | None:
    count = get_visible_alerts(request.user).filter(acknowledged_at=None).count()
    orphan_count = get_orphaned_alerts(request.user).filter(acknowledged_at=None).count()
    return {"count": count, "orphan_count": orphan_count} if count or orphan_count else None


@declare_page(has_transferable_alerts)
def list_alerts(request: HttpRequest) -> HttpResponse:
    unread_first = (F("acknowledged_at").desc(nulls_first=True), "pk")
    rows = (
        get_visible_alerts(request.user)
        .select_related("student", "acknowledged_by")
        .defer(*TEXT_FIELDS)
    )
    orphans = get_orphaned_alerts(request.user).order_by(*unread_first)
    context = {
        "page": paginate_rows(request, rows.order_by(*unread_first)),
        # An administrator who is not a reader gets neither the student nor the concern.
        "orphans": orphans.values("pk", "course_name", "created_at", "acknowledged_at"),
    }
    return render(request, "alerts/list.html", context)


@declare_page(alert=get_visible_alerts)
def show_alert(request: HttpRequest, alert: Alert) -> HttpResponse:
    added = revisions.find_new_sentences(alert.latest_text, [alert.first_text])
    essay_id = alert.latest_submission_id or alert.submission_id or 0
    context = {
        "alert": alert,
        "has_changed": alert.latest_text != alert.first_text,
        "added_spans": [match.span() for match in added],
        "deleted_passages": revisions.select_missing_sentences(
            alert.deleted_passages, alert.latest_text
        ),
        # A contact who does not teach the course cannot open the essay's page.
        "essay": access.get_managed_submissions_for(request.user).filter(pk=essay_id).first(),
        "readers": get_current_readers().filter(alert=alert).select_related("user"),
        "events": alert.events.all(),
    }
    return render(request, "alerts/alert.html", context)


class AcknowledgementForm(forms.Form):
    outcome = forms.CharField(label="What you did", required=False)
    revision = forms.IntegerField(required=False)


@declare_action(alert=get_visible_alerts)
def acknowledge_alert(request: HttpRequest, alert: Alert) -> HttpResponse:
    data = get_cleaned_data(AcknowledgementForm(request.POST))
    if alert_handling.acknowledge_alert(
        alert, get_request_user(request), data["outcome"], data["revision"]
    ):
        return redirect("alerts")
    saved = " Your note is saved." if data["outcome"] else ""
    messages.error(request, f"This alert changed while you were reading. Read it again.{saved}")
    return redirect("alert", alert.pk)


@declare_action(submission=access.get_managed_submissions_for)
def raise_alert(request: HttpRequest, submission: Submission) -> HttpResponse:
    screening.raise_alert(submission, get_request_user(request), request.POST.get("note", ""))
    names = " and ".join(map(get_display_name, get_contacts(submission.prompt.course)))
    messages.success(request, f"An alert has gone to {names}.")
    return redirect_to_referrer(request)


class ContactChoice(forms.ModelChoiceField[User]):
    def label_from_instance(self, obj: User) -> str:
        return f"{get_display_name(obj)} ({obj.username})"


class ContactForm(forms.Form):
    def __init__(self, course: Course, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        current_contact = getattr(course, "wellbeing_contact", None)
        self.fields["contact"] = ContactChoice(
            get_eligible_contacts(course),
            required=False,
            initial=current_contact and current_contact.user_id,
            empty_label="The course's teachers",
            help_text="Once someone is named, only they and the administrators see new alerts. "
            "Earlier alerts keep their readers.",
        )


@declare_page(course=course_permissions.get_managed_courses_for)
def edit_contact(request: HttpRequest, course: Course) -> HttpResponse:
    form = ContactForm(course, **get_form_kwargs(request))
    if form.is_valid():
        contacts.set_contact(course, form.cleaned_data["contact"])
        messages.success(request, "Saved.")
        return redirect("course-wellbeing", course.pk)
    context = {
        "course": course,
        "form": form,
        "contacts": get_contacts(course),
        "has_mail": bool(settings.EMAIL_URL),
        "support_message": get_support_message(),
        "notice": contacts.get_student_notice(course),
    }
    return render(request, "alerts/contact.html", context)


class SupportMessageForm(forms.Form):
    text = forms.CharField(
        label="The message",
        required=False,
        max_length=support_message.MAX_SUPPORT_MESSAGE_CHARACTERS,
        widget=forms.Textarea({"rows": 9}),
        help_text="Name the people to go to, and a helpline for your country. "
        "Leave it empty to use the standard message.",
    )


@declare_page(is_administrator)
def edit_support_message(request: HttpRequest) -> HttpResponse:
    message = get_support_message()
    form = SupportMessageForm(initial={"text": message}, **get_form_kwargs(request))
    if form.is_valid():
        with capture_form_errors(form):
            support_message.set_support_message(form.cleaned_data["text"])
            messages.success(request, "Saved.")
            return redirect("support-message")
    context = {"form": form, "support_message": message}
    return render(request, "alerts/support_message.html", context)


class TransferForm(forms.Form):
    def __init__(self, alert: Alert, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.fields["recipient"] = ContactChoice(
            get_eligible_contacts(alert.course), label="New reader", empty_label="Choose a person"
        )
        self.fields["reason"] = forms.CharField(
            max_length=alert_handling.MAX_NOTE_CHARACTERS,
            help_text="Every reader of the alert sees it, with your name and the time.",
        )


@declare_page(alert=get_transferable_alerts)
def transfer_alert(request: HttpRequest, alert: Alert) -> HttpResponse:
    form = TransferForm(alert, **get_form_kwargs(request))
    if form.is_valid():
        with capture_form_errors(form):
            alert_handling.transfer_alert(alert, get_request_user(request), **form.cleaned_data)
            recipient_name = get_display_name(form.cleaned_data["recipient"])
            messages.success(request, f"The alert has been handed on to {recipient_name}.")
            return redirect("alerts" if has_transferable_alerts(request.user) else "home")
    context = {"form": form, "course_name": alert.course_name, "created_at": alert.created_at}
    return render(request, "alerts/transfer.html", context)
