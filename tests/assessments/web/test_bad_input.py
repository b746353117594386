"""Malformed form and query values never cause a server error."""

from urllib.parse import urljoin

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.test import Client
from lxml import html

from assessments.assignments.models.submissions import Submission
from assessments.imports.models import Upload
from corpora import limits
from scoring.task import MAX_TEXT_CHARACTERS
from tests.support import populated_site
from tests.support.forms import extract_page_text
from tests.support.routes import build_page_url, iterate_routes

MALFORMED_VALUES = ("a\0b", "nan", "-1", "9" * 30, "²", "İß" * 200)
QUERY_NAMES = ("q", "page", "class", "trait", "name", "code", "prompt", "kind", "start", "for")


def create_non_raising_client(user):
    client = Client(raise_request_exception=False)
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client


def iterate_form_submissions(page, url):
    """Yield (action URL, data) for each POST form, with one malformed value in every text field."""
    for form in html.fromstring(page.content).xpath("//main//form[@method='post']"):
        text_fields = form.xpath(
            ".//textarea/@name | .//input[not(@type='checkbox' or @type='file')]/@name"
        )
        text_fields = [name for name in text_fields if "csrf" not in name and "_FORMS" not in name]
        for value in MALFORMED_VALUES if text_fields else ():
            yield (
                urljoin(url, form.action),
                dict(form.form_values()) | dict.fromkeys(text_fields, value),
            )


def test_malformed_values_cause_no_server_error(db):
    site = populated_site.populate_site()
    teacher, writer = (
        create_non_raising_client(site.users[role]) for role in ("superuser", "writer")
    )
    crashes, request_count = set(), 0
    for route, pattern in iterate_routes():
        if not hasattr(pattern.callback, "access_rule"):
            continue
        url = build_page_url(site, route, pattern)
        for client in (teacher, writer):
            if (page := client.get(url)).status_code == 200 and b"<main" in page.content:
                break
        else:
            continue
        attempts = [
            (client.post, *submission) for submission in iterate_form_submissions(page, url)
        ]
        attempts += [
            (client.get, url, dict.fromkeys(QUERY_NAMES, o)) for o in MALFORMED_VALUES[::4]
        ]
        for send, target, values in attempts:
            with transaction.atomic():
                if (response := send(target, values)).status_code == 500:
                    crashes.add(f"{send.__name__} {target}: {response.exc_info[1]!r:.150}")
                transaction.set_rollback(True)
            request_count += 1
    assert request_count > 200
    assert not crashes, "\n".join(sorted(crashes))


def test_oversized_essay_is_rejected_and_input_preserved(prompt, teacher):
    text = "a" * (MAX_TEXT_CHARACTERS + 1)
    response = create_non_raising_client(teacher).post(
        f"/prompts/{prompt.pk}/submit/", {"text": text}
    )
    assert f"at most {MAX_TEXT_CHARACTERS} characters" in extract_page_text(response)
    assert text in response.text
    assert not Submission.objects.exists()


@pytest.mark.parametrize(("count", "message"), [(2, "larger than the limit"), (501, "in a zip")])
def test_upload_over_limit_is_rejected_before_parsing(prompt, teacher, monkeypatch, count, message):
    monkeypatch.setattr(limits, "MAX_ZIP_BYTES", 15)
    files = [SimpleUploadedFile(f"{number}.txt", b"Ten bytes.") for number in range(count)]
    response = create_non_raising_client(teacher).post(
        f"/prompts/{prompt.pk}/upload/", {"chosen": files}
    )
    assert message in extract_page_text(response)
    assert not Upload.objects.exists()
