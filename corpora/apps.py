"""The Django configuration of the `corpora` application."""

from django.apps import AppConfig


class CorporaConfig(AppConfig):
    name = "corpora"
    verbose_name = "Corpora"
    default_auto_field = "django.db.models.BigAutoField"
