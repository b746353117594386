"""Every route and API operation, its URL, and the roles that may open each page."""

import re

from django.urls import URLResolver, get_resolver

from assessments.api import urls
from tests.support.populated_site import WRITER_MARKER

OPERATIONS = [
    (method.upper(), re.sub("<.*>", "1", str(route.pattern)), operation)
    for route in urls.urlpatterns
    for method, operation in getattr(getattr(route.callback, "cls", 0), "operations", {}).items()
]

TEACHER = {"teacher"}
STAFF = {"teacher", "rater"}
MEMBERS = {"teacher", "rater", "writer", "classmate"}
SIGNED_IN = {*MEMBERS, "outsider"}
ROLES = {*SIGNED_IN, "anonymous"}

# A route without an object id lists the user's own objects, so a teacher of another course is
# allowed too.
ALLOWED_ROLES_BY_GROUP = [
    (ROLES, "health login logout forgotten welcome join"),
    (SIGNED_IN, "home session password"),
    ({"teacher", "outsider"}, "courses tokens api-reference comment-bank"),
    ({"teacher", "outsider"}, "rubrics rubric-new rubric-template"),
    ({"teacher", "outsider"}, "webhooks"),
    (set(), "webhook-private-address"),
    (MEMBERS, "course task passage"),
    ({"teacher", "outsider"}, "course-new flags today short-texts question-new label-set-new"),
    ({*STAFF, "outsider"}, "rating"),
    (STAFF, "briefing qualify practice next-lease workspace-anchors workspace-sources"),
    ({"rater"}, "lease release-lease raise-concern"),
    ({"writer", "classmate"}, "assignments own-progress write write-hand-in write-confirm"),
    ({"writer", "classmate", "teacher"}, "write-save write-ask write-upload write-panel"),
    ({"writer", "classmate", "teacher"}, "write-state write-choose"),
    ({"writer"}, "draft-restore"),
    ({"writer", "teacher"}, "essay grade-report draft"),
    ({"writer"}, "second-look"),
    (set(), "accounts account-active privacy privacy-student privacy-writer privacy-name"),
    (set(), "subgroups clear-subgroups support-message"),
]
ALLOWED_ROLES = {name: roles for roles, names in ALLOWED_ROLES_BY_GROUP for name in names.split()}
# The ids of the API operations that only a superuser may call.
ADMINISTRATOR_OPERATIONS = {
    *("invite_staff_member", "export_student", "preview_student_erasure"),
    *("erase_student", "get_erasure_status", "set_webhook_private_address"),
}
QUERY_STRINGS = {"privacy-name": f"?q={WRITER_MARKER}", "rater": "?name=rater"}


def iterate_routes(patterns=None, prefix="/"):
    """Yield (route, URL pattern) for every view, recursing into included URL configurations."""
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(pattern.pattern)
        if isinstance(pattern, URLResolver):
            yield from iterate_routes(pattern.url_patterns, route)
        else:
            yield route, pattern


def format_route(route, values):
    """Return `route` with each path converter replaced by its entry in `values`."""
    return re.sub(r"<\w+:(\w+)>", lambda match: str(values[match[1]]), route)


def get_api_operations(pattern):
    return getattr(getattr(pattern.callback, "cls", None), "operations", {})


def build_page_url(site, route, pattern):
    """Return the URL of the page at `route`, with the ids of objects in `site`."""
    rows = {
        name: site.get_first_visible_row(get_queryset).pk
        for name, get_queryset in pattern.callback.access_rule.queryset_getters.items()
    }
    return format_route(route, site.extra_url_parameters | rows) + QUERY_STRINGS.get(
        pattern.name, ""
    )
