"""Staff roles, and single-use codes for setting a password."""

from django.conf import settings
from django.db import models


class Staff(models.Model):
    """The role of a user whom an administrator invited. A teacher may create courses."""

    ROLES = (("teacher", "Teacher"), ("rater", "Rater"))

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="staff")
    role = models.CharField(max_length=20, choices=ROLES)

    class Meta:
        verbose_name_plural = "staff"

    def __str__(self) -> str:
        return f"{self.user}, {self.role}"


class SignInCode(models.Model):
    """A single-use code for setting the password of `user`, as an invitation or a reset."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="sign_in_codes")
    # The code has enough entropy for a fast hash, so codes for a whole roster are issued in one
    # request.
    digest = models.CharField(max_length=64, unique=True)
    # None if the user requested the code by email.
    issued_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+"
    )
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Sign-in code of {self.user}"


# The job kind that emails a code to a user. The job generates the code, so it is never stored.
MAIL_CODE = "mail_code"
