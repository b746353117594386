"""Tests of the atomicity and the error messages of table imports."""

import pytest
from django.core.management import CommandError, call_command

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.assignments.services import submissions
from assessments.courses.models import Course
from assessments.imports.services import imports
from assessments.jobs import runner
from assessments.jobs.models import Job
from assessments.ratings.models.ratings import Rating, ResolvedScore
from scoring.errors import InputError
from tests.support import factories


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("id,text,score\na,One,3\nb,Two,9", "row 3.*9 is off the scale of 1 to 6"),
        ("id,text,score\na,One,3\na,Two,4", 'row 3: duplicate id "a"'),
        ("id,score\na,3\nb,4", '"text"'),
        ("id,text,score\na,One,3\nb,Two,3", "same score, 3"),
        ("id,text,score\na,One,3\nb,Two,good", '"good".*is not a score'),
    ],
)
def test_invalid_table_reports_cause_and_stores_nothing(db, tmp_path, table, cause):
    path = tmp_path / "essays.csv"
    path.write_text(table)
    with pytest.raises(CommandError, match=cause):
        call_command("import_essays", path, scale="1:6", no_wait=True)
    assert not Course.objects.exists()
    assert not Submission.with_hidden.exists()


def test_empty_essay_is_stored_as_blank(prompt):
    batch = factories.import_table(prompt, b"id,text,score\na,One,3\nb,Two,4\nc, ,")
    assert (batch.essay_count, batch.graded_count, batch.blank_count) == (3, 2, 1)
    assert prompt.submissions.get(external_id="c").code == "blank"


def test_summed_ratings_get_separate_rater_scale(course):
    table = b"id,text,score,rater1,rater2\na,One,2,1,1\nb,Two,7,3,4\nc,Three,12,6,6"
    batch = imports.import_synchronously(
        course, "essays.csv", table, imports.ImportOptions(scale="2:12")
    )
    trait = batch.prompts.get().traits.get()
    assert (str(trait.scale), str(trait.rater_scale)) == ("2 to 12", "1 to 6")
    assert sorted(ResolvedScore.objects.values_list("value", flat=True)) == [2, 7, 12]


def test_rows_are_hidden_until_import_is_published(course, monkeypatch):
    monkeypatch.setattr(imports, "ROWS_PER_TRANSACTION", 10)
    row_counts = []

    def record_row_counts(fraction, step):
        visible_rows = (
            Prompt.objects,
            Submission.objects,
            Rating.objects,
            jobs.get_due_jobs(Job.Kind.SCORE),
        )
        row_counts.append(
            (Submission.with_hidden.count(), sum(rows.count() for rows in visible_rows))
        )

    imports.import_synchronously(
        course, "t.csv", factories.build_essay_csv(), imports.ImportOptions(), record_row_counts
    )
    assert row_counts == [(10, 0), (20, 0), (30, 0), (36, 0)]
    assert Submission.objects.count() == 36


def test_interrupted_import_stores_nothing(course, monkeypatch):
    monkeypatch.setattr(imports, "ROWS_PER_TRANSACTION", 10)

    def raise_interrupt(fraction, step):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        table = factories.build_essay_csv()
        imports.import_synchronously(
            course, "t.csv", table, imports.ImportOptions(), raise_interrupt
        )
    assert not Prompt.with_hidden.exists()
    assert not Submission.with_hidden.exists()
    assert not Job.objects.exists()


def test_worker_imports_table_and_deletes_file(transactional_db, course, teacher):
    table, options = factories.build_essay_csv(), imports.ImportOptions()
    batch = imports.start_import(course, teacher, "essays.csv", table, options)
    storage, name = batch.file.storage, batch.file.name
    runner.run_due_jobs([Job.Kind.IMPORT])
    assert course.prompts.get().submissions.count() == 36
    assert not storage.exists(name)


def test_batch_with_duplicate_id_is_rejected_atomically(prompt):
    submissions.create_submission(prompt, "One", external_id="a")
    with pytest.raises(submissions.DuplicateIdError, match='"a"'):
        factories.submit_essay_batch(prompt, [("b", "Two"), ("a", "Three")])
    assert prompt.submissions.count() == 1


@pytest.mark.parametrize("text", ["a\0b", "half \ud800 a pair", "long " * 50_000], ids=len)
def test_unstorable_text_is_rejected(prompt, text):
    with pytest.raises(InputError, match="The essay h"):
        submissions.create_submission(prompt, text)
