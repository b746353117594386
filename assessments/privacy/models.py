"""The model that records erasures."""

from django.conf import settings
from django.db import models

from assessments.core.models.immutable import ImmutableModel


class Erasure(ImmutableModel):
    """An anonymous record of an erasure. A new row makes every process clear its caches."""

    erased_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    essays = models.PositiveIntegerField()
    retired_versions = models.PositiveIntegerField()
    # The entry in the erasure log. Both are null for a deleted essay, which a restore recovers.
    log_id = models.UUIDField(null=True, unique=True, editable=False)
    log_entry = models.JSONField(null=True, editable=False)
    # The only mutable fields. `pending_steps` lists the remaining `ErasureStep` values.
    pending_steps = models.JSONField(default=list, editable=False)
    is_pending = models.BooleanField(default=False, editable=False)
    # On PostgreSQL, the erasing transaction. Older snapshots keep its deleted rows on disk.
    transaction_id = models.BigIntegerField(null=True, editable=False)

    def __str__(self) -> str:
        return f"Erasure {self.pk}"
