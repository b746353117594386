"""The essay encoder in an installation: each text is encoded once, and erasure reaches it."""

import json
from io import StringIO

import pytest
from django.core.management import call_command

from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.models.scores import MachineScore
from assessments.automated_scoring.models.vectors import EssayVectors
from assessments.automated_scoring.services.stored_vectors import DatabaseVectorCache
from assessments.core import caches
from assessments.jobs import runner
from assessments.jobs.models import Job
from assessments.privacy.services.erasure import columns
from assessments.ratings.services import ratings
from scoring.embeddings.transformer.vector_cache import compute_text_hash
from tests.support import factories
from tests.support.commands import get_rows_in_process, write_csv
from tests.support.plagiarism_texts import submit_as_student

TEXTS = [
    "bees is good. they fly",
    "Bees make honey. I like honey a lot.",
    "Bees help plants grow, so we should protect them.",
    "Because bees pollinate crops, their decline threatens our food.",
    "Although they are small, bees sustain orchards that feed entire cities.",
]
NEW_TEXT = "Farmers rent hives in spring, when their trees blossom."


@pytest.fixture
def encoded_prompt(prompt, teacher, essay_encoder, encoded_texts):
    """A trained prompt with one graded essay for each of `TEXTS`."""
    for score, text in enumerate(TEXTS, 1):
        essay = factories.make_submission(prompt, text)
        ratings.rate_submission(essay, teacher, {prompt.traits.get(): score}, final=True)
    factories.train_and_score()
    prompt.refresh_from_db()
    return prompt


def test_each_text_is_encoded_once(encoded_prompt, teacher, student, encoded_texts):
    essay = submit_as_student(encoded_prompt, NEW_TEXT, student)
    factories.train_and_score()
    caches.clear_caches()
    ratings.rate_submission(essay, teacher, {encoded_prompt.traits.get(): 4}, final=True)
    factories.train_and_score()
    assert essay.machine_scores.filter_current().get().version.graded_count == 6
    assert sorted(encoded_texts) == sorted([*TEXTS, NEW_TEXT])
    assert EssayVectors.objects.count() == 6


def test_export_and_erasure_reach_vectors(
    transactional_db, isolated_erasure_log, encoded_prompt, student
):
    submit_as_student(encoded_prompt, NEW_TEXT, student)
    factories.train_and_score()
    call_command("export_student", student.username, stdout=(output := StringIO()))
    (record,) = json.loads(output.getvalue())["records"]["essay vectors"]
    assert record["text_hash"] == compute_text_hash(NEW_TEXT, "en")
    call_command("erase_student", student.username, yes=True, stdout=StringIO())
    assert sorted(EssayVectors.objects.values_list("submission__text", flat=True)) == sorted(TEXTS)


def test_redaction_deletes_vectors_and_blocks_late_write(prompt):
    essay, other = (factories.make_submission(prompt, text) for text in TEXTS[:2])
    entries = {compute_text_hash(text, "en"): b"packed" for text in TEXTS[:2]}
    cache = DatabaseVectorCache(prompt.submissions.all())
    cache.set_many("encoder", entries)
    assert cache.get_many("encoder", entries) == entries
    columns.rewrite_row(Submission, essay.pk, lambda _, text: text.replace("bees", "****"))
    Submission.objects.filter(pk=other.pk).delete()
    cache.set_many("encoder", entries)
    assert not EssayVectors.objects.exists()


def test_disabling_the_encoder_rebuilds_the_model(encoded_prompt, monkeypatch):
    monkeypatch.setenv("ESSAY_ENCODER", "none")
    essay = factories.submit_essay_batch(encoded_prompt, [("new", NEW_TEXT)])[0]
    runner.run_due_jobs()
    score = MachineScore.objects.filter_current().get(submission=essay)
    assert score.version.number > encoded_prompt.active_version.number


def test_missing_encoder_defers_scoring(encoded_prompt, student, monkeypatch, tmp_path):
    monkeypatch.setenv("ESSAY_ENCODER_DIR", str(tmp_path))
    essay = submit_as_student(encoded_prompt, NEW_TEXT, student)
    runner.run_due_jobs([Job.Kind.SCORE])
    job = Job.objects.get(kind=Job.Kind.SCORE, subject_id=essay.pk)
    assert (job.state, job.attempts) == (Job.State.PENDING, 0)
    assert "secondreader setup" in job.error


def test_interactive_essay_preempts_bulk_encoding(encoded_prompt, student, encoded_texts):
    bulk = factories.submit_essay_batch(encoded_prompt, [("new", NEW_TEXT)])[0]
    Job.objects.filter(state=Job.State.PENDING).update(priority=Job.Priority.BULK)
    lease = runner.claim_next_lease([Job.Kind.SCORE], "worker")
    urgent = submit_as_student(encoded_prompt, "Wasps are not bees.", student)
    runner.execute_lease(lease)
    assert not bulk.machine_scores.exists()
    runner.run_due_jobs([Job.Kind.SCORE])
    assert urgent.machine_scores.get().pk < bulk.machine_scores.get().pk
    assert encoded_texts.count(NEW_TEXT) == 1


def test_grade_encodes_unless_told_not_to(essay_encoder, encoded_texts, tmp_path):
    records = [(f"e{score}", text, score) for score, text in enumerate(TEXTS, 1)]
    graded = write_csv(tmp_path / "graded.csv", ("id", "text", "score"), records)
    new = write_csv(tmp_path / "new.csv", ("id", "text"), [("new", NEW_TEXT)])
    assert get_rows_in_process("grade", new, "--graded", graded, "--no-encoder")[0]["score"]
    assert encoded_texts == []
    assert get_rows_in_process("grade", new, "--graded", graded)[0]["score"]
    assert sorted(encoded_texts) == sorted([*TEXTS, NEW_TEXT])
