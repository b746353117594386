"""Detection of a reloaded POST, for views that display a secret and so cannot redirect."""

from uuid import uuid4

from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.safestring import SafeString

FIELD_NAME = "form_id"
SESSION_KEY = "submitted_form_ids"
MAX_FORM_IDS = 100


def render_form_id() -> SafeString:
    """Return a hidden input that identifies this rendering of a form."""
    return format_html('<input type="hidden" name="{}" value="{}">', FIELD_NAME, uuid4().hex)


def claim_form_id(request: HttpRequest) -> bool:
    """Record the posted `form_id`, and return False if this session has already submitted it."""
    if not (form_id := request.POST.get(FIELD_NAME, "")[:32]):
        return True
    submitted_ids = request.session.get(SESSION_KEY, [])
    if form_id in submitted_ids:
        return False
    request.session[SESSION_KEY] = [*submitted_ids, form_id][-MAX_FORM_IDS:]
    return True
