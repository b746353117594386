"""Records of the files in storage."""

from django.db import models


class StoredModel(models.Model):
    """The columns that `assessments.core.model_store` keeps for each version of a model."""

    class RebuildState(models.TextChoices):
        NONE = "", "Not needed"
        REQUESTED = "requested"
        # The model is unusable, and cannot be rebuilt under its version number.
        IMPOSSIBLE = "impossible"

    # Empty once the version is retired.
    file = models.FileField(upload_to="models", max_length=255, blank=True)
    # Empty if the model type uses no encoder, or if release 0.1.0 stored the model.
    encoder_language = models.CharField(
        max_length=10, blank=True, default="", db_default="", editable=False
    )
    # Empty if no encoder was configured for `encoder_language`.
    encoder_digest = models.CharField(
        max_length=64, blank=True, default="", db_default="", editable=False
    )
    rebuild_state = models.CharField(
        max_length=10, choices=RebuildState, blank=True, default="", db_default="", editable=False
    )

    class Meta:
        abstract = True


class PendingDeletion(models.Model):
    """A file whose owning row is gone, and which has not yet been removed from storage."""

    file_name = models.CharField(max_length=255, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.file_name
