"""Questions and label sets, through the API."""

from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.utils import timezone

from assessments.accounts.models.tokens import IdempotencyRecord
from assessments.jobs import runner
from assessments.privacy.services import privacy
from assessments.short_texts.jobs import task_training
from assessments.short_texts.models import ShortTextResponse, ShortTextVersion, TextBatch
from assessments.short_texts.services import learners, prediction, tasks
from tests.support.fixtures.api import HEART_REFERENCE_ANSWER, LABELLED_EXAMPLES, ApiTestClient
from tests.support.message_samples import UNSEEN_TEXTS

SWAPPED = "The right ventricle pumps blood to the body, and the left pumps it to the lungs."
TURNS = [
    {"speaker": "Ada", "text": UNSEEN_TEXTS["help"]},
    {"speaker": "Ben", "text": UNSEEN_TEXTS["agree"]},
    {"speaker": "Ada", "text": UNSEEN_TEXTS["help"]},
]


def test_question_scores_synchronously_and_stores_nothing(api, question):
    text = "  the left ventrical pumps blood to the body"
    result = api.post(f"{question}score/", {"text": text})
    assert (result["score"], result["model_version"], result["stored_id"]) == (1, 1, None)
    covered, missed = result["ideas"]
    assert text[slice(*covered["spans"][0])] == "left ventrical pumps blood to the body"
    assert not missed["found"]
    answers = [{"id": "a", "text": SWAPPED}, {"id": "b", "text": "idk"}]
    swapped, declined = api.post(f"{question}score-batch/", {"answers": answers})["results"]
    assert (swapped["id"], swapped["flags"][0]["kind"]) == ("a", "reversed")
    assert (declined["score"], declined["unscorable"]) == (None, "no_answer")
    assert not ShortTextResponse.objects.exists()


def test_group_grades_train_the_question(api):
    texts = ["Foxes eat rabbits.", "foxes eat rabbits", "The fox eats the rabbit", "It rains."]
    body = {"labels": ["right", "wrong"], "answers": [{"text": text} for text in texts]}
    created = api.post("questions/", body, 201)
    url = created["url"]
    assert created["status"] == "waiting"
    assert api.post(f"{url}score/", {"text": "x"}, 409)["code"] == "not_trained"
    api.get(f"{url}groups/", 202)
    runner.run_due_jobs()
    groups = api.get(f"{url}groups/")["groups"]
    assert [sorted(row["text"] for row in group) for group in groups] == [
        sorted(texts[:3]),
        texts[3:],
    ]
    for group, label in zip(groups, ("RIGHT", "wrong"), strict=True):
        api.post(f"{url}grades/", {"ids": [row["id"] for row in group], "label": label})
    runner.run_due_jobs()
    assert api.post(f"{url}score/", {"text": "A fox will eat rabbits"})["label"] == "right"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({}, "Give reference answers"),
        ({"references": [" "]}, "reference answer is empty"),
        (
            {"references": [HEART_REFERENCE_ANSWER], "scale": {"maximum": 0}},
            "maximum must be above",
        ),
        (
            {"references": [HEART_REFERENCE_ANSWER], "scale": {"maximum": 1}, "labels": ["a", "b"]},
            "not both",
        ),
        (
            {"answers": [{"text": "a", "score": 0}, {"text": "b", "score": 7}]},
            "Text 2 needs a score",
        ),
        ({"refrences": [HEART_REFERENCE_ANSWER]}, "/refrences: Use only"),
    ],
)
def test_invalid_question_is_rejected_and_not_saved(api, body, cause):
    assert cause in api.post("questions/", body, 400)["detail"]
    assert api.get("questions/")["results"] == []


def test_nearest_examples_text_needs_its_own_scope(api, teacher, labels):
    message = {"text": UNSEEN_TEXTS["help"]}
    result = api.post(f"{labels}classify/", message)
    assert (result["label"], result["none_of_these"]) == ("help", False)
    assert {"text": result["nearest"][0]["text"], "label": "help"} in LABELLED_EXAMPLES
    limited = ApiTestClient(teacher, ["classify", "train"])
    assert {
        example["text"] for example in limited.post(f"{labels}classify/", message)["nearest"]
    } == {None}
    assert {row["text"] for row in limited.get(f"{labels}examples/")["results"]} == {None}


