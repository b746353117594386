"""A rater's assignment list, briefing, practice and qualification pages."""

from typing import Any

from django.contrib import messages
from django.contrib.auth.models import User
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.ratings import permissions as rating_permissions
from assessments.ratings.models.plans import Anchor, EssayLease, RaterStatus
from assessments.ratings.models.ratings import ResolvedScore
from assessments.ratings.selectors.admission import get_admission
from assessments.ratings.selectors.blind_view import get_masked_text
from assessments.ratings.selectors.progress import get_unsettled_scores
from assessments.ratings.services import anchors
from assessments.web.rating.forms import RatingForm, format_read
from assessments.web.responses import (
    capture_form_errors,
    get_form_kwargs,
    get_int_parameter,
    paginate_rows,
)
from assessments.web.rules import declare_page, get_request_user
from assessments.web.workspace.payloads import build_refusal, has_payload
from assessments.web.workspace.screen import GradingScreen, render_essay_text
from corpora.models import Document

Use = Anchor.Use

ATTEMPT_OVER = "This attempt is over. Reload the page."


@declare_page(rating_permissions.can_rate)
def list_assignments(request: HttpRequest) -> HttpResponse:
    planned = rating_permissions.get_rateable_prompts(request.user).filter(
        Q(plan__isnull=False) | Q(pk__in=Anchor.objects.values("prompt"))
    )
    ordered = planned.select_related("course", "plan").order_by("-pk")
    return render(request, "rating/assignments.html", {"page": paginate_rows(request, ordered)})


def format_agreed_scores(anchor: Anchor, traits: list[Trait]) -> list[tuple[str, str]]:
    scores = ((trait, anchor.get_agreed_score(trait)) for trait in traits)
    return [(trait.name, format_read(trait, score)) for trait, score in scores if score is not None]


def list_example_anchors(
    prompt: Prompt, user: User
) -> list[tuple[Anchor, list[tuple[str, str]], str]]:
    """Return each example with its scores and masked text. A suspended rater gets none."""
    if RaterStatus.get_or_default(prompt, user.pk).suspended:
        return []
    traits = list(prompt.traits.all())
    examples = prompt.anchors.filter(use=Use.EXAMPLE).select_related("submission__prompt")
    return [
        (anchor, format_agreed_scores(anchor, traits), get_masked_text(anchor.submission))
        for anchor in sorted(examples, key=lambda anchor: list(anchor.scores.values()))
    ]


@declare_page(prompt=rating_permissions.get_rateable_prompts)
def show_briefing(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    user, traits = get_request_user(request), list(prompt.traits.all())
    rater_admission = get_admission(prompt, user)
    practice = prompt.anchors.filter(use=Use.PRACTICE)
    remaining_anchors = practice.exclude(answers__rater=user)
    disputes = get_unsettled_scores().filter(
        trait__prompt=prompt, needs=ResolvedScore.Need.ADJUDICATION
    )
    context = {
        "prompt": prompt,
        "traits": traits,
        "admission": rater_admission,
        "sources": Document.objects.filter(corpus__source_of=prompt),
        "examples": list_example_anchors(prompt, user),
        "practice_count": practice.count(),
        "practice_left": remaining_anchors.count(),
        "practice": remaining_anchors.first() or practice.first(),
        "rated": prompt.leases.filter(rater=user, state=EssayLease.State.RATED).count(),
        "disputes": disputes.values("submission").distinct().count()
        if rater_admission.adjudicates
        else 0,
    }
    return render(request, "rating/briefing.html", context)


def build_rating_context(screen: GradingScreen, title: str) -> dict[str, Any]:
    """Return the context of a page on which an essay is rated."""
    essay = screen.store.essay
    text = render_essay_text(get_masked_text(essay))
    return screen.build_context() | {"prompt": essay.prompt, "text": text, "title": title}


@declare_page(anchor=rating_permissions.get_practice_anchors)
def rate_practice_essay(request: HttpRequest, anchor: Anchor) -> HttpResponse:
    user, traits = get_request_user(request), list(anchor.prompt.traits.all())
    form = RatingForm(traits, **get_form_kwargs(request))
    screen = form.build_screen(request, anchor.submission, "practice")
    if has_payload(request):
        return screen.save_draft()
    if form.is_valid():
        with capture_form_errors(form):
            anchors.answer_practice(anchor, user, form.get_marks())
            screen.store.delete()
            return redirect("practice", anchor.pk)
    essays = list(anchor.prompt.anchors.filter(use=Use.PRACTICE))
    position = essays.index(anchor) + 1
    answers = anchor.answers.filter(rater=user, use=Use.PRACTICE)
    results = [
        (
            answer.trait,
            format_read(answer.trait, answer.code or answer.value or 0),
            format_read(answer.trait, agreed),
        )
        for answer in answers.select_related("trait")
        if (agreed := anchor.get_agreed_score(answer.trait)) is not None
    ]
    context = build_rating_context(screen, f"Practice essay {position} of {len(essays)}")
    context |= {
        "form": None if results else form,
        "results": results,
        "note": anchor.note,
        "following": essays[position : position + 1],
    }
    return render(request, "rating/practice.html", context)


@declare_page(prompt=rating_permissions.get_rateable_prompts)
def rate_qualification_essay(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    user = get_request_user(request)
    rater_admission = get_admission(prompt, user)
    if not rater_admission.can_attempt_qualification:
        if has_payload(request):
            return build_refusal(ATTEMPT_OVER)
        return redirect("briefing", prompt.pk)
    remaining_anchors = anchors.get_remaining_qualification_anchors(
        prompt, rater_admission.rater_status
    )
    attempt = rater_admission.rater_status.attempts_used + 1
    form = RatingForm(list(prompt.traits.all()), **get_form_kwargs(request))

    def build_screen(anchor: Anchor) -> GradingScreen:
        return form.build_screen(request, anchor.submission, f"qualify:{attempt}:{anchor.pk}")

    if has_payload(request):
        if not remaining_anchors:
            return build_refusal(ATTEMPT_OVER)
        return build_screen(remaining_anchors[0]).save_draft()
    if not remaining_anchors:
        # The last essays of the set were removed during the attempt.
        anchors.finish_attempt(prompt, user)
    elif form.is_valid():
        # The form names the essay that it showed, which a second tab may have answered since.
        shown = [
            candidate
            for candidate in remaining_anchors
            if candidate.pk == get_int_parameter(request.POST, "essay")
        ]
        with capture_form_errors(form):
            for anchor in shown:
                posted_attempt = get_int_parameter(request.POST, "attempt") or 0
                anchors.answer_qualification(anchor, user, posted_attempt, form.get_marks())
                build_screen(anchor).store.delete()
    if remaining_anchors and (not form.is_bound or form.errors):
        total = prompt.anchors.filter(use=Use.QUALIFICATION).count()
        title = f"Qualification essay {total - len(remaining_anchors) + 1} of {total}"
        context = build_rating_context(build_screen(remaining_anchors[0]), title) | {
            "anchor": remaining_anchors[0],
            "attempt": attempt,
        }
        return render(request, "rating/qualify.html", context)
    rater_status = get_admission(prompt, user).rater_status
    if rater_status.attempts_used < attempt:
        return redirect("qualify", prompt.pk)
    result = "You have qualified" if rater_status.qualified else "You have not qualified"
    messages.info(
        request,
        f"{result}: {rater_status.exact:.0f}% exact, {rater_status.adjacent:.0f}% within one step.",
    )
    return redirect("briefing", prompt.pk)
