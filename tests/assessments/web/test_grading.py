"""The calibration, review, release, gradebook and report pages."""

import csv
import io

import pytest
from django.db.models import OuterRef, Subquery
from hypothesis import given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from assessments.assignments.models.prompts import Trait
from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.models.flags import Flag
from assessments.automated_scoring.models.scores import MachineScore
from assessments.automated_scoring.selectors import training_inputs
from assessments.automated_scoring.services import training
from assessments.courses.services import courses
from assessments.grading.models import Grade
from assessments.grading.selectors import review_queue
from assessments.grading.selectors.grading_states import compute_total, get_grading_state
from assessments.grading.selectors.release_policy import build_release_summary
from assessments.grading.selectors.trust import assess_trust
from assessments.ratings.models.ratings import Rating, ResolvedScore
from tests.support.factories import import_table, make_user, train_and_score
from tests.support.forms import extract_page_text, get_form_values, submit_form


@pytest.fixture
def machine_scored_essays(trained_prompt):
    """The six essays without a human score, with the flags for their shared sentences deleted."""
    Flag.objects.all().delete()
    return list(trained_prompt.submissions.filter(resolved_scores=None))


def get_hold_reasons(prompt):
    return {state.essay: " ".join(reasons) for state, reasons in build_release_summary(prompt).held}


def post_review(client, essay, score=None, **changes):
    if score is not None:
        changes[f"score{essay.prompt.traits.get().pk}"] = score
    return submit_form(client, f"/essays/{essay.pk}/", "comment", **changes)


def assign_new_student(essay, **fields):
    student = make_user()
    enrolment = courses.enrol_user(essay.prompt.course, student, "student", **fields)
    Submission.objects.filter(pk=essay.pk).update(student=student)
    essay.refresh_from_db()
    return enrolment


def retrain_with_length_method(prompt):
    prompt.method = "length"
    prompt.save()
    training.request_training(prompt)
    train_and_score()


def test_release_and_gradebook_skip_and_list_held_essays(
    trained_prompt, machine_scored_essays, teacher_client
):
    flagged, provisional = machine_scored_essays[:2]
    Flag.objects.create(submission=flagged, kind="off_topic", reason="Far from the others.")
    provisional.machine_scores.update(provisional=True)
    assert set(get_hold_reasons(trained_prompt)) == {flagged, provisional}

    rows = teacher_client.get(f"/prompts/{trained_prompt.pk}/gradebook/").content.decode(
        "utf-8-sig"
    )
    rows_by_student = {row["Student"]: row for row in csv.DictReader(rows.splitlines())}
    for essay, reason in ((flagged, "Flagged"), (provisional, "provisional")):
        assert rows_by_student[essay.external_id]["Points"] == ""
        assert reason in rows_by_student[essay.external_id]["State"]
        assert "held back" in extract_page_text(
            teacher_client.post(f"/essays/{essay.pk}/release/", follow=True)
        )

    release_url = f"/prompts/{trained_prompt.pk}/grades/release/"
    assert "Released 34 grades. Skipped 2" in extract_page_text(
        teacher_client.post(release_url, follow=True)
    )
    canvas = teacher_client.get(f"/prompts/{trained_prompt.pk}/gradebook/?for=canvas").text
    assert f"\n{flagged.external_id}," not in canvas
    assert f"\n{machine_scored_essays[2].external_id}," in canvas
    post_review(teacher_client, flagged)
    assert "Released 1 grade. Skipped 1" in extract_page_text(
        teacher_client.post(release_url, follow=True)
    )


def test_model_below_agreement_threshold_holds_all_machine_scores(
    trained_prompt, machine_scored_essays
):
    MachineScore.objects.filter(basis="out_of_fold").update(score=6, raw=6)
    assert set(get_hold_reasons(trained_prompt)) == set(machine_scored_essays)
    assert "do not follow people's" in get_hold_reasons(trained_prompt)[machine_scored_essays[0]]


def test_flag_raised_after_review_holds_score(
    trained_prompt, machine_scored_essays, teacher_client
):
    post_review(teacher_client, machine_scored_essays[0])
    assert not get_hold_reasons(trained_prompt)
    Flag.objects.create(
        submission=machine_scored_essays[0], kind="copied", reason="Like a later essay."
    )
    assert list(get_hold_reasons(trained_prompt)) == [machine_scored_essays[0]]
    assert review_queue.get_review_queue(trained_prompt).first() == machine_scored_essays[0]


