"""The application's plagiarism check, and the lifecycle of its flags."""

import pytest

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.services import prompts, submissions
from assessments.automated_scoring import permissions as automated_scoring_permissions
from assessments.automated_scoring.jobs import plagiarism_batches
from assessments.automated_scoring.models.flags import Flag
from assessments.automated_scoring.models.matches import (
    PLAGIARISM_JOB_KIND,
    IndexKey,
    PlagiarismMatch,
)
from assessments.automated_scoring.services import flags, plagiarism, plagiarism_index
from assessments.jobs import runner
from scoring.errors import InputError
from scoring.integrity.index import MAX_POSTINGS
from tests.support import factories
from tests.support.factories import train_and_score
from tests.support.plagiarism_texts import (
    ALMONDS,
    COPY_OF_ORCHARD,
    ORCHARD,
    ROOFTOPS,
    submit_as_student,
)


def get_matched_pairs():
    return set(PlagiarismMatch.objects.values_list("submission", "other"))


def get_copied_flag(essay):
    return essay.flags.get(kind="copied")


def test_copy_flags_only_the_matching_pair(prompt):
    first = submit_as_student(prompt, ORCHARD)
    submit_as_student(prompt, ALMONDS)
    train_and_score()
    second = submit_as_student(prompt, COPY_OF_ORCHARD)
    train_and_score()
    assert get_matched_pairs() == {(first.pk, second.pk), (second.pk, first.pk)}
    assert second.matches.get().earlier_submission == first
    flagged_text = " ".join(second.text[start:end] for start, end in get_copied_flag(second).spans)
    assert "forty baskets of pears" in flagged_text
    assert "families" not in flagged_text
    assert get_copied_flag(first).state == "open"


def test_plagiarism_job_runs_before_first_model(prompt, monkeypatch):
    monkeypatch.setattr(plagiarism_batches, "BATCH_SIZE", 2)
    first, _, last = (
        submit_as_student(prompt, text) for text in (ORCHARD, ALMONDS, COPY_OF_ORCHARD)
    )
    runner.run_due_jobs([PLAGIARISM_JOB_KIND])
    assert get_matched_pairs() == {(first.pk, last.pk), (last.pk, first.pk)}


def test_imported_match_has_no_earlier_submission(prompt):
    factories.import_table(prompt, f'id,text\na,"{ORCHARD}"\nb,"{COPY_OF_ORCHARD}"'.encode())
    train_and_score()
    assert [match.earlier_submission for match in PlagiarismMatch.objects.all()] == [None, None]


def test_concurrently_checked_copies_are_matched(prompt):
    essays = submit_as_student(prompt, ORCHARD), submit_as_student(prompt, COPY_OF_ORCHARD)
    # Both checks run before either result is stored.
    for result in reversed([plagiarism.check_submissions(prompt, [essay]) for essay in essays]):
        plagiarism.store_result(result)
    assert [get_copied_flag(essay).state for essay in essays] == ["open", "open"]


def test_essays_by_same_writer_are_not_matched(prompt, student):
    first = submit_as_student(prompt, ORCHARD, student)
    submit_as_student(prompt, COPY_OF_ORCHARD, student, replaces=first)
    table = f'id,student,text\na,Ada Quill,"{ALMONDS}"\nb,ada quill,"{ALMONDS} Truly."'
    factories.import_table(prompt, table.encode())
    train_and_score()
    assert get_matched_pairs() == set()


def test_ancestor_prompt_essay_is_matched_but_not_flagged(prompt):
    old = submit_as_student(prompt, ORCHARD)
    submit_as_student(factories.make_prompt(), ALMONDS)
    train_and_score()
    descendant = factories.make_prompt(copied_from=factories.make_prompt(copied_from=prompt))
    new = submit_as_student(descendant, COPY_OF_ORCHARD)
    submit_as_student(descendant, ALMONDS)
    train_and_score()
    assert get_matched_pairs() == {(new.pk, old.pk)}


def test_background_text_is_matched_and_quoted(prompt):
    prompts.add_source(prompt, "A memoir", f"{ROOFTOPS}\n\n{ORCHARD}", background=True)
    essay = submit_as_student(prompt, COPY_OF_ORCHARD)
    train_and_score()
    match = essay.matches.get()
    assert match.title == "A memoir"
    assert "forty baskets of pears" in match.passages[0]["quote"]


def test_match_is_withdrawn_when_passage_is_common_in_class(prompt):
    def build_templated_text(number):
        unique_text = " ".join(f"{word}{'x' * number}" for word in ALMONDS.split()[:30])
        return f"{ORCHARD} {unique_text}"

    for numbers in (range(1, 3), range(3, 9)):
        new_essays = [submit_as_student(prompt, build_templated_text(number)) for number in numbers]
        plagiarism.store_result(plagiarism.check_submissions(prompt, new_essays))
        assert Flag.objects.count() == (2 if len(new_essays) == 2 else 0)


def test_flag_hides_score_until_dismissed_and_reopens_on_new_match(prompt, teacher):
    Prompt.objects.update(students_see_scores=True)
    prompt.refresh_from_db()
    essay = submit_as_student(prompt, ORCHARD)
    submit_as_student(prompt, COPY_OF_ORCHARD)
    train_and_score()
    score = essay.machine_scores.filter_current().get()
    assert not automated_scoring_permissions.can_view_machine_score(essay.student, essay)
    with pytest.raises(InputError, match="reason"):
        flags.resolve_flag(get_copied_flag(essay), teacher, False, " ")
    for flag in essay.flags.all():
        flags.resolve_flag(flag, teacher, False, "I watched her write it.")
    assert automated_scoring_permissions.can_view_machine_score(essay.student, essay)
    assert essay.machine_scores.filter_current().get() == score

    submit_as_student(prompt, f"{ORCHARD} The end.")
    train_and_score()
    assert get_copied_flag(essay).state == "open"
    assert get_copied_flag(essay).earlier_decisions[0]["reason"] == "I watched her write it."


def test_flag_decision_persists_after_retraining(trained_prompt, teacher):
    essay = submissions.create_submission(trained_prompt, f"{ORCHARD} {ORCHARD}")
    train_and_score()
    flags.resolve_flag(essay.flags.get(kind="repeated"), teacher, True, "Pasted twice.")
    prompts.add_source(trained_prompt, "More", ALMONDS, background=True)
    train_and_score()
    assert essay.machine_scores.count() >= 2
    assert essay.flags.get(kind="repeated").state == "confirmed"


def test_posting_list_is_capped_at_earliest_essays(prompt):
    essay_ids = [factories.make_submission(prompt).pk for _ in range(MAX_POSTINGS + 5)]
    keys = {pk: [-(2**63), pk] for pk in essay_ids}
    for _ in range(2):
        postings = plagiarism_index.index_and_query(prompt.pk, [prompt.pk], keys)
    assert sorted(postings[-(2**63)]) == essay_ids[:MAX_POSTINGS]
    assert IndexKey.objects.count() == MAX_POSTINGS + len(essay_ids)
