"""Views that create and edit questions and label sets, and grade or label their texts."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from assessments import jobs
from assessments.courses.permissions import can_create_courses
from assessments.short_texts import permissions
from assessments.short_texts.models import (
    SORT_SHORT_TEXTS,
    TRAIN_SHORT_TEXTS,
    ShortTextResponse,
    ShortTextTask,
)
from assessments.short_texts.services import tasks
from assessments.web.responses import (
    capture_form_errors,
    get_cleaned_data,
    get_form_kwargs,
    get_int_parameter,
)
from assessments.web.rules import (
    declare_action,
    declare_page,
    get_request_user,
    redirect_to_referrer,
)
from assessments.web.short_texts import forms
from scoring.errors import InputError


@declare_page(can_create_courses)
def create_question(request: HttpRequest) -> HttpResponse:
    return _handle_creation_form(
        request, forms.NewQuestionForm(request.user, True, **get_form_kwargs(request)), True
    )


@declare_page(can_create_courses)
def create_label_set(request: HttpRequest) -> HttpResponse:
    return _handle_creation_form(
        request, forms.NewLabelSetForm(request.user, False, **get_form_kwargs(request)), False
    )


def _handle_creation_form(
    request: HttpRequest, form: forms.NewQuestionForm | forms.NewLabelSetForm, is_question: bool
) -> HttpResponse:
    form.set_help_texts(is_question)
    if form.is_valid():
        with capture_form_errors(form):
            task = form.build_task()
            task.owner = get_request_user(request)
            tasks.train_now_if_small(tasks.create_task(task, form.build_texts(task)))
            return redirect("short-text", task.pk)
    return render(request, "short_texts/new.html", {"form": form, "is_question": is_question})


@declare_page(task=permissions.get_accessible_tasks)
def add_texts(request: HttpRequest, task: ShortTextTask) -> HttpResponse:
    form = forms.TextsForm(**get_form_kwargs(request))
    form.set_help_texts(task.is_question)
    if form.is_valid():
        with capture_form_errors(form):
            if not (rows := form.build_texts(task)):
                raise InputError("Choose a table, or paste some lines.")
            messages.info(request, f"Stored: {len(tasks.store_texts(task, rows)):,}.")
            return redirect("short-text", task.pk)
    return render(request, "short_texts/add.html", {"task": task, "form": form})


@declare_page(task=permissions.get_accessible_tasks)
def edit_settings(request: HttpRequest, task: ShortTextTask) -> HttpResponse:
    initial = {name: getattr(task, name) for name in tasks.EDITABLE_FIELDS}
    initial["references"] = "\n".join(" ".join(text.split()) for text in task.references)
    form = forms.ShortTextSettingsForm(
        request.user, task.is_question, initial=initial, **get_form_kwargs(request)
    )
    if form.is_valid():
        with capture_form_errors(form):
            tasks.update_task(form.update_instance(ShortTextTask.objects.get(pk=task.pk)))
            return redirect("short-text", task.pk)
    return render(request, "short_texts/settings.html", {"task": task, "form": form})


@declare_action(task=permissions.get_accessible_tasks)
def label_texts(request: HttpRequest, task: ShortTextTask) -> HttpResponse:
    ids = [
        pk for value in request.POST.getlist("id") if (pk := get_int_parameter({"id": value}, "id"))
    ]
    if not ids:
        raise InputError("Tick at least one answer.")
    count = tasks.label_texts(task, ids, **get_cleaned_data(forms.TextLabelForm(request.POST)))
    noun = "answer" if task.is_question else "message"
    messages.info(request, f"Saved for {count:,} {noun}{'s' * (count != 1)}.")
    return redirect_to_referrer(request)


@declare_action(task=permissions.get_accessible_tasks)
def retry_jobs(request: HttpRequest, task: ShortTextTask) -> HttpResponse:
    jobs.retry_failed_jobs(
        jobs.filter_jobs_by_subject(TRAIN_SHORT_TEXTS, task)
        | jobs.filter_jobs_by_subject(SORT_SHORT_TEXTS, task)
    )
    return redirect_to_referrer(request)


@declare_action(task=permissions.get_accessible_tasks)
def delete_task(request: HttpRequest, task: ShortTextTask) -> HttpResponse:
    tasks.delete_task(task)
    messages.info(request, f'"{task.name}" is deleted.')
    return redirect("short-texts")


@declare_action(text=permissions.get_accessible_texts)
def delete_text(request: HttpRequest, text: ShortTextResponse) -> HttpResponse:
    tasks.delete_texts(ShortTextResponse.objects.filter(pk=text.pk))
    return redirect_to_referrer(request)
