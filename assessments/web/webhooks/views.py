"""Views that manage webhooks and show their deliveries."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from assessments.accounts.permissions import is_administrator
from assessments.integrations import permissions
from assessments.integrations.models.webhooks import EventType, WebhookDelivery, WebhookEndpoint
from assessments.integrations.selectors import annotate_next_attempt, has_imminent_attempt
from assessments.integrations.services import deliveries, endpoints, signing
from assessments.web.responses import capture_form_errors, get_form_kwargs, paginate_rows
from assessments.web.resubmission import claim_form_id
from assessments.web.rules import declare_action, declare_page, get_request_user
from assessments.web.webhooks.forms import WebhookForm

RESUBMISSION_MESSAGE = (
    "No new secret was made. A secret is shown only once: if you did not copy it, rotate it."
)
DEFAULT_EVENTS = [EventType.GRADE_RELEASED, EventType.GRADE_CORRECTED, EventType.GRADE_WITHDRAWN]
DELIVERY_PAGE_SIZE = 25


@declare_page(permissions.can_create_endpoints)
def list_webhooks(request: HttpRequest) -> HttpResponse:
    user = get_request_user(request)
    form = WebhookForm(
        user, is_new=True, initial={"events": DEFAULT_EVENTS}, **get_form_kwargs(request)
    )
    if form.is_valid():
        if not claim_form_id(request):
            messages.info(request, RESUBMISSION_MESSAGE)
            return redirect("webhooks")
        with capture_form_errors(form):
            return _render_secret(request, endpoints.create_endpoint(user, **form.cleaned_data))
    rows = permissions.get_visible_endpoints(user).select_related("owner", "course")
    context = {"form": form, "page": paginate_rows(request, rows)}
    return render(request, "webhooks/list.html", context)


@declare_page(endpoint=permissions.get_visible_endpoints)
def show_webhook(request: HttpRequest, endpoint: WebhookEndpoint) -> HttpResponse:
    context: dict[str, object] = {
        "endpoint": endpoint,
        "has_valid_secret": signing.has_valid_secret(endpoint),
    }
    if endpoint.owner_id == request.user.pk:
        rows = annotate_next_attempt(endpoint.deliveries.order_by("-pk"))
        context |= {
            "is_owner": True,
            "page": paginate_rows(request, rows, DELIVERY_PAGE_SIZE),
            "undelivered_count": deliveries.get_undelivered(endpoint).count(),
            "is_sending": has_imminent_attempt(endpoint),
        }
    return render(request, "webhooks/webhook.html", context)


@declare_page(endpoint=permissions.get_owned_endpoints)
def edit_webhook(request: HttpRequest, endpoint: WebhookEndpoint) -> HttpResponse:
    initial = {name: getattr(endpoint, name) for name in ("target_url", "events", "course")}
    form = WebhookForm(
        get_request_user(request), is_new=False, initial=initial, **get_form_kwargs(request)
    )
    if form.is_valid():
        with capture_form_errors(form):
            endpoints.change_endpoint(endpoint, **form.cleaned_data)
            messages.info(request, "The webhook is saved.")
            return redirect("webhook", endpoint.pk)
    return render(request, "webhooks/edit.html", {"endpoint": endpoint, "form": form})


@declare_action(endpoint=permissions.get_visible_endpoints)
def set_enabled(request: HttpRequest, endpoint: WebhookEndpoint) -> HttpResponse:
    endpoints.set_enabled(endpoint, request.POST.get("enabled") == "true")
    return redirect("webhook", endpoint.pk)


@declare_action(is_administrator, endpoint=permissions.get_visible_endpoints)
def set_private_address(request: HttpRequest, endpoint: WebhookEndpoint) -> HttpResponse:
    is_allowed, target_url = request.POST.get("allowed") == "true", request.POST.get("url", "")
    endpoints.set_private_address(endpoint, get_request_user(request), is_allowed, target_url)
    return redirect("webhook", endpoint.pk)


@declare_action(endpoint=permissions.get_owned_endpoints)
def rotate_secret(request: HttpRequest, endpoint: WebhookEndpoint) -> HttpResponse:
    if not claim_form_id(request):
        messages.info(request, RESUBMISSION_MESSAGE)
        return redirect("webhook", endpoint.pk)
    endpoints.rotate_secret(endpoint)
    return _render_secret(request, endpoint)


@declare_action(endpoint=permissions.get_owned_endpoints)
def send_test_event(request: HttpRequest, endpoint: WebhookEndpoint) -> HttpResponse:
    deliveries.send_test_event(endpoint)
    return redirect("webhook", endpoint.pk)


@declare_action(endpoint=permissions.get_owned_endpoints)
def redeliver_events(request: HttpRequest, endpoint: WebhookEndpoint) -> HttpResponse:
    messages.info(request, f"Deliveries queued: {deliveries.redeliver_undelivered(endpoint):,}.")
    return redirect("webhook", endpoint.pk)


@declare_action(delivery=permissions.get_owned_deliveries)
def redeliver_event(request: HttpRequest, delivery: WebhookDelivery) -> HttpResponse:
    deliveries.redeliver_message(delivery)
    return redirect("webhook", delivery.endpoint_id)


@declare_action(endpoint=permissions.get_visible_endpoints)
def delete_webhook(request: HttpRequest, endpoint: WebhookEndpoint) -> HttpResponse:
    endpoint.delete()
    messages.info(request, "The webhook is deleted.")
    return redirect("webhooks" if permissions.can_create_endpoints(request.user) else "home")


def _render_secret(request: HttpRequest, endpoint: WebhookEndpoint) -> HttpResponse:
    """Render the secret in the response to the POST, so that no URL shows it again."""
    context = {"endpoint": endpoint, "secret": signing.derive_secret(endpoint.secret_salt)}
    return render(request, "webhooks/secret.html", context)
