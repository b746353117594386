"""Tests of the spot check, and of accepting the remaining machine scores unread."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.models.flags import Flag
from assessments.automated_scoring.models.scores import MachineScore
from assessments.automated_scoring.models.versions import ModelVersion
from assessments.automated_scoring.selectors.training_inputs import get_training_essays
from assessments.courses.models import Enrolment
from assessments.evaluation.selectors.prompt_evidence import load_evidence
from assessments.grading.models import AcceptedEssay, Grade
from assessments.grading.selectors import acceptance, calibration, gradebooks
from assessments.grading.selectors.grading_states import get_grading_state
from assessments.grading.selectors.review_queue import get_review_queue
from assessments.grading.selectors.trust import assess_trust
from assessments.grading.services import grades
from assessments.grading.services.acceptance import accept_essays, undo_acceptance
from assessments.ratings.services import plans, ratings
from assessments.wellbeing.services import screening
from scoring.errors import InputError
from tests.support.factories import (
    build_essay_csv,
    generate_essay_text,
    import_table,
    make_course,
    make_prompt,
    make_user,
    submit_essay_batch,
    train_and_score,
)
from tests.support.fixtures.grading import create_client
from tests.support.forms import extract_page_text
from tests.support.grade_steps import parse_csv
from tests.support.rating_builders import get_essay_quality, make_essays
from tests.support.spot_checks import SpotCheckDriver

TRAITS = {"Ideas": {}, "Structure": {}, "Spelling": {}}


@pytest.fixture
def driver(course, teacher):
    return SpotCheckDriver(course, teacher)


@pytest.fixture
def spot_checked_driver(driver):
    driver.grade_next_essays()
    return driver


def get_ids(states):
    return {state.essay.pk for state in states}


def get_offered_essay(driver, index=0):
    return driver.get_offer().acceptable[index].essay


def test_offer_follows_five_random_unflagged_grades(driver):
    flagged = calibration.get_next_essay(driver.prompt, [])
    Flag.objects.create(submission=flagged, kind="off_topic")
    ranked_ids = [essay.external_id for essay in driver.essays]
    ModelVersion.objects.filter(prompt=driver.prompt).update(next_to_grade=ranked_ids)
    driver.prompt.refresh_from_db()
    graded = driver.grade_next_essays(4)
    assert flagged not in graded and graded != driver.essays[:4]
    trust = assess_trust(driver.prompt)
    assert not trust.may_accept and "28 earlier grades" in trust.advice
    assert driver.get_offer().status.missing_grade_count == 1
    with pytest.raises(InputError, match="Grade 1 more"):
        accept_essays(driver.prompt, {driver.essays[0].pk: ""}, driver.teacher)

    graded += driver.grade_next_essays(1)
    offer, trust = driver.get_offer(), assess_trust(driver.prompt)
    assert get_ids(offer.acceptable) == {e.pk for e in driver.essays if e not in (flagged, *graded)}
    assert [(state.essay, reason) for state, reason in offer.needs_person] == [
        (flagged, "Flagged: off topic.")
    ]
    assert trust.may_accept and offer.forecast_text in trust.record
    assert "within 1 point of your own grade" in offer.forecast_text
    # After the spot check, the model's ranking applies again.
    expected = next(essay for essay in driver.essays if essay not in graded)
    assert calibration.get_next_essay(driver.prompt, []) == expected


@pytest.mark.parametrize("cause", ["another teacher's course", "no pooled model"])
def test_earlier_grades_count_only_if_they_may_train_the_model(spot_checked_driver, cause):
    driver = spot_checked_driver
    if cause == "no pooled model":
        driver.prompt.versions.update(pooled_model=None)
    else:
        driver.earlier.course = make_course()
        driver.earlier.save()
        make_user(course=driver.earlier.course, role="teacher")
    assert driver.get_offer().status.missing_grade_count == 25


def test_spot_check_uses_the_scores_recorded_before_grading(driver):
    driver.rescore_essays(dict.fromkeys(driver.essays, 6))
    driver.grade_next_essays(get_score=lambda quality, trait: min(quality, 3))
    driver.rescore_essays()
    for score in MachineScore.objects.filter_current().filter(
        trait__prompt=driver.prompt, submission__resolved_scores__isnull=False
    ):
        value = score.submission.resolved_scores.get().value
        MachineScore.objects.filter(pk=score.pk).update(basis="out_of_fold", score=value, raw=value)
    status = driver.get_offer().status
    assert status.state == "against"
    assert acceptance.OBSTACLE_MESSAGES["spot_check"] in status.reasons
    assert "on 0 of your 5 scores" in assess_trust(driver.prompt).record


def test_trait_that_holds_the_rubric_back_is_named(course, teacher):
    driver = SpotCheckDriver(course, teacher, TRAITS)
    driver.grade_next_essays(
        get_score=lambda quality, trait: (
            (quality + 2) % 6 + 1 if trait.name == "Spelling" else quality
        )
    )
    status, trust = driver.get_offer().status, assess_trust(driver.prompt)
    assert (status.state, status.weakest_trait.name) == ("against", "Spelling")
    assert "Spelling holds it back" in trust.advice and "Ideas" not in trust.advice
    assert not trust.may_accept


def test_accepted_scores_are_audited_pinned_released_and_never_trained_on(spot_checked_driver):
    driver = spot_checked_driver
    essay, student = get_offered_essay(driver), make_user("ana", course=driver.prompt.course)
    Submission.objects.filter(pk=essay.pk).update(student=student)
    assert len(driver.get_summary().held) == 23
    assert len(driver.accept_rest()) == 23
    label = f"{get_essay_quality(essay)} of 6"
    entry = essay.audit_entries.get()
    assert (entry.actor, entry.summary) == (driver.teacher, f"Accepted {label} unread")
    assert not get_review_queue(driver.prompt) and not calibration.get_next_essay(driver.prompt, [])
    assert sum(bool(row.scores) for row in get_training_essays(driver.prompt).values()) == 5

    driver.rescore_essays({essay: 7 - get_essay_quality(essay)})
    assert len(grades.release_ready_grades(driver.prompt, None, driver.teacher).ready) == 28
    assert (essay.grades.get().label, essay.grades.get().reviewed) == (label, False)
    for url in (f"/essays/{essay.pk}/", f"/essays/{essay.pk}/report/"):
        assert "A machine scored" in extract_page_text(create_client(student).get(url))
    client = create_client(driver.teacher)
    rows = {row["id"]: row for row in parse_csv(client.get(f"{driver.url}scores.csv"))}
    assert rows[essay.external_id]["released_reviewed"].lower() == "false"
    gradebook = parse_csv(client.get(f"{driver.url}gradebook/"))
    assert sum("machine alone" in row["State"] for row in gradebook) == 23


def test_moodle_feedback_tells_the_student_without_adding_a_column(spot_checked_driver):
    driver = spot_checked_driver
    essay, student = get_offered_essay(driver), make_user("ana", course=driver.prompt.course)
    student.email = "ana@example.org"
    student.save()
    Submission.objects.filter(pk=essay.pk).update(student=student)
    driver.accept_rest()
    grades.release_ready_grades(driver.prompt, None, driver.teacher)

    def get_row():
        book = gradebooks.build_platform_gradebook("moodle", driver.prompt, driver.get_summary(), 6)
        return book.rows[0]

    assert gradebooks.MACHINE_NOTICE not in get_row()
    Grade.objects.filter(submission=essay).update(comment="Good.")
    assert get_row()[-1] == f"Good.<br>{gradebooks.MACHINE_NOTICE}"


@pytest.mark.parametrize("change", ["score", "flag", "grade", "exemption", "acceptance", "job"])
def test_stale_selection_accepts_nothing(spot_checked_driver, change):
    driver = spot_checked_driver
    essay, fingerprints = get_offered_essay(driver), driver.get_fingerprints()
    marks = {driver.prompt.traits.get(): get_essay_quality(essay)}
    match change:
        case "score":
            driver.rescore_essays({essay: get_essay_quality(essay) % 6 + 1})
        case "flag":
            Flag.objects.create(submission=essay, kind="copied")
        case "grade":
            ratings.rate_submission(essay, driver.teacher, marks, final=True)
            driver.clear_jobs()
        case "exemption":
            student = make_user(course=driver.prompt.course)
            Submission.objects.filter(pk=essay.pk).update(student=student)
            Enrolment.objects.filter(user=student).update(exempt_from_mechanics=True)
        case "acceptance":
            accept_essays(driver.prompt, {essay.pk: fingerprints[essay.pk]}, driver.teacher)
        case "job":
            ratings.rate_submission(essay, driver.teacher, marks, final=True)
            del fingerprints[essay.pk]
    with pytest.raises(InputError, match=r"(?i)nothing was accepted"):
        accept_essays(driver.prompt, fingerprints, driver.teacher)
    assert AcceptedEssay.objects.count() == (change == "acceptance")


def test_essay_that_was_not_shown_is_not_accepted(spot_checked_driver):
    driver = spot_checked_driver
    fingerprints, (late,) = driver.get_fingerprints(), make_essays(driver.prompt, 1)
    driver.rescore_essays()
    assert late.pk not in accept_essays(driver.prompt, fingerprints, driver.teacher)
    assert list(get_review_queue(driver.prompt)) == [late]


@pytest.mark.parametrize("override", ["setting", "plan", "scale"])
def test_override_voids_an_unreleased_acceptance(spot_checked_driver, settings, override):
    driver = spot_checked_driver
    accepted_ids = driver.accept_rest()
    if override == "setting":
        settings.ALLOW_UNREAD_ACCEPTANCE = False
    elif override == "plan":
        plans.save_plan(driver.prompt, None, {"second_read_share": 0})
    else:
        driver.prompt.traits.update(maximum=8)
    driver.clear_jobs()
    assert get_ids(state for state, _ in driver.get_summary().held) >= set(accepted_ids)
    assert set(get_review_queue(driver.prompt).values_list("pk", flat=True)) >= set(accepted_ids)
    assert not assess_trust(driver.prompt).may_accept
    if override != "scale":
        assert driver.get_offer().status.state == "forbidden"


def test_later_flag_holds_an_accepted_essay(spot_checked_driver):
    driver, essay = spot_checked_driver, get_offered_essay(spot_checked_driver)
    driver.accept_rest()
    Flag.objects.create(submission=essay, kind="copied")
    with pytest.raises(InputError, match="Flagged"):
        grades.release_grade(essay, driver.teacher)
    assert list(get_review_queue(driver.prompt)) == [essay]


def test_essay_with_an_alert_or_not_yet_classified_is_never_offered(spot_checked_driver):
    driver, alerted, queued = (
        spot_checked_driver,
        *(get_offered_essay(spot_checked_driver, n) for n in (0, 1)),
    )
    screening.raise_alert(alerted, driver.teacher)
    screening.screen_submissions([queued])
    offer = driver.get_offer()
    reasons = {state.essay: reason for state, reason in offer.needs_person}
    assert reasons[alerted] == acceptance.PERSONAL_READING_MESSAGE
    assert reasons[queued] == acceptance.UNCHECKED_MESSAGE
    assert offer.acceptable and not {alerted.pk, queued.pk} & get_ids(offer.acceptable)


def test_undo_withdraws_unread_grades_and_keeps_those_read_since(spot_checked_driver):
    driver = spot_checked_driver
    unread, read = get_offered_essay(driver), get_offered_essay(driver, 1)
    driver.accept_rest()
    grades.release_ready_grades(driver.prompt, None, driver.teacher)
    trait = driver.prompt.traits.get()
    grades.save_review(
        read, driver.teacher, assigned={trait: 1}, accepted={}, saw_machine=True, follows=None
    )
    driver.clear_jobs()
    assert len(undo_acceptance(driver.prompt, None, driver.teacher)) == 22
    assert get_grading_state(unread).grade is None
    assert (get_grading_state(read).grade.label, get_grading_state(read).grade.reviewed) == (
        "1 of 6",
        True,
    )
    assert "Undid the acceptance" in unread.audit_entries.first().summary
    assert len(driver.get_offer().acceptable) == 22


def test_api_offers_accepts_and_undoes(spot_checked_driver, api):
    url = f"prompts/{spot_checked_driver.prompt.pk}/acceptance/"
    offer = api.get(url)
    assert offer["state"] == "offered" and offer["close"]["low"] <= offer["close"]["value"]
    first, second = (
        {key: row[key] for key in ("submission", "fingerprint")} for row in offer["acceptable"][:2]
    )
    api.post(url, {"submissions": [first, second | {"fingerprint": "0"}]}, 400)
    api.post(url, {"submissions": []}, 400)
    assert api.post(url, {"submissions": [first]}) == {"accepted": [first["submission"]]}
    released = api.post(f"submissions/{first['submission']}/release/")["released_grade"]
    assert (released["reviewed"], released["scores"][0]["by_person"]) == (False, False)
    assert api.get(url)["accepted"] == [first["submission"]]
    assert api.post(f"{url}undo/", {}) == {"undone": [first["submission"]]}
    assert api.get(f"submissions/{first['submission']}/")["released_grade"] is None


def test_verdict_query_count_does_not_grow_with_traits(spot_checked_driver, course, teacher):
    larger = SpotCheckDriver(course, teacher, TRAITS)
    larger.grade_next_essays()
    counts = []
    for driver in (spot_checked_driver, larger):
        with CaptureQueriesContext(connection) as queries:
            assert assess_trust(driver.prompt).may_accept
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_second_assignment_is_offered_after_a_spot_check_with_real_training(course, teacher):
    earlier = make_prompt(course, text="Explain what bees do for farms.")
    import_table(earlier, build_essay_csv(graded=30, ungraded=0))
    train_and_score()
    prompt = make_prompt(course, rubric=earlier.rubric)
    submit_essay_batch(
        prompt, [(f"e{n}", generate_essay_text(n % 6 + 1, n + 99)) for n in range(18)]
    )
    trait, recorded = prompt.traits.get(), []
    for _ in range(5):
        train_and_score()
        prompt.refresh_from_db()
        assert not assess_trust(prompt).may_accept
        essay = calibration.get_next_essay(prompt, [])
        recorded.append(essay.machine_scores.get(is_current=True).raw)
        ratings.rate_submission(essay, teacher, {trait: get_essay_quality(essay)}, final=True)
    train_and_score()
    prompt.refresh_from_db()
    evidence = load_evidence(prompt, prompt.active_version)
    assert evidence.own_grades.raw[:, 0].tolist() == recorded
    assert evidence.rubric.total.earlier_count == 30 and assess_trust(prompt).may_accept
