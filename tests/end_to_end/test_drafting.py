"""The student's and the teacher's pages in Chromium."""

from datetime import timedelta

from django.utils import timezone
from playwright.sync_api import expect

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.demo import loader
from assessments.drafts.models import Draft
from assessments.jobs import runner
from scoring.text.word_count import count_words
from tests.support import genre_samples as samples
from tests.support.editor_page import EditorPage
from tests.support.factories import make_prompt, make_user
from tests.support.feedback_samples import DANGERS, HIVE, HONEY, OFF_TOPIC_SENTENCE

FIRST_DRAFT = (
    f"Café 🐝👩‍👩‍👧 bees!\n\n{HIVE} {OFF_TOPIC_SENTENCE} {HONEY} They do this "
    f"becuase winter is long."
)
TOKENIZATION_EDGE_CASES = [
    "It’s well-known: 3.5 million, 10,000 or 12:30... a--b _x_ don't rock'n'roll 'tis",
    "l'eau d’été aujourd'hui qu'il e\u0301te\u0301 co\u00adop\u200beration \u200b @PERSON1 a@b.c",
    "蜜蜂はち 🐝 👩‍👩‍👧 ½ ™ № x² ٣٤ हिन्दी שָׁלוֹם 1a 2.b ʼ ﬁn \t\n",
]


def test_draft_workflow_from_feedback_to_submission(browser, workers, prompt, source, student):
    due = timezone.now() + timedelta(days=3)
    Prompt.objects.update(min_words=50, max_words=120, due_at=due, max_drafts=3)
    page = browser.sign_in(student).page
    browser.wait_for_visible_text("Not started")
    browser.assert_accessible("assignments")
    browser.click_button_or_link("Bees")
    browser.wait_for_visible_text("Foragers suck nectar")
    browser.assert_accessible("editor-empty")

    textarea = page.get_by_label("Your text", exact=True)
    textarea.fill(FIRST_DRAFT)
    page.evaluate("window.neverReloaded = true")
    browser.click_button_or_link("Get feedback")
    browser.wait_for_visible_text("Start with these")
    highlights = page.locator("#highlights mark:not(.strength)")
    expect(highlights).to_have_text([OFF_TOPIC_SENTENCE, "becuase"])
    page.get_by_role("button", name="becuase").click()
    assert (
        textarea.evaluate("box => box.value.slice(box.selectionStart, box.selectionEnd)")
        == "becuase"
    )
    page.locator(".comment").get_by_text("Reread", exact=False).last.click()
    browser.wait_for_visible_text("A tiny mite")
    browser.assert_accessible("editor-feedback")

    textarea.fill(f"{HIVE} {HONEY} They do this becuase winter is long.")
    expect(highlights).to_have_text(["becuase"])
    textarea.fill(f"{HIVE} {HONEY} They do this because winter is long. {DANGERS}")
    browser.click_button_or_link("Get feedback")
    browser.wait_for_visible_text("does not mean it has no mistakes")
    browser.wait_for_visible_text("▲ more")
    assert page.evaluate("window.neverReloaded")

    browser.click_button_or_link("Draft 2")
    expect(page.locator(".writing ins").last).to_contain_text("Many colonies die")
    browser.assert_accessible("draft")
    browser.click_button_or_link("Back to my work")
    browser.wait_for_visible_text("Not handed in")
    browser.click_button_or_link("Hand in")
    browser.wait_for_visible_text("Your receipt")
    browser.assert_accessible("receipt")
    assert Submission.objects.get().text.endswith(DANGERS)


def test_editor_shows_structure_traits_and_repeated_errors(browser, workers, course, student):
    traits = {
        "Evidence": {"description": "4-6: Explains each example\n1-3: Asserts"},
        "Spelling": {},
    }
    prompt = make_prompt(course, title="Uniforms", text=samples.UNIFORM_PROMPT, traits=traits)
    text = samples.LETTER.replace("because", "becuase").replace("shows that", "hurts becuase")
    text = text.replace(samples.COUNTERCLAIM, "")
    editor = EditorPage.open(browser.sign_in(student), prompt)
    page, highlights = editor.page, editor.page.locator("#highlights")
    editor.textarea.fill(text)
    browser.click_button_or_link("Get feedback")
    browser.wait_for_visible_text("What works")
    expect(highlights.locator("mark.spelling")).to_have_text(["becuase", "becuase"])
    for expected_offset in (text.index("becuase"), text.rindex("becuase")):
        page.locator(".comments.top").get_by_role("button", name="becuase").click()
        assert editor.textarea.evaluate("box => box.selectionStart") == expected_offset
    page.locator(".trait-step summary", has_text="Evidence").click()
    browser.wait_for_visible_text("Explains each example")
    browser.assert_accessible("editor-traits")

    page.get_by_text("The parts of your argument").click()
    expect(highlights.locator("mark.thesis")).to_have_text([samples.THESIS])
    expect(highlights.locator("mark.spelling")).to_have_count(0)
    browser.wait_for_visible_text("Not found: other side.")
    browser.assert_accessible("editor-structure")

    page.get_by_text("The parts of your argument").click()
    spelling_comment = page.locator(".top .comment.spelling")
    editor.textarea.fill(text.replace("becuase", "because", 1))
    expect(highlights.locator("mark.spelling")).to_have_count(1)
    expect(spelling_comment).not_to_contain_class("changed")
    editor.textarea.fill(text.replace("becuase", "because"))
    expect(spelling_comment).to_contain_class("changed")
    browser.click_button_or_link("Draft 1")
    page.get_by_text("This draft with its parts marked").click()
    browser.assert_accessible("draft-structure")


def test_editor_word_count_matches_server(browser, prompt, student):
    textarea = EditorPage.open(browser.sign_in(student), prompt).textarea
    for text in (*TOKENIZATION_EDGE_CASES, "A well-known cat—and/or dog\ufeffs - ran\x85off."):
        textarea.fill(text)
        assert browser.page.locator("#words").inner_text() == f"{count_words(text)} words", text


def test_class_and_feedback_setup_pages_work_on_demo_data(browser, transactional_db):
    course = loader.load_demo()
    Submission.objects.exclude(pk__in=Submission.objects.all()[:8]).delete()
    runner.run_due_jobs(["feedback"])
    page = browser.sign_in(make_user(course=course, role="teacher")).page
    browser.click_button_or_link("The dam at Alder Falls")
    browser.click_button_or_link("Class")
    browser.wait_for_visible_text("still to be read")
    runner.run_due_jobs(["digest"])
    browser.wait_for_visible_text("What the essays have")
    page.get_by_text("What the class recalled").click()
    browser.assert_accessible("class")

    browser.click_button_or_link("Noor Halvorsen")
    browser.click_button_or_link("Collect")
    browser.wait_for_visible_text("by a teacher")
    browser.click_button_or_link("Reopen")
    browser.wait_for_visible_text("New version not handed in")
    browser.assert_accessible("class-student")
    page.goto(f"/drafts/{Draft.objects.all()[1].pk}/")
    browser.assert_accessible("demo-draft")

    browser.click_button_or_link("Set-up")
    browser.click_button_or_link("Feedback")
    browser.click_button_or_link("Split or mark sentences")
    page.get_by_label("She rated the dam").check()
    page.get_by_label("Title of the notion").fill("The danger downstream")
    browser.assert_accessible("sentences")
    browser.click_button_or_link("Make them a notion")
    browser.wait_for_visible_text("The danger downstream")
    browser.assert_accessible("feedback-setup")
    browser.click_button_or_link("Try it as a student")
    browser.wait_for_visible_text("This is what students see")
