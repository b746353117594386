"""View decorators that enforce an access rule and resolve the primary keys in the URL."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import wraps
from typing import Any, cast

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from assessments.accounts import permissions as account_permissions
from assessments.courses.models import Course
from scoring.errors import InputError

View = Callable[..., HttpResponseBase]
UserPredicate = Callable[[account_permissions.RequestUser], bool]
QuerySetGetter = Callable[[account_permissions.RequestUser], QuerySet[Any]]


@dataclass(frozen=True)
class AccessRule:
    """The access conditions of a view."""

    is_allowed: UserPredicate
    # For each primary key parameter of the URL, a function that returns the user's accessible rows.
    queryset_getters: Mapping[str, QuerySetGetter]


def declare_page(
    is_allowed: UserPredicate = account_permissions.is_signed_in, **queryset_getters: QuerySetGetter
) -> Callable[[View], View]:
    """Return a view decorator that checks `is_allowed` and replaces URL keys with model instances.

    Each keyword in `queryset_getters` names a URL parameter, such as `prompt` for `<int:prompt>`. A
    row outside its queryset gives 404, so that its existence is not disclosed. The view runs in the
    time zone of the row's course.
    """

    def decorate_view(view: View) -> View:
        # Disable caching, so that the Back button shows nothing after signing out.
        @never_cache
        @wraps(view)
        def check_access(request: HttpRequest, **parameters: Any) -> HttpResponseBase:
            if not is_allowed(request.user):
                raise PermissionDenied
            instances = {
                name: get_object_or_404(get_queryset(request.user), pk=parameters[name])
                for name, get_queryset in queryset_getters.items()
            }
            course = _find_course(instances.values())
            with timezone.override(course.zone) if course else nullcontext():
                return view(request, **parameters | instances)

        vars(check_access)["access_rule"] = AccessRule(is_allowed, queryset_getters)
        return (
            login_not_required(check_access)
            if is_allowed is account_permissions.allow_any
            else check_access
        )

    return decorate_view


def declare_action(
    is_allowed: UserPredicate = account_permissions.is_signed_in, **queryset_getters: QuerySetGetter
) -> Callable[[View], View]:
    """Return a `declare_page` decorator for a POST-only view.

    An `InputError` becomes a message on the referring page.
    """

    def decorate_view(view: View) -> View:
        @require_POST
        @wraps(view)
        def handle_post(request: HttpRequest, **parameters: Any) -> HttpResponseBase:
            try:
                return view(request, **parameters)
            except InputError as error:
                messages.error(request, str(error))
                return redirect_to_referrer(request)

        return declare_page(is_allowed, **queryset_getters)(handle_post)

    return decorate_view


def redirect_to_referrer(request: HttpRequest) -> HttpResponseRedirect:
    referrer = request.headers.get("Referer", "")
    is_same_host = url_has_allowed_host_and_scheme(referrer, {request.get_host()})
    return HttpResponseRedirect(referrer if is_same_host else "/")


def get_request_user(request: HttpRequest) -> User:
    """Return `request.user` typed as `User`, for a view that requires authentication."""
    return cast(User, request.user)


def is_htmx(request: HttpRequest) -> bool:
    return request.headers.get("HX-Request") == "true"


def _find_course(instances: Iterable[Model]) -> Course | None:
    for row in instances:
        for parent in ("submission", "prompt", "group", "course"):
            row = getattr(row, parent, None) or row
        if isinstance(row, Course):
            return row
    return None


class SignInRequiredMiddleware(LoginRequiredMiddleware):
    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> Any:
        # htmx would follow the redirect, and swap the sign-in page into the current page.
        if is_htmx(request):
            return HttpResponseClientRefresh()
        return super().handle_no_permission(request, view_func)
