"""Views for an assignment's essay list, task and score export."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.permissions import access
from assessments.automated_scoring.selectors import scoring_status, training_summary
from assessments.courses import permissions as course_permissions
from assessments.courses.models import Role
from assessments.grading.selectors import calibration, exports, review_queue
from assessments.grading.selectors.grade_records import filter_graded_essays
from assessments.web.essay_lists.listing import EssayListing
from assessments.web.essay_lists.table import build_table_context
from assessments.web.grading.reviewing import get_selected_class
from assessments.web.responses import build_table_response
from assessments.web.rules import declare_page
from corpora.models import Document
from scoring.psychometrics.gates import MIN_ESSAYS

COLUMNS = {
    "name": "Student",
    "class": "Class",
    "date": "Handed in",
    "machine": "Machine",
    "grade": "Grade",
    "state": "State",
}


@declare_page(prompt=access.get_managed_prompts_for)
def show_overview(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    queue = scoring_status.get_queue_state(prompt)
    listing = EssayListing(prompt, get_selected_class(request, prompt))
    context = {
        "prompt": prompt,
        "queue": queue,
        "summary": training_summary.get_training_summary(prompt),
        "workers_alive": jobs.has_live_scoring_worker(),
        "steps": _get_workflow_progress(prompt),
        **build_table_context(request, listing, COLUMNS),
    }
    return render(request, "prompts/overview.html", context)


def _get_workflow_progress(prompt: Prompt) -> dict[str, int]:
    """Return the essay count of each workflow step, and the number of the next step."""
    essays = prompt.submissions.filter(replacement=None)
    steps = {
        "essays": essays.count(),
        "graded": essays.filter(resolved_scores__blind_value__isnull=False).distinct().count(),
        "unreviewed": review_queue.get_review_queue(prompt).count(),
        "released": filter_graded_essays(prompt.submissions.all()).count(),
    }
    graded_count = max(
        steps["graded"], prompt.active_version.graded_count if prompt.active_version else 0
    )
    has_acceptance = essays.filter(acceptance__isnull=False).exists()
    is_calibrating = graded_count < MIN_ESSAYS and not has_acceptance
    if is_calibrating and calibration.get_ungraded_essays(prompt).exists():
        return steps | {"next": 2}
    return steps | {"next": 3 if steps["unreviewed"] else 4}


@declare_page(prompt=access.get_visible_prompts)
def show_task(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    """Render the task for a teacher or rater. Redirect a student to the editor, which shows it."""
    if course_permissions.get_course_role(request.user, prompt.course_id) == Role.STUDENT:
        return redirect("write", prompt.pk)
    sources = Document.objects.filter(corpus__source_of=prompt)
    return render(request, "prompts/task.html", {"prompt": prompt, "sources": sources})


@declare_page(prompt=access.get_managed_prompts_for)
def export_scores(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    return build_table_response(f"{prompt.title} scores", *exports.build_score_table([prompt]))
