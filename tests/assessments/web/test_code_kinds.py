"""A code that is entered on the wrong page leads to the right one."""

import pytest
from django.urls import reverse

from assessments.accounts.services.sign_in_codes import issue_codes
from assessments.courses.services import courses


@pytest.fixture
def codes(course, student):
    group = courses.get_or_create_class(course, "7B")
    courses.create_join_code(group)
    return {"join": group.join_code, "welcome": issue_codes([student], None)[student]}


@pytest.mark.parametrize(("page", "other_page"), [("join", "welcome"), ("welcome", "join")])
def test_each_page_recognises_the_other_code(client, codes, page, other_page):
    code = codes[other_page].lower()
    response = client.get(reverse(page), {"code": code}, follow=True)
    assert response.redirect_chain == [(f"{reverse(other_page)}?code={code}", 302)]
    assert "so here is the page for it" in response.text
    assert "This code is wrong" in client.get(reverse(page), {"code": "AAAA-BBBB"}).text


@pytest.mark.parametrize("field", ["username", "password"])
def test_a_code_in_the_password_form_is_recognised(client, codes, field):
    data = {"username": "student", "password": "wrong", field: codes["welcome"]}
    assert client.post(reverse("login"), data).url.startswith(reverse("welcome"))
