"""Views that list, settle and requeue the essays with no eligible rater."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.assignments.permissions import access
from assessments.ratings.selectors.stalled_essays import get_stalled_essays
from assessments.ratings.services import rating_queue, stalled_essays
from assessments.web.rating.briefing import build_rating_context
from assessments.web.rating.forms import RatingForm
from assessments.web.rating.queue import get_anonymous_reads
from assessments.web.responses import capture_form_errors, get_form_kwargs, paginate_rows
from assessments.web.rules import declare_action, declare_page, get_request_user
from assessments.web.workspace.payloads import build_refusal, has_payload


@declare_page(prompt=access.get_managed_prompts_for)
def list_essays(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    stalled = get_stalled_essays(Prompt.objects.filter(pk=prompt.pk))
    context = {"prompt": prompt, "tab": "plan", "page": paginate_rows(request, stalled)}
    return render(request, "plans/stalled.html", context)


@declare_page(essay=access.get_managed_submissions_for)
def settle_essay(request: HttpRequest, essay: Submission) -> HttpResponse:
    if not (traits := stalled_essays.get_unsettled_traits(essay)):
        if has_payload(request):
            return build_refusal(stalled_essays.ALREADY_SETTLED)
        prefix = "Your score was not saved. " if request.method == "POST" else ""
        messages.info(request, prefix + stalled_essays.ALREADY_SETTLED)
        return redirect("stalled-essays", essay.prompt_id)
    form = RatingForm(traits, **get_form_kwargs(request))
    screen = form.build_screen(request, essay, "settle")
    if has_payload(request):
        return screen.save_draft()
    if form.is_valid():
        with capture_form_errors(form):
            stalled_essays.settle_essay(essay, get_request_user(request), form.get_marks())
            screen.store.delete()
            messages.success(request, f"Essay {essay.pk} is settled.")
            return redirect("stalled-essays", essay.prompt_id)
    context = build_rating_context(screen, "Settle this essay")
    context["reads"] = get_anonymous_reads(essay, traits)
    return render(request, "plans/settle.html", context)


@declare_action(essay=access.get_managed_submissions_for)
def requeue_essay(request: HttpRequest, essay: Submission) -> HttpResponse:
    rating_queue.requeue_passed_essay(essay, get_request_user(request))
    messages.success(request, f"Essay {essay.pk} is back in the queue.")
    return redirect("stalled-essays", essay.prompt_id)