def test_unrelated_message_is_none_of_these(api, labels):
    result = api.post(f"{labels}classify/", {"text": "Volcanoes erupt molten basalt."})
    assert (result["label"], result["none_of_these"]) == (None, True)


def test_label_set_classifies_event_traces(api):
    orders = {"careful": ["read hint", "answer"], "hasty": ["answer", "read hint"]}
    examples = [{"events": events, "label": label} for label, events in orders.items()] * 2
    created = api.post("label-sets/", {"examples": examples}, 201)
    assert created["kind"] == "events"
    trace = {"events": ["open", "answer", "read hint"]}
    assert api.post(f"{created['url']}classify/", trace)["label"] == "hasty"


def test_a_conversation_sent_again_counts_its_turns_once(api, labels):
    url, counts = f"{labels}conversations/", {"Ada": {"help": 2}, "Ben": {"agree": 1}}
    assert api.post(url, {"turns": TURNS})["speakers"] == counts
    assert not ShortTextResponse.objects.filter(label="").exists()
    stored = {"conversation": "c1", "store": True}
    for turns in (TURNS[:2], TURNS, TURNS):
        body = api.post(url, {**stored, "turns": turns})
    assert (body["speakers"], body["totals"]) == (counts, {"help": 2, "agree": 1})
    assert api.post(url, {**stored, "turns": TURNS[1:]}, 409)["code"] == "turn_conflict"
    for _ in range(2):
        body = api.post(url, {**stored, "turns": [{**TURNS[1], "id": "t4"}] * 2})
    assert body["speakers"]["Ben"] == {"agree": 2}
    assert api.get(f"{labels}counts/")["conversations"] == {"c1": {"help": 2, "agree": 2}}


def test_a_correction_retrains_and_a_pinned_version_stays(api, labels):
    message = {"text": "My laptop battery has died"}
    assert "learner id" in api.post(f"{labels}classify/", {**message, "store": True}, 400)["detail"]
    first = api.post(f"{labels}classify/", {**message, "store": True, "learner": "u1"})
    assert api.get(f"{labels}report/")["least_certain"][0]["id"] == first["stored_id"]
    api.request_and_assert_status("PATCH", f"texts/{first['stored_id']}/", {"label": "technical"})
    assert api.get(labels)["status"] == "training"
    runner.run_due_jobs()
    second = api.post(f"{labels}classify/", message)
    assert (second["label"], second["model_version"]) == ("technical", 2)
    pinned = api.post(f"{labels}classify/", {**message, "model_version": 1})
    assert pinned == {**first, "stored_id": None}
    api.post(f"{labels}classify/", {**message, "model_version": 9}, 400)


def test_old_versions_are_retired_unless_they_are_pinned(api, labels, monkeypatch):
    monkeypatch.setattr(task_training, "MAX_RETAINED_VERSIONS", 1)
    api.post(f"{labels}classify/", {"text": "Hi", "model_version": 1})
    for text in ("Count me in", "Same here"):
        api.post(f"{labels}examples/", {"examples": [{"text": text, "label": "agree"}]}, 201)
        runner.run_due_jobs()
    assert [v["retired"] for v in api.get(f"{labels}versions/")["results"]] == [False, True, False]


def test_large_training_and_batches_are_queued(api, monkeypatch):
    monkeypatch.setattr(tasks, "MAX_SYNCHRONOUS_CHARACTERS", 100)
    monkeypatch.setattr(prediction, "MAX_SYNCHRONOUS_TEXTS", 2)
    url = api.post("label-sets/", {"examples": LABELLED_EXAMPLES}, 202)["url"]
    runner.run_due_jobs()
    messages = [{"text": text} for text in UNSEEN_TEXTS.values()]
    batch = api.post(f"{url}classify-batch/?wait=0.1", {"messages": messages}, 202)
    assert api.response["Location"] == batch["url"]
    runner.run_due_jobs()
    results = api.get(batch["url"])["results"]
    assert results[:2] == api.post(f"{url}classify-batch/", {"messages": messages[:2]})["results"]
    assert TextBatch.objects.get().order is None