def test_only_overrides_become_training_data_and_reviews_survive_retraining(
    trained_prompt, machine_scored_essays, teacher_client
):
    accepted, overridden, released = (
        machine_scored_essays[0],
        machine_scored_essays[5],
        machine_scored_essays[3],
    )
    before = {essay: get_grading_state(essay).total.points for essay in machine_scored_essays}
    teacher_client.post(f"/essays/{released.pk}/release/")
    post_review(teacher_client, accepted)
    post_review(teacher_client, overridden, "1")
    assert "updating its scores" in extract_page_text(
        teacher_client.post(f"/prompts/{trained_prompt.pk}/grades/release/", follow=True)
    )
    retrain_with_length_method(trained_prompt)
    accepted.machine_scores.update(score=6)

    training_essays = training_inputs.get_training_essays(trained_prompt)
    assert (training_essays[accepted.pk].scores, training_essays[overridden.pk].scores) == (
        {},
        {"Overall": 1},
    )
    assert not ResolvedScore.objects.filter(
        submission__in=machine_scored_essays, blind_value__isnull=False
    )
    assert get_grading_state(accepted).total.points == before[accepted] != 6
    assert get_grading_state(overridden).total.points == 1
    assert released.machine_scores.get().version.number == 1
    assert released.grades.get().points == before[released]


def test_review_accepts_displayed_score(machine_scored_essays, teacher_client):
    url = f"/essays/{machine_scored_essays[0].pk}/"
    displayed_points, values = (
        get_grading_state(machine_scored_essays[0]).total.points,
        get_form_values(teacher_client.get(url), "comment"),
    )
    machine_scored_essays[0].machine_scores.update(score=6)
    teacher_client.post(url, values)
    assert get_grading_state(machine_scored_essays[0]).total.points == displayed_points
    assert not machine_scored_essays[0].ratings.exists()
    # Reposting the form from a stale tab must not silently overwrite a later review.
    assert "reviewed after you opened it" in extract_page_text(teacher_client.post(url, values))


def test_review_without_override_releases_mean_rating(prompt, teacher_client):
    import_table(prompt, b"id,text,rater1,rater2\na,Bees fly.,3,4\nb,Bees hum.,1,1")
    train_and_score()
    essay = prompt.submissions.first()
    post_review(teacher_client, essay, release="")
    assert essay.grades.get().label == "3.5 of 6"
    assert Rating.objects.count() == 4


def test_calibration_hides_machine_score_and_uses_suggested_order(
    trained_prompt, machine_scored_essays, teacher_client
):
    page = teacher_client.get(f"/prompts/{trained_prompt.pk}/calibrate/", follow=True)
    essay = page.context["grading_state"].essay
    assert essay.external_id == trained_prompt.active_version.next_to_grade[0]
    values = get_form_values(page, "comment", csrfmiddlewaretoken=None, version=None)
    assert set(values.values()) <= {"", "\n"}
    assert "likely" not in page.text
    url = f"/essays/{essay.pk}/calibrate/"
    assert "Give a score" in extract_page_text(submit_form(teacher_client, url, "comment"))
    assert (
        teacher_client.post(url, {"skip": ""}, follow=True).context["grading_state"].essay != essay
    )


def test_trust_stage_reflects_held_out_agreement_and_exact_count(trained_prompt):
    held_out = MachineScore.objects.filter(basis="out_of_fold")
    human = ResolvedScore.objects.filter(submission=OuterRef("submission")).values("value")
    held_out.update(score=Subquery(human), raw=Subquery(human))
    first = held_out.filter(score=3).first().submission
    first.resolved_scores.update(blind_value=3.5)
    trust = assess_trust(trained_prompt)
    assert (trust.stage, trust.may_stop) == ("trusted", True)
    assert "within 1 point on 30 of your 30 scores, and gave exactly the same on 29" in trust.record

    held_out.update(score=6, raw=6)
    assert assess_trust(trained_prompt).stage == "untrusted"
    first.resolved_scores.update(blind_value=None)
    assert "Grade 1 more" in assess_trust(trained_prompt).advice


def test_exemptions_remove_mechanics_penalty_or_machine_score(
    trained_prompt, machine_scored_essays, teacher_client
):
    mechanics_exempt, machine_exempt = machine_scored_essays[1:3]
    assign_new_student(mechanics_exempt, exempt_from_mechanics=True)
    explanation = {"typical": 3, "shares": {"mechanics": -1.2}, "reasons": [], "nearest": []}
    mechanics_exempt.machine_scores.update(score=2, raw=1.8, low=1, high=3, explanation=explanation)
    assert get_grading_state(mechanics_exempt).total.points == 3

    url = f"/students/{assign_new_student(machine_exempt).pk}/"
    submit_form(teacher_client, url, "student_number", exempt_from_machine="on")
    train_and_score()
    assert not machine_exempt.machine_scores.exists()
    assert "exempt from machine scoring" in get_hold_reasons(trained_prompt)[machine_exempt]
    post_review(teacher_client, machine_exempt, "4", release="")
    assert machine_exempt.grades.get().points == 4
    assert machine_exempt.pk not in training_inputs.get_training_essays(trained_prompt)


