"""The base class of append-only models."""

from typing import Any

from django.db import models


class ImmutableError(Exception):
    """An attempt to update a row of an append-only model."""


class ImmutableModel(models.Model):
    """An append-only model. A revision or a correction is a new row."""

    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise ImmutableError(
                f"{self._meta.object_name} {self.pk} is immutable. Create a new row."
            )
        super().save(*args, **kwargs)
