"""Access control of every page and API operation, for each role and for another course's admin.

A route is expected to allow only the course's teachers unless tests/support/routes.py lists it,
so a new route with a missing or too permissive access rule fails.
"""

import csv
import re

from django.test import Client
from lxml import html

from assessments.accounts.models.tokens import Scope
from assessments.accounts.services import tokens
from tests.support import populated_site
from tests.support.populated_site import COURSE_MARKER, TEXT_MARKER, WRITER_MARKER
from tests.support.routes import (
    ADMINISTRATOR_OPERATIONS,
    ALLOWED_ROLES,
    ROLES,
    TEACHER,
    build_page_url,
    format_route,
    get_api_operations,
    iterate_routes,
)


def test_every_route_has_access_rule():
    # Django's admin has its own access control. The other two routes expose no data.
    exempt = re.compile(r"/admin/|/api/v1/(schema/|\^)")
    unprotected = [
        route
        for route, pattern in iterate_routes()
        if not (hasattr(pattern.callback, "access_rule") or get_api_operations(pattern))
        and not exempt.match(route)
    ]
    assert unprotected == []
    assert ALLOWED_ROLES.keys() <= {pattern.name for _, pattern in iterate_routes()}


def test_every_route_enforces_access_for_every_role(db):
    site = populated_site.populate_site()
    clients = {role: Client() for role in (*ROLES, "superuser")}
    api_clients = {"anonymous": clients["anonymous"]}
    for role, user in site.users.items():
        clients[role].force_login(user, "django.contrib.auth.backends.ModelBackend")
        secret = tokens.create_token(user, "Walk", Scope.values)
        api_clients[role] = Client(headers={"Authorization": f"Bearer {secret}"})
    violations = []
    for route, pattern in iterate_routes():
        if hasattr(pattern.callback, "access_rule"):
            violations += find_page_violations(site, clients, route, pattern)
        for method, operation in get_api_operations(pattern).items():
            violations += find_operation_violations(site, api_clients, route, method, operation)
    for role in ROLES:
        assert "/login/?next=" in clients[role].get("/admin/auth/user/").url
    assert not violations, "\n".join(violations)


def find_page_violations(site, clients, route, pattern):
    url = build_page_url(site, route, pattern)
    allowed_roles = ALLOWED_ROLES.get(pattern.name, TEACHER) or {"superuser"}
    for role in ROLES | allowed_roles:
        # The access rule runs before the method check, so a 405 means that the role was allowed.
        response = clients[role].get(url)
        status, label = response.status_code, f"{pattern.name} ({url}) as {role}"
        to_login = status == 302 and response.url.startswith("/login/?next=")
        if (status in (403, 404) or to_login) == (role in allowed_roles):
            yield f"{label}: {status}"
        for violation in (*find_leaks(response, role, pattern.name), *find_injections(response)):
            yield f"{label}: {violation}"


def find_operation_violations(site, api_clients, route, method, operation):
    """Yield access violations. Writes use an empty body, and only roles that must be rejected."""
    url = format_route(
        route,
        {"id": site.get_first_visible_row(operation.get_queryset).pk}
        if operation.get_queryset
        else {},
    )
    needs_superuser = operation.handler.__name__ in ADMINISTRATOR_OPERATIONS
    for role in ROLES - (set() if method == "get" or needs_superuser else TEACHER):
        response = api_clients[role].generic(method, url, "{}", "application/json")
        status, label = response.status_code, f"{method} {url} as {role}"
        if role == "anonymous":
            is_violation = status != 401
        elif needs_superuser:
            is_violation = status != 403
        elif role == "teacher":
            is_violation = status in (401, 403, 404, 500)
        else:
            is_violation = operation.get_queryset is not None and status not in (403, 404)
        if is_violation:
            yield f"{label}: {status}"
        yield from (f"{label}: {violation}" for violation in find_leaks(response, role, ""))


def find_leaks(response, role, route_name):
    forbidden_markers = {
        "anonymous": (COURSE_MARKER, WRITER_MARKER, TEXT_MARKER),
        "outsider": (COURSE_MARKER, WRITER_MARKER, TEXT_MARKER),
        "classmate": (WRITER_MARKER, TEXT_MARKER),
        "rater": (WRITER_MARKER,) if route_name == "lease" else (WRITER_MARKER, TEXT_MARKER),
    }
    content = response.getvalue().decode(errors="replace")
    return [f"shows {word}" for word in forbidden_markers.get(role, ()) if word in content]


def find_injections(response):
    content_type, content = response.get("Content-Type", ""), response.getvalue()
    if content_type.startswith("text/csv"):
        rows = csv.reader(content.decode("utf-8-sig").splitlines(keepends=True))
        yield from ("a formula" for row in rows for cell in row if cell.startswith("="))
    if content_type.startswith("text/html") and content.strip():
        policy = response["Content-Security-Policy"]
        if "default-src 'self'" not in policy or "unsafe" in policy:
            yield f"a loose policy: {policy}"
        inline = "//*[@onerror or @style] | //style | //script[not(@src or @type)]"
        yield from (f"a live <{element.tag}>" for element in html.fromstring(content).xpath(inline))
