"""How a row identifies a rater: by account, or by label where there is no account."""

from typing import Any

from django.conf import settings
from django.db import models

# An account's primary key, or a label. JSON columns store raters in this form.
type RaterKey = int | str


class RaterReference(models.Model):
    rater = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    # The label of an imported column or of a deleted account. Empty if `rater` is set.
    rater_name = models.CharField("rater label", max_length=200, blank=True)

    class Meta:
        abstract = True

    @property
    def rater_key(self) -> RaterKey:
        return self.rater_id or self.rater_name


def get_rater_fields(rater_key: RaterKey, field: str = "rater") -> dict[str, Any]:
    """Return the keyword arguments that set or filter `field` to `rater_key`."""
    return {f"{field}_id" if isinstance(rater_key, int) else f"{field}_name": rater_key}
