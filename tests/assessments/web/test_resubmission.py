"""Reloading a page that displays a secret creates nothing."""

from django.contrib.auth.models import User
from django.urls import reverse

from assessments.accounts.models.sign_in_codes import SignInCode
from assessments.accounts.models.tokens import AuthToken
from tests.support.factories import make_user


def get_code_digests():
    return sorted(SignInCode.objects.values_list("digest", flat=True))


def test_reloading_creates_no_second_token_account_or_code(browser, course, student):
    page = browser.sign_in(make_user(superuser=True)).page
    for expected_count in (1, 2):
        page.goto("/tokens/")
        page.get_by_label("Name", exact=True).fill("Tutor")
        browser.click_button_or_link("Make the token")
        browser.wait_for_visible_text("Copy your token now")
        page.reload()
        browser.wait_for_visible_text("No second token was made")
        assert AuthToken.objects.count() == expected_count

    page.goto("/people/")
    page.get_by_label("First name").fill("Ana")
    page.get_by_label("Last name").fill("Diaz")
    student.set_unusable_password()
    student.save()
    for url, selector in [
        (None, "button:text-is('Invite')"),
        ("/people/", "button:text-is('New sign-in code')"),
        (f"/courses/{course.pk}/students/", "[action$='/codes/'] button"),
        (reverse("student", args=[student.enrolments.get().pk]), "[action$='/code/'] button"),
    ]:
        previous_digests = get_code_digests()
        if url:
            page.goto(url)
        page.locator(selector).first.click()
        browser.wait_for_visible_text("Print a slip")
        displayed_digests = get_code_digests()
        page.reload()
        browser.wait_for_visible_text("No new code was made")
        assert previous_digests != displayed_digests == get_code_digests()
    assert User.objects.filter(last_name="Diaz").count() == 1
