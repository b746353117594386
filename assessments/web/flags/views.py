"""Views for a flag's evidence, its resolution, and an essay's source attribution."""

from collections import Counter
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from assessments.assignments.models.submissions import Submission
from assessments.assignments.permissions import access
from assessments.automated_scoring import permissions as automated_scoring_permissions
from assessments.automated_scoring.models.flags import Flag
from assessments.automated_scoring.models.matches import PlagiarismMatch
from assessments.automated_scoring.selectors import training_inputs
from assessments.automated_scoring.services import flags
from assessments.web.flags.queue import FlagFilters
from assessments.web.rules import declare_action, declare_page, get_request_user

# A widely copied text matches many essays, so only the largest matches are displayed.
MAX_DISPLAYED_MATCHES = 8


@declare_page(flag=automated_scoring_permissions.get_visible_flags)
def show_flag(request: HttpRequest, flag: Flag) -> HttpResponse:
    essay = flag.submission
    matches = essay.matches.filter(kind=flag.kind).select_related("other__prompt", "other__student")
    context = {
        "flag": flag,
        "essay": essay,
        "other_flags": essay.flags.exclude(pk=flag.pk),
        "matches": [
            _build_match_context(request, match) for match in matches[:MAX_DISPLAYED_MATCHES]
        ],
        "more_matches": max(0, matches.count() - MAX_DISPLAYED_MATCHES),
        "hidden_passages": training_inputs.deserialize_markup(essay.markup).hidden
        if flag.kind == "hidden_text"
        else (),
    }
    return render(request, "flags/flag.html", context)


def _build_match_context(request: HttpRequest, match: PlagiarismMatch) -> dict[str, Any]:
    other = automated_scoring_permissions.get_visible_matched_submission(request.user, match)
    return {
        "row": match,
        "other": other,
        "spans": [passage["span"] for passage in match.passages],
        "other_spans": [passage["other_span"] for passage in match.passages],
        "passages": [
            (
                match.submission.text[slice(*passage["span"])],
                other.text[slice(*passage["other_span"])] if other else passage.get("quote"),
                passage["kind"],
            )
            for passage in match.passages
        ],
    }


@declare_action(flag=automated_scoring_permissions.get_visible_flags)
def resolve_flag(request: HttpRequest, flag: Flag) -> HttpResponse:
    """Resolve `flag`, then redirect to the next open flag, or to the essay if `back` is set."""
    confirmed = request.POST.get("decision") == "confirm"
    flags.resolve_flag(flag, get_request_user(request), confirmed, request.POST.get("reason", ""))
    messages.success(request, f"{flag.get_state_display()}: {flag.title}, {flag.submission}.")
    if "back" in request.GET:
        return redirect("essay", flag.submission_id)
    open_flags = (
        FlagFilters.from_request(request).filter_flags(request).filter(state=Flag.State.OPEN)
    )
    next_flag = open_flags.filter(pk__gt=flag.pk).first() or open_flags.first()
    url = reverse("flag", args=[next_flag.pk]) if next_flag else reverse("flags")
    return redirect(f"{url}?{request.GET.urlencode()}".rstrip("?"))


def get_panel_context(request: HttpRequest, essay: Submission) -> dict[str, Any] | None:
    essay_flags, has_sources = (
        list(essay.flags.all()),
        training_inputs.get_prompt_documents(essay.prompt).exists(),
    )
    return (
        {"essay": essay, "flags": essay_flags, "has_sources": has_sources}
        if essay_flags or has_sources
        else None
    )


@declare_page(submission=access.get_managed_submissions_for)
def show_sources(request: HttpRequest, submission: Submission) -> HttpResponse:
    # Imported here, because no other page needs the numeric libraries.
    from assessments.automated_scoring.selectors import attribution

    sentences = attribution.attribute_sentences(submission)
    source_counts = Counter(sentence.origins[0].title for sentence in sentences if sentence.origins)
    context = {
        "essay": submission,
        "prompt": submission.prompt,
        "sentences": sentences,
        "counts": source_counts.most_common(),
        "unattributed_count": len(sentences) - source_counts.total(),
    }
    return render(request, "flags/sources.html", context)
