"""The job that emails a sign-in link."""

from django.conf import settings
from django.contrib.auth.models import User
from django.core.mail import send_mail
from django.template.loader import render_to_string

from assessments import jobs
from assessments.accounts.services.sign_in_codes import CODE_LIFETIME, RESET_LIFETIME, issue_codes


def send_sign_in_link(lease: jobs.Lease) -> None:
    """Issue a sign-in code for the job's user, and email the link that contains it."""
    user = lease.get_subject(User.objects.all())
    is_reset = user.has_usable_password()
    code = issue_codes([user], None, RESET_LIFETIME if is_reset else CODE_LIFETIME)[user]
    context = {"user": user, "code": code, "is_reset": is_reset, "site": settings.SITE_URL}
    body = render_to_string("accounts/code_mail.txt", context)
    send_mail("Choose your SecondReader password", body, None, [user.email])
    with lease.complete_jobs():
        pass
