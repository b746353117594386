"""Views that search for a student, and export or erase their data."""

from typing import Any

from django.contrib import messages
from django.contrib.auth.models import User
from django.db.models import Count, Min, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize

from assessments.accounts import permissions as account_permissions
from assessments.assignments.models.submissions import Submission
from assessments.privacy.permissions import get_erasable_students, get_unlinked_essays
from assessments.privacy.services import privacy
from assessments.privacy.services.erasure import completion
from assessments.web.responses import DEFAULT_PAGE_SIZE, get_search_terms
from assessments.web.rules import declare_page, get_request_user
from scoring.errors import InputError

# How long a request waits for readers to close before it reports the erasure as pending.
COMPLETION_TIMEOUT_SECONDS = 5


@declare_page(account_permissions.is_administrator)
def search_students(request: HttpRequest) -> HttpResponse:
    context: dict[str, Any] = {"pending_reasons": completion.list_pending_reasons()}
    if words := get_search_terms(request):
        accounts, essays = get_erasable_students(request.user), get_unlinked_essays(request.user)
        for word in words:
            names = (Q(**{f"{name}__icontains": word}) for name in ("first_name", "last_name"))
            accounts = accounts.filter(Q(*names, username__icontains=word, _connector=Q.OR))
            essays = essays.filter(Q(student_name__icontains=word) | Q(external_id__icontains=word))
        writers = essays.exclude(student_name="").values(
            "student_name", "prompt__course__name", "prompt__course"
        )
        writer_counts = writers.annotate(first=Min("pk"), count=Count("pk")).order_by(
            "student_name"
        )
        context |= {
            "accounts": accounts.order_by("last_name", "username")[:DEFAULT_PAGE_SIZE],
            "writers": writer_counts[:DEFAULT_PAGE_SIZE],
            "unnamed_essays": essays.filter(student_name="").select_related("prompt")[
                :DEFAULT_PAGE_SIZE
            ],
        }
    return render(request, "privacy/search.html", context)


@declare_page(account_permissions.is_administrator, account=get_erasable_students)
def show_student_by_account(request: HttpRequest, account: User) -> HttpResponse:
    return _handle_student_request(request, privacy.DataSubject.from_account(account))


@declare_page(account_permissions.is_administrator, essay=get_unlinked_essays)
def show_student_by_essay(request: HttpRequest, essay: Submission) -> HttpResponse:
    return _handle_student_request(request, privacy.DataSubject.from_essay(essay))


@declare_page(account_permissions.is_administrator)
def show_student_by_name(request: HttpRequest) -> HttpResponse:
    try:
        student = privacy.DataSubject.from_name(" ".join(get_search_terms(request)))
    except InputError as error:
        messages.error(request, str(error))
        return redirect("privacy")
    return _handle_student_request(request, student)


def _handle_student_request(request: HttpRequest, student: privacy.DataSubject) -> HttpResponse:
    if "export" in request.GET:
        headers = {"Content-Disposition": 'attachment; filename="student.json"'}
        return HttpResponse(privacy.export(student), "application/json", headers=headers)
    plan = privacy.create_plan(student)
    essays = list(student.essays.select_related("prompt__course").defer("text"))
    list_hash = plan.compute_revision()
    selected_keys = plan.default_keys
    if request.method == "POST":
        selected_keys = set(request.POST.getlist("mention"))
        if request.POST.get("list_hash") != list_hash:
            messages.error(request, "The list has changed, so nothing was erased. Check it again.")
        elif request.POST.get("name", "").casefold().split() != student.name.casefold().split():
            messages.error(request, "The name does not match, so nothing was erased.")
        else:
            return _erase_student(request, plan, selected_keys)
        # A mention that is new since the form was rendered gets its default.
        selected_keys |= plan.default_keys - set(request.POST.get("likely_keys", "").split())
    context = {
        "student": student,
        "essays": essays,
        "namesakes": plan.finder.namesakes,
        "likely_mentions": [mention for mention in plan.mentions if mention.is_likely],
        "uncertain_mentions": [mention for mention in plan.mentions if not mention.is_likely],
        "selected_keys": selected_keys,
        "list_hash": list_hash,
    }
    return render(request, "privacy/student.html", context)


def _erase_student(request: HttpRequest, plan: privacy.ErasurePlan, keys: set[str]) -> HttpResponse:
    erasure = privacy.apply_plan(plan, keys, get_request_user(request))
    outcome = completion.complete_erasures(COMPLETION_TIMEOUT_SECONDS)
    essays = f"{erasure.essays:,} essay{pluralize(erasure.essays)}"
    if outcome.pending_reasons:
        messages.warning(request, f"The records were removed, with {essays}, but traces remain.")
    else:
        messages.success(request, f"The student has been erased, with {essays}.")
    notes = outcome.retention_notes
    if kept_count := sum(mention.key not in keys for mention in plan.mentions):
        notes = [f"You kept {kept_count:,} mention{pluralize(kept_count)}.", *notes]
    messages.info(request, " ".join(notes))
    return redirect("privacy")
