"""Routes and navigation links for calibration, review and release."""

from django.urls import path

from assessments.web.grading import calibration, releasing, review_history, reviewing
from assessments.web.navigation import NavigationLink

urlpatterns = [
    path("prompts/<int:prompt>/calibrate/", calibration.start_calibrating, name="calibrate"),
    path("essays/<int:essay>/calibrate/", calibration.calibrate_essay, name="essay-calibrate"),
    path(
        "essays/<int:essay>/calibrate/undo/", calibration.undo_calibration, name="undo-calibration"
    ),
    path("prompts/<int:prompt>/calibrate/trust/", calibration.show_trust, name="calibration-trust"),
    path("essays/<int:essay>/review/undo/", review_history.undo_last_review, name="undo-review"),
    path("prompts/<int:prompt>/review/", reviewing.start_reviewing, name="review"),
    path("essays/<int:essay>/progress/", reviewing.show_review_progress, name="review-progress"),
    path(
        "essays/<int:essay>/previous/",
        reviewing.open_adjacent_essay,
        {"is_next": False},
        name="previous-essay",
    ),
    path(
        "essays/<int:essay>/next/",
        reviewing.open_adjacent_essay,
        {"is_next": True},
        name="next-essay",
    ),
    path("prompts/<int:prompt>/grades/", releasing.show_grades, name="grades"),
    path(
        "prompts/<int:prompt>/grades/release/", releasing.release_ready_grades, name="release-ready"
    ),
    path(
        "prompts/<int:prompt>/grades/outdated/",
        releasing.resolve_outdated_grades,
        name="resolve-outdated",
    ),
    path("prompts/<int:prompt>/gradebook/", releasing.download_gradebook, name="gradebook"),
    path(
        "prompts/<int:prompt>/grades/reports/", releasing.show_grade_reports, name="grade-reports"
    ),
    path("essays/<int:essay>/release/", releasing.release_grade, name="release"),
    path("essays/<int:essay>/withdraw/", releasing.withdraw_grade, name="withdraw"),
    path("essays/<int:essay>/report/", releasing.show_grade_report, name="grade-report"),
    path("essays/<int:essay>/second-look/", releasing.request_regrade, name="second-look"),
]

LINKS = [
    NavigationLink("prompt", "Calibrate", "calibrate", order=20),
    NavigationLink(
        "prompt", "Review", "review", order=30, get_count=reviewing.count_open_regrade_requests
    ),
    NavigationLink("prompt", "Grades", "grades", order=40),
]
