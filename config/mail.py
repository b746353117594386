"""Conversion of `EMAIL_URL` to an entry of Django's `MAILERS` setting."""

from typing import Any

import environ

SMTP_TIMEOUT_SECONDS = 20
# django-environ returns the `EMAIL_*` settings that `MAILERS` replaced.
SMTP_OPTION_NAMES = {
    "EMAIL_HOST": "host",
    "EMAIL_PORT": "port",
    "EMAIL_HOST_USER": "username",
    "EMAIL_HOST_PASSWORD": "password",
    "EMAIL_USE_TLS": "use_tls",
    "EMAIL_USE_SSL": "use_ssl",
}


def parse_mailer_url(url: str) -> dict[str, Any]:
    """Return the backend and options for `url`, such as `smtp+tls://user:password@host:587`."""
    parsed = environ.Env.email_url_config(url)
    backend = parsed["EMAIL_BACKEND"]
    options: dict[str, Any] = {}
    if backend == environ.Env.EMAIL_SCHEMES["smtp"]:
        options = {"host": "localhost", "timeout": SMTP_TIMEOUT_SECONDS} | {
            option: parsed[name] for name, option in SMTP_OPTION_NAMES.items() if parsed.get(name)
        }
    elif backend == environ.Env.EMAIL_SCHEMES["filemail"]:
        options = {"file_path": parsed["EMAIL_FILE_PATH"]}
    return {"BACKEND": backend, "OPTIONS": options}