def test_release_and_export_filter_by_class(trained_prompt, machine_scored_essays, teacher_client):
    groups = [courses.get_or_create_class(trained_prompt.course, name) for name in "AB"]
    for essay, group in zip(machine_scored_essays, groups, strict=False):
        assign_new_student(essay, group=group)
    post_review(teacher_client, machine_scored_essays[0], comment="=SUM(1,2)")
    teacher_client.post(f"/prompts/{trained_prompt.pk}/grades/release/?class={groups[0].pk}")
    assert Grade.objects.get().submission == machine_scored_essays[0]

    url = f"/prompts/{trained_prompt.pk}/gradebook/?class={groups[0].pk}"
    assert '"\'=SUM(1,2)"' in teacher_client.get(url).text
    workbook = CalamineWorkbook.from_filelike(
        io.BytesIO(teacher_client.get(f"{url}&as=xlsx").content)
    )
    [_, row] = workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert (row[2], row[-2]) == ("A", "=SUM(1,2)")


def test_grade_is_visible_to_student_only_while_released(
    trained_prompt, machine_scored_essays, teacher_client, client_factory
):
    essay = machine_scored_essays[2]
    client = client_factory(assign_new_student(essay).user)
    url = f"/essays/{essay.pk}/"
    post_review(teacher_client, essay, "5", comment="Well argued.")
    train_and_score()

    def is_grade_visible():
        page_text = extract_page_text(client.get(url))
        return (
            "of 6" in page_text
            or "Well argued." in page_text
            or client.get(f"{url}report/").status_code == 200
        )

    assert not is_grade_visible()
    client.post(url, {f"score{trained_prompt.traits.get().pk}": 6})
    teacher_client.post(f"{url}release/")
    assert "5 of 6" in extract_page_text(client.get(f"{url}report/"))
    for _ in range(2):
        client.post(f"{url}second-look/", {"reason": "Please."})
    assert essay.regrade_requests.count() == 1
    assert "cannot be deleted" in extract_page_text(
        teacher_client.post(f"{url}delete/", follow=True)
    )
    teacher_client.post(f"{url}withdraw/")
    assert not is_grade_visible()


def test_report_contains_no_other_student_data(
    trained_prompt, machine_scored_essays, teacher_client
):
    trained_prompt.submissions.update(student_name="Someone Else", text="Another's words.")
    Submission.objects.filter(pk=machine_scored_essays[0].pk).update(
        student_name="Ana Diaz", text="My own words."
    )
    teacher_client.post(f"/essays/{machine_scored_essays[0].pk}/release/")
    page_text = extract_page_text(
        teacher_client.get(f"/essays/{machine_scored_essays[0].pk}/report/")
    )
    assert "My own words." in page_text
    assert "A machine scored this essay" in page_text
    assert "Someone Else" not in page_text
    assert "Another's words" not in page_text
    reports_url = f"/prompts/{trained_prompt.pk}/grades/reports/"
    assert extract_page_text(teacher_client.get(reports_url)).count("Your essay") == 1
    teacher_client.post(f"/prompts/{trained_prompt.pk}/grades/release/")
    assert extract_page_text(teacher_client.get(reports_url)).count("Your essay") == 36


@pytest.mark.parametrize("tab", ["", "grades/", "grades/reports/"])
def test_list_pages_have_bounded_query_count(
    trained_prompt, teacher_client, django_assert_max_num_queries, tab
):
    for essay in trained_prompt.submissions.all():
        assign_new_student(essay)
    with django_assert_max_num_queries(100):
        assert teacher_client.get(f"/prompts/{trained_prompt.pk}/{tab}").status_code == 200


@settings(derandomize=True, max_examples=100)
@given(st.lists(st.tuples(st.integers(1, 20), st.floats(0, 1)), min_size=2, max_size=6))
def test_total_is_prorated_when_trait_is_omitted(rows):
    rubric = [Trait(pk=i, name=f"T{i}", minimum=0, maximum=m) for i, (m, _) in enumerate(rows, 1)]
    values = {t: round(share * t.maximum) for t, (_, share) in zip(rubric, rows, strict=True)}
    assert compute_total(rubric, values).points == sum(values.values())
    del values[rubric[0]]
    exempt = compute_total(rubric, values)
    share = sum(values.values()) / sum(trait.maximum for trait in values)
    assert exempt.points == pytest.approx(share * exempt.out_of, abs=0.006)
    assert compute_total(rubric, values | {rubric[1]: None}) is None
