"""Routes and navigation links for raters."""

from django.urls import path

from assessments.web.navigation import NavigationLink
from assessments.web.rating import briefing, queue

urlpatterns = [
    path("rate/", briefing.list_assignments, name="rating"),
    path("rate/<int:prompt>/", briefing.show_briefing, name="briefing"),
    path("rate/<int:prompt>/qualify/", briefing.rate_qualification_essay, name="qualify"),
    path("rate/practice/<int:anchor>/", briefing.rate_practice_essay, name="practice"),
    path("rate/<int:prompt>/next/", queue.start_rating, name="next-lease"),
    path("rate/essay/<int:lease>/", queue.rate_leased_essay, name="lease"),
    path("rate/essay/<int:lease>/release/", queue.release_lease, name="release-lease"),
    path("rate/essay/<int:lease>/concern/", queue.raise_concern, name="raise-concern"),
]

LINKS = [NavigationLink("site", "Rate", "rating", order=30, is_landing_page=True)]
