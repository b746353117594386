"""The flag queue, wellbeing and privacy pages."""

import pytest
from django.contrib.auth.models import User
from django.urls import reverse

from assessments.assignments.services import prompts
from assessments.automated_scoring.models.flags import Flag
from tests.support import factories
from tests.support.plagiarism_texts import (
    ALMONDS,
    COPY_OF_ORCHARD,
    ORCHARD,
    ROOFTOPS,
    SELF_HARM_TEXT,
    submit_as_student,
)


def make_named_student(prompt, first_name, last_name):
    student = factories.make_user(course=prompt.course)
    student.first_name, student.last_name = first_name, last_name
    student.save()
    return student


@pytest.fixture
def copied_essay(prompt):
    prompts.add_source(prompt, "Bees in town", ROOFTOPS)
    prompts.add_source(prompt, "The almond trade", ALMONDS)
    submit_as_student(prompt, ORCHARD, make_named_student(prompt, "Ada", "Quill"))
    text = f"{COPY_OF_ORCHARD} Almond growers pay to rent a box of insects. <b>Bold</b> claim."
    essay = submit_as_student(prompt, text, make_named_student(prompt, "Ben", "Reed"))
    factories.train_and_score()
    return essay


@pytest.mark.browser
def test_teacher_resolves_flags_and_acknowledges_alert(browser, copied_essay, prompt, teacher):
    submit_as_student(prompt, SELF_HARM_TEXT, make_named_student(prompt, "Cal", "Stone"))
    browser.sign_in(teacher)
    browser.page.get_by_role("link", name="Flags").first.click()
    browser.wait_for_visible_text(
        "Neither the facts in an essay nor whether an AI wrote it are checked"
    )
    browser.assert_accessible("flags")
    browser.page.get_by_label("By kind").get_by_text("Wording shared").click()
    browser.page.get_by_role("table").get_by_role("link").first.click()
    browser.wait_for_visible_text("This essay was handed in first")
    browser.page.get_by_text("Both essays in full").click()
    browser.wait_for_visible_text("<b>Bold</b> claim")
    browser.assert_accessible("flag")
    for decision, reason in (("Dismiss", "She wrote it in class."), ("Confirm", "He agreed.")):
        browser.page.get_by_label("Reason").fill(reason)
        browser.click_button_or_link(f"{decision} the flag")
        browser.wait_for_visible_text(f"{decision}ed: Wording shared")
    browser.wait_for_visible_text("No open flags")
    assert copied_essay.flags.get(kind="copied").resolution == "He agreed."

    browser.page.goto(reverse("essay-sources", args=[copied_essay.pk]))
    browser.wait_for_visible_text("The almond trade, similarity")
    browser.assert_accessible("sources")

    browser.click_button_or_link("1 wellbeing alert")
    browser.assert_accessible("alerts")
    browser.click_button_or_link("Cal Stone")
    assert "kill myself" in browser.page.locator("mark").inner_text()
    browser.assert_accessible("alert")
    browser.click_button_or_link("I have read this")
    browser.wait_for_visible_text("Read by teacher")
    assert not browser.page.get_by_role("alert").count()
    browser.page.goto(reverse("course-wellbeing", args=[prompt.course_id]))
    browser.assert_accessible("wellbeing-contact")


@pytest.mark.browser
@pytest.mark.usefixtures("isolated_erasure_log")
def test_administrator_exports_and_erases_a_student(browser, copied_essay):
    browser.sign_in(factories.make_user(superuser=True))
    browser.page.goto(reverse("privacy") + "?q=reed+ben")
    browser.assert_accessible("privacy")
    browser.click_button_or_link("Ben Reed")
    browser.assert_accessible("privacy-student")
    with browser.page.expect_download() as download:
        browser.click_button_or_link("Download their records as JSON")
    assert "So save them" in download.value.path().read_text()
    for confirmation, expected_message in (
        ("Ben", "does not match"),
        ("ben reed", "erased, with 1 essay"),
    ):
        browser.page.get_by_label("To confirm").fill(confirmation)
        browser.click_button_or_link("Erase this student")
        browser.wait_for_visible_text(expected_message)
    assert not User.objects.filter(last_name="Reed").exists()


def test_match_in_another_teachers_course_shows_no_text_or_name(client, prompt):
    submit_as_student(
        prompt, f"{ORCHARD} A private ending.", make_named_student(prompt, "Ada", "Quill")
    )
    later = factories.make_prompt(copied_from=prompt)
    essay = submit_as_student(later, COPY_OF_ORCHARD)
    factories.train_and_score()
    client.force_login(factories.make_user(course=later.course, role="teacher"))
    content = client.get(reverse("flag", args=[essay.flags.get(kind="copied").pk])).text
    assert "an essay from another course" in content
    assert not [word for word in ("Quill", "private ending", "eleven") if word in content]


def test_student_cannot_access_flags_or_classmate_data(client, copied_essay):
    client.force_login(copied_essay.student)
    assert client.get(reverse("flags")).status_code == 403
    assert client.get(reverse("flag", args=[copied_essay.flags.first().pk])).status_code == 404
    content = client.get(reverse("essay", args=[copied_essay.pk]), follow=True).text
    assert "Quill" not in content
    assert "eleven" not in content


def test_queue_counts_and_filters_in_a_fixed_number_of_queries(
    client, prompt, teacher, django_assert_max_num_queries
):
    other = factories.make_prompt(prompt.course, title="Wasps")
    for flagged_prompt, kind, count in (
        (prompt, "padded", 30),
        (other, "padded", 2),
        (other, "unusual", 1),
    ):
        for _ in range(count):
            Flag.objects.create(
                submission=factories.make_submission(flagged_prompt), kind=kind, reason="Odd."
            )
    Flag.objects.create(submission=factories.make_submission(), kind="padded", reason="Elsewhere.")
    client.force_login(teacher)
    with django_assert_max_num_queries(25):
        assert (
            len(client.get(reverse("flags"), {"state": "\0", "prompt": "x"}).context["page"]) == 33
        )
    context = client.get(reverse("flags"), {"kind": "padded", "prompt": other.pk}).context
    assert len(context["page"]) == 2
    assert [(kind, count) for kind, _, count in context["kinds"]] == [("padded", 2), ("unusual", 1)]
    assert [row[-1] for row in context["prompts"]] == [30, 2]
    assert len(client.get(reverse("prompt-flags", args=[other.pk])).context["page"]) == 3
