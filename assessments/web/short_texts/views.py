"""A question's groups of answers, a label set's accuracy, and the texts that each stores."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db.models import Count, OuterRef
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from assessments import jobs
from assessments.core.outages import MODEL_OUTAGE_ERRORS
from assessments.courses.permissions import can_create_courses
from assessments.jobs.models import Job
from assessments.short_texts import permissions
from assessments.short_texts.models import (
    IS_LABELLED,
    TRAIN_SHORT_TEXTS,
    ShortTextResponse,
    ShortTextTask,
)
from assessments.short_texts.services import grouping, prediction, task_models, tasks
from assessments.web.responses import (
    capture_form_errors,
    get_form_kwargs,
    get_search_terms,
    paginate_rows,
)
from assessments.web.rules import declare_page
from assessments.web.short_texts.forms import PredictionForm
from scoring.errors import InputError
from scoring.estimators.short_answer.question import FLAG_KINDS

GROUPS_PER_PAGE = 20
REVIEW_LIST_SIZE = 10
# A scale with more points uses a number input instead of a select.
MAX_SCORE_CHOICES = 21


@declare_page(can_create_courses)
def list_tasks(request: HttpRequest) -> HttpResponse:
    accessible = permissions.get_accessible_tasks(request.user).select_related(
        "active_version", "course"
    )
    # A join would repeat each version's report for every text.
    texts = ShortTextResponse.objects.filter(task=OuterRef("pk")).order_by().values("task")
    annotated = accessible.annotate(
        text_count=Coalesce(texts.annotate(n=Count("pk")).values("n"), 0)
    )
    annotated = annotated.order_by("-pk")
    return render(request, "short_texts/list.html", {"page": paginate_rows(request, annotated)})


@declare_page(task=permissions.get_accessible_tasks)
def show_task(request: HttpRequest, task: ShortTextTask) -> HttpResponse:
    model_error = task_models.check_active_model(task)
    training = (
        jobs.filter_jobs_by_subject(TRAIN_SHORT_TEXTS, task).exclude(state=Job.State.DONE).first()
    )
    # The job may have ended since the task's row was read.
    task.refresh_from_db()
    sorting = grouping.request_sorting(task)
    context = {
        **_build_grading_context(task),
        **_build_prediction_context(request, task),
        "training": training,
        "sorting": sorting,
    }
    context["model_error"] = model_error
    version = context["version"] = task.active_version
    if task.is_question:
        context["page"] = paginate_rows(request, grouping.list_groups(task), GROUPS_PER_PAGE)
        return render(request, "short_texts/question.html", context)
    suspects = version.report["suspects"] if version else []
    rows = task.texts.in_bulk([int(suspect["id"]) for suspect in suspects])
    context["suspects"] = [
        (row, suspect["predicted"])
        for suspect in suspects
        if (row := rows.get(int(suspect["id"]))) and row.label == suspect["label"]
    ][:REVIEW_LIST_SIZE]
    context["uncertain_texts"] = grouping.list_least_certain(task, REVIEW_LIST_SIZE)
    return render(request, "short_texts/label_set.html", context)


@declare_page(task=permissions.get_accessible_tasks)
def list_texts(request: HttpRequest, task: ShortTextTask) -> HttpResponse:
    texts = task.texts.order_by("-pk")
    for word in get_search_terms(request):
        texts = (
            texts.filter(text__icontains=word)
            | texts.filter(label__icontains=word)
            | texts.filter(learner=word)
        )
    context = {
        "page": paginate_rows(request, texts),
        "labelled_count": task.texts.filter(IS_LABELLED).count(),
    }
    return render(request, "short_texts/texts.html", {**_build_grading_context(task), **context})


def _build_grading_context(task: ShortTextTask) -> dict[str, Any]:
    scale = task.scale
    points = scale.points if scale and scale.size <= MAX_SCORE_CHOICES else ()
    return {"task": task, "scale": scale, "points": points, "labels": tasks.list_labels(task)}


@contextmanager
def _convert_model_outages() -> Iterator[None]:
    """Raise them as InputError, so that the form shows the cause and keeps the typed text."""
    try:
        yield
    except MODEL_OUTAGE_ERRORS as error:
        raise InputError(str(error)) from error


def _build_prediction_context(request: HttpRequest, task: ShortTextTask) -> dict[str, Any]:
    """Return the context of the prediction form. The submitted text is not stored."""
    form = PredictionForm(**get_form_kwargs(request))
    form.fields["text"].label = "An answer" if task.is_question else "A message"
    if form.is_valid():
        with capture_form_errors(form), _convert_model_outages():
            text = form.cleaned_data["text"]
            prediction_request = prediction.PredictionRequest([prediction.InputText(text)])
            (result,) = prediction.predict_texts(
                task, prediction.get_version(task), prediction_request
            )
            spans = [span for idea in result.get("ideas", ()) for span in idea["spans"]]
            flags = [FLAG_KINDS[flag["kind"]] for flag in result.get("flags", ())]
            nearest = task.texts.in_bulk([example["id"] for example in result.get("nearest", ())])
            preview = {"text": text, "spans": spans, "flags": flags, "nearest": nearest.values()}
            return {"form": form, "result": result, "preview": preview}
    return {"form": form}
