"""A prompt whose model predates the essay encoder, once that is enabled but not installed."""

from assessments.assignments.services import submissions
from assessments.automated_scoring.selectors.scoring_status import get_queue_state
from assessments.automated_scoring.services import training
from assessments.grading.selectors.grading_states import get_grading_state
from assessments.grading.services import grades
from tests.support.factories import train_and_score
from tests.support.pool_builders import add_essays, generate_unique_text


def test_old_model_scores_and_grades_are_released_while_training_waits(
    prompt, teacher, monkeypatch, tmp_path
):
    graded = add_essays(prompt, 27, teacher)
    train_and_score()
    prompt.refresh_from_db()
    version = prompt.active_version
    monkeypatch.setenv("ESSAY_ENCODER", "on")
    monkeypatch.setenv("ESSAY_ENCODER_DIR", str(tmp_path))
    essay = submissions.create_submission(prompt, generate_unique_text(4, "late"))
    training.request_training(prompt)
    train_and_score()

    assert "secondreader setup" in get_queue_state(prompt).deferral_reason
    score = get_grading_state(essay).marks[0].machine
    assert score.version == version and score.score is not None and not score.provisional
    summary = grades.release_ready_grades(prompt, None, teacher)
    assert {state.essay for state in summary.ready} >= set(graded)
