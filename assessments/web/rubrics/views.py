"""Views that list, show, export, duplicate, share, archive and delete rubrics."""

from django.contrib import messages
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from assessments.assignments.models.rubrics import Rubric
from assessments.assignments.permissions.access import get_managed_prompts_for
from assessments.assignments.permissions.rubrics import (
    get_editable_rubrics_for,
    get_visible_rubrics,
)
from assessments.assignments.selectors.rubric_tables import build_rubric_table
from assessments.assignments.selectors.rubric_templates import build_templates
from assessments.assignments.selectors.rubric_usage import annotate_prompt_counts
from assessments.assignments.selectors.rubrics import build_traits, is_rubric_current
from assessments.assignments.services import rubric_library
from assessments.courses.permissions import can_create_courses, get_managed_courses_for
from assessments.grading.selectors.grading_states import get_max_points
from assessments.web.responses import build_table_response, get_search_terms, paginate_rows
from assessments.web.rules import declare_action, declare_page, get_request_user

FLAG_ACTIONS = {
    "share": ({"is_shared": True}, "Every teacher here can now read and use this rubric."),
    "unshare": ({"is_shared": False}, "It is no longer shared. Those who use it keep it."),
    "archive": ({"is_archived": True}, "It is archived. Its assignments are not affected."),
    "restore": ({"is_archived": False}, "It is offered for new assignments again."),
}


@declare_page(can_create_courses)
def list_rubrics(request: HttpRequest) -> HttpResponse:
    visible = get_visible_rubrics(request.user)
    shows_archived = "archived" in request.GET
    rubrics = visible.filter(is_archived=shows_archived)
    for term in get_search_terms(request):
        rubrics = rubrics.filter(Q(title__icontains=term) | Q(description__icontains=term))
    context = {
        "page": paginate_rows(request, annotate_prompt_counts(rubrics).select_related("owner")),
        "shows_archived": shows_archived,
        "archived_count": visible.filter(is_archived=True).count(),
        "templates": build_templates().values(),
    }
    return render(request, "rubrics/list.html", context)


@declare_page(rubric=get_visible_rubrics)
def show_rubric(request: HttpRequest, rubric: Rubric) -> HttpResponse:
    managed = get_managed_prompts_for(request.user).filter(rubric=rubric).order_by("-pk")
    prompts = managed.select_related("course", "rubric").prefetch_related("traits")
    usage = [(prompt, is_rubric_current(prompt)) for prompt in prompts]
    context = _build_rubric_context(request, rubric) | {
        "usage": usage,
        "other_prompt_count": rubric.prompts.count() - len(usage),
        "can_edit": get_editable_rubrics_for(request.user).filter(pk=rubric.pk).exists(),
    }
    return render(request, "rubrics/rubric.html", context)


@declare_page(can_create_courses)
def show_template(request: HttpRequest, key: str) -> HttpResponse:
    if (template := build_templates().get(key)) is None:
        raise Http404
    return render(request, "rubrics/rubric.html", _build_rubric_context(request, template))


def _build_rubric_context(request: HttpRequest, rubric: Rubric) -> dict[str, object]:
    traits = build_traits(rubric.definition)
    courses = get_managed_courses_for(request.user).filter(enrolments__user=request.user.pk or 0)
    return {
        "rubric": rubric,
        "traits": traits,
        "max_points": get_max_points(traits) if traits and not traits[0].letters else None,
        "courses": courses.order_by("-pk")[:10],
    }


@declare_page(rubric=get_visible_rubrics)
def export_rubric(request: HttpRequest, rubric: Rubric) -> HttpResponse:
    header, rows = build_rubric_table(build_traits(rubric.definition))
    is_xlsx = request.GET.get("format") == "xlsx"
    return build_table_response(f"{rubric.title} rubric", header, rows, xlsx=is_xlsx, bom=True)


@declare_action(rubric=get_visible_rubrics)
def duplicate_rubric(request: HttpRequest, rubric: Rubric) -> HttpResponse:
    copy = rubric_library.duplicate_rubric(rubric, get_request_user(request))
    messages.success(request, "This is your copy. It is a separate rubric, with no grades yet.")
    return redirect("rubric-edit", copy.pk)


@declare_action(rubric=get_editable_rubrics_for)
def set_rubric_flags(request: HttpRequest, rubric: Rubric) -> HttpResponse:
    if action := FLAG_ACTIONS.get(request.POST.get("action", "")):
        rubric_library.set_rubric_flags(rubric, get_request_user(request), **action[0])
        messages.success(request, action[1])
    return redirect("rubric", rubric.pk)


@declare_action(rubric=get_editable_rubrics_for)
def delete_rubric(request: HttpRequest, rubric: Rubric) -> HttpResponse:
    rubric_library.delete_rubric(rubric)
    messages.success(request, f'"{rubric.title}" is deleted.')
    return redirect("rubrics")
