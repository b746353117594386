"""Admin pages for short-text tasks and API tokens."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from assessments.accounts.models.tokens import AuthToken
from assessments.admin.base import ReadOnlyAdmin
from assessments.short_texts.models import ShortTextResponse, ShortTextTask, ShortTextVersion

admin.site.register((ShortTextTask, ShortTextVersion, ShortTextResponse), ReadOnlyAdmin)


@admin.register(AuthToken)
class TokenAdmin(ReadOnlyAdmin):
    """A list of API tokens, in which an administrator can delete any token to revoke it."""

    list_display = ("name", "user", "hint", "scopes", "used_on", "expires_at")
    search_fields = ("name", "user__username", "hint")

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_act_permission(request)
