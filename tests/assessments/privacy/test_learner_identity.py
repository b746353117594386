"""Tests that short texts stay linked to their account when a username changes or is reused."""

import pytest

from assessments.privacy.services import privacy
from assessments.privacy.services.erasure import learner_erasure
from assessments.short_texts.models import ShortTextResponse, ShortTextTask
from assessments.short_texts.services import tasks
from tests.support.factories import make_user


@pytest.fixture
def text_factory(course):
    task = ShortTextTask.objects.create(kind="text", name="Chat", course=course)
    return lambda text, learner: tasks.store_texts(
        task, [ShortTextResponse(text=text, learner=learner)]
    )


def list_texts():
    return list(ShortTextResponse.objects.values_list("text", flat=True))


def test_texts_are_exported_and_erased_after_username_change(course, text_factory):
    text_factory("Before the account", "u17")
    account = make_user("u17", course=course)
    text_factory("Before the rename", "u17")
    account.username = "u18"
    account.save()
    text_factory("After the rename", "u18")
    make_user("u17", course=course)
    text_factory("By the successor", "u17")
    student = privacy.DataSubject.from_username("u18")
    exported = privacy.export(student)
    assert [text in exported for text in list_texts()] == [True, True, True, False]
    exported = privacy.export(privacy.DataSubject.from_username("u17"))
    assert [text in exported for text in list_texts()] == [False, False, False, True]
    privacy.erase_student(student)
    assert list_texts() == ["By the successor"]


@pytest.mark.parametrize("learner_id", ["u17", "u18"])
def test_erase_learner_accepts_client_id_or_new_username(course, text_factory, learner_id):
    account = make_user("u17", course=course)
    text_factory("Hello", "u17")
    account.username = "u18"
    account.save()
    assert learner_erasure.erase_learner(learner_id, ShortTextTask.objects.all()) == (1, 0)


def test_reused_username_inherits_no_text(course, text_factory):
    account = make_user("u17", course=course)
    text_factory("By the predecessor", "u17")
    account.delete()
    make_user("u17", course=course)
    student = privacy.DataSubject.from_username("u17")
    assert "By the predecessor" not in privacy.export(student)
    privacy.erase_student(student)
    assert list_texts() == ["By the predecessor"]
