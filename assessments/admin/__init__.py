"""The Django admin, for the administrator of an installation."""

from django.apps import apps
from django.contrib import admin

# Importing a module registers its admin classes.
from assessments.admin import (  # noqa: F401
    alerts,
    corpora,
    courses,
    drafts,
    jobs,
    prompts,
    short_texts,
    submissions,
)
from assessments.admin.base import ReadOnlyAdmin

# Register all remaining models as read-only.
for app in ("assessments", "corpora"):
    for model in apps.get_app_config(app).get_models():
        # The admin does not support composite primary keys, which the key index has.
        if not admin.site.is_registered(model) and not model._meta.is_composite_pk:
            admin.site.register(model, ReadOnlyAdmin)
