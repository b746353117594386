"""Views for the scoring plan, the scoring window and subgroups."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.permissions import access
from assessments.evaluation.selectors.essay_lists import get_subgroup_sizes
from assessments.evaluation.services import subgroups
from assessments.ratings import permissions as rating_permissions
from assessments.ratings.models.plans import EssayLease, ScoringPlan
from assessments.ratings.selectors.progress import get_rating_progress
from assessments.ratings.selectors.stalled_essays import get_stalled_essays
from assessments.ratings.services import plans, rating_queue
from assessments.web.fields import read_upload
from assessments.web.plans.forms import PlanForm, SubgroupForm
from assessments.web.responses import capture_form_errors, get_form_kwargs, get_int_parameter
from assessments.web.rules import declare_action, declare_page, get_request_user
from corpora.limits import MAX_TABLE_BYTES


@declare_page(prompt=access.get_managed_prompts_for)
def edit_plan(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    initial = {"resolution": prompt.traits.values_list("resolution", flat=True).first()}
    form = PlanForm(
        instance=ScoringPlan.get_or_default(prompt), initial=initial, **get_form_kwargs(request)
    )
    if form.is_valid():
        settings = {name: form.cleaned_data[name] for name in plans.SETTINGS}
        # Per-trait resolution rules are kept unless this field is changed.
        rule = form.cleaned_data["resolution"] if "resolution" in form.changed_data else ""
        with capture_form_errors(form):
            plans.save_plan(prompt, get_request_user(request), settings, rule)
            messages.info(request, "The plan is saved. It also applies to the ratings so far.")
            return redirect("plan", prompt.pk)
    held = prompt.leases.filter(state=EssayLease.State.HELD, expires_at__gt=timezone.now())
    context = {
        "prompt": prompt,
        "form": form,
        "opened_at": ScoringPlan.get_or_default(prompt).window_opened_at,
        "progress": get_rating_progress(prompt),
        "stalled_count": len(get_stalled_essays(Prompt.objects.filter(pk=prompt.pk))),
        "held": held.select_related("rater").order_by("shown_at"),
    }
    return render(request, "plans/plan.html", context)


@declare_action(prompt=access.get_managed_prompts_for)
def set_window(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    plans.set_window(prompt, get_request_user(request), "open" in request.POST)
    return redirect("plan", prompt.pk)


@declare_action(prompt=access.get_managed_prompts_for)
def delete_plan(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    plans.delete_plan(prompt, get_request_user(request))
    messages.info(request, "The plan is removed. The ratings so far still count.")
    return redirect("plan", prompt.pk)


@declare_action(prompt=access.get_managed_prompts_for)
def expire_lease(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    rating_queue.expire_leases(
        prompt.leases.filter(pk=get_int_parameter(request.POST, "lease") or 0)
    )
    return redirect("plan", prompt.pk)


@declare_page(prompt=rating_permissions.get_administered_prompts)
def import_subgroups(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    form = SubgroupForm(**get_form_kwargs(request))
    if form.is_valid():
        with capture_form_errors(form, "table"):
            table = read_upload(form.cleaned_data["table"], MAX_TABLE_BYTES)
            matched, unmatched = subgroups.import_subgroups(
                prompt, get_request_user(request), *table
            )
            unmatched_note = f" Rows that match no essay: {unmatched:,}." if unmatched else ""
            messages.info(request, f"Rows imported: {matched:,}.{unmatched_note}")
            return redirect("subgroups", prompt.pk)
    context = {"prompt": prompt, "form": form, "categories": get_subgroup_sizes(prompt).items()}
    return render(request, "plans/subgroups.html", context)


@declare_action(prompt=rating_permissions.get_administered_prompts)
def clear_subgroups(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    subgroups.clear_subgroups(prompt, get_request_user(request))
    return redirect("subgroups", prompt.pk)