def test_learner_erasure_deletes_the_models_trained_on_their_texts(
    api, labels, django_capture_on_commit_callbacks
):
    secret = {"text": "Help, my locker code is lost", "label": "help", "learner": "u1"}
    api.post(f"{labels}examples/", {"examples": [secret]}, 201)
    runner.run_due_jobs()
    file, probe = (
        ShortTextVersion.objects.get(number=2).file.name,
        {"text": "help with my locker code"},
    )
    key = {"Idempotency-Key": "k"}
    assert api.post(f"{labels}classify/", probe, **key)["nearest"][0]["text"] == secret["text"]
    assert "locker" not in str(list(IdempotencyRecord.objects.values()))
    with django_capture_on_commit_callbacks(execute=True):
        body = api.post("erasures/", {"learner": "u1"})
    assert (body["texts"], body["retired_versions"]) == (1, 1)
    assert "not been compacted" in " ".join(body["pending_reasons"])
    assert not default_storage.exists(file)
    assert "locker" not in str(api.post(f"{labels}classify/", probe, **key))
    api.post(f"{labels}classify/", {**probe, "model_version": 2}, 410)
    runner.run_due_jobs()
    assert api.post(f"{labels}classify/", probe)["model_version"] == 3


def test_erasure_covers_pending_batches_and_a_students_texts(api, labels, student, monkeypatch):
    options = {"store": True, "learner": student.username}
    api.post(f"{labels}classify/", {"text": "Hello", **options})
    monkeypatch.setattr(prediction, "MAX_SYNCHRONOUS_TEXTS", 0)
    batch = api.post(f"{labels}classify-batch/", {"messages": [{"text": "Hi"}], **options}, 202)
    privacy.erase_student(privacy.DataSubject.from_account(student))
    runner.run_due_jobs()
    assert api.get(batch["url"])["status"] == "failed"
    assert not ShortTextResponse.objects.exclude(learner="").exists()


def test_expired_text_is_deleted_without_interrupting_predictions(api, labels):
    example = {"text": "Count me in", "label": "agree", "learner": "u1", "retention_days": 1}
    api.post(f"{labels}examples/", {"examples": [example]}, 201)
    runner.run_due_jobs()
    learners.delete_expired()
    assert ShortTextResponse.objects.filter(learner="u1").update(
        expires_at=timezone.now() - timedelta(1)
    )
    learners.delete_expired()
    assert api.get("texts/?learner=u1")["results"] == []
    assert api.post(f"{labels}classify/", {"text": "Yes"})["model_version"] == 2
    runner.run_due_jobs()
    assert [v["retired"] for v in api.get(f"{labels}versions/")["results"]] == [False, True, False]


def test_deleting_a_former_example_leaves_a_model_in_use(api, labels):
    url = f"texts/{ShortTextResponse.objects.first().pk}/"
    api.request_and_assert_status("PATCH", url, {})
    runner.run_due_jobs()
    api.request_and_assert_status("DELETE", url, status=204)
    runner.run_due_jobs()
    assert api.post(f"{labels}classify/", {"text": "Yes"})["model_version"] == 3


def test_deletion_reports_files_that_remain(api, labels, question, monkeypatch):
    def refuse_deletion(name):
        raise PermissionError(name)

    runner.run_due_jobs()
    file_names = list(ShortTextVersion.objects.values_list("file", flat=True))
    with monkeypatch.context() as patch:
        patch.setattr(default_storage, "delete", refuse_deletion)
        (reason,) = api.request_and_assert_status("DELETE", labels, status=202)["pending_reasons"]
    assert "files could not be deleted" in reason
    assert api.send_api_request("DELETE", question).status_code == 204
    assert [default_storage.exists(name) for name in file_names] == [False, False]
