"""The installation id in the database."""

from uuid import uuid4

from django.db import models


class Installation(models.Model):
    """The singleton row that binds this database to one storage directory."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1, editable=False)
    # The storage directory's marker file holds the same value.
    identifier = models.UUIDField(default=uuid4, editable=False)

    class Meta:
        constraints = (models.CheckConstraint(condition=models.Q(id=1), name="one_installation"),)

    def __str__(self) -> str:
        return str(self.identifier)
