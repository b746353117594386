"""Base classes of the admin pages."""

from typing import Any

from django.contrib import admin, messages
from django.db import models
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from scoring.errors import InputError

DEFAULT_COLUMN_COUNT = 7

admin.site.site_header = admin.site.site_title = "SecondReader"
admin.site.index_title = "Administration"


class ServiceAdmin(admin.ModelAdmin):
    """An admin that saves through a service, and rolls back and reports an `InputError`."""

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            return super().changeform_view(request, *args, **kwargs)
        except InputError as error:
            self.message_user(request, f"Nothing was saved. {error}", messages.ERROR)
            return HttpResponseRedirect(request.get_full_path())


class AppendOnlyAdmin(ServiceAdmin):
    """An admin for rows that can be added and viewed, and are deleted only by cascade."""

    # Counting a whole large table is the slowest part of a filtered list.
    show_full_result_count = False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        # Django also calls this for each row that deleting a course or a prompt cascades to.
        url_name = request.resolver_match.url_name if request.resolver_match else None
        is_model_page = (url_name or "").startswith(
            f"{self.opts.app_label}_{self.opts.model_name}_"
        )
        return not is_model_page and super().has_delete_permission(request, obj)


class ReadOnlyAdmin(AppendOnlyAdmin):
    """An admin for rows that only services write."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_act_permission(self, request: HttpRequest) -> bool:
        """Return True if the user has the change permission, which service actions require."""
        return super(AppendOnlyAdmin, self).has_change_permission(request)

    def get_list_display(self, request: HttpRequest) -> Any:
        """Return `list_display` if it is set, or else the first fields that have short values."""
        if self.list_display != ("__str__",):
            return self.list_display
        large_field_types = (
            models.TextField,
            models.JSONField,
            models.BinaryField,
            models.FileField,
        )
        field_names = [
            field.name for field in self.opts.fields if not isinstance(field, large_field_types)
        ]
        return field_names[:DEFAULT_COLUMN_COUNT]

    def get_list_select_related(self, request: HttpRequest) -> Any:
        # By default, Django joins only non-nullable relations.
        columns = self.get_list_display(request)
        return [
            field.name for field in self.opts.fields if field.is_relation and field.name in columns
        ]


class ReadOnlyInline(admin.TabularInline):
    extra = max_num = 0
    can_delete = False
    show_change_link = True

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
