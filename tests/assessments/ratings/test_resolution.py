"""Tests of the resolution of ratings into human scores."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assessments.assignments.models.prompts import Trait
from assessments.automated_scoring.models.flags import Flag
from assessments.evaluation.models.analyses import GateCheck
from assessments.ratings.models.plans import ScoringPlan
from assessments.ratings.models.ratings import Rating, ResolvedScore
from assessments.ratings.selectors.resolution import ScoreResolver
from assessments.ratings.services import plans, ratings
from scoring.errors import InputError
from tests.support.rating_builders import make_essays, make_version

Purpose = Rating.Purpose
SUMMED = {"minimum": 2, "maximum": 12, "rater_minimum": 1, "rater_maximum": 6, "resolution": "sum"}


def resolve_marks(marks, trait=None, **plan):
    """Resolve `marks`, each a score, a code, or a pair of one and other `Rating` fields."""
    rows = []
    for number, mark in enumerate(marks):
        mark, fields = mark if isinstance(mark, tuple) else (mark, {})
        value, code = (None, mark) if isinstance(mark, str) else (mark, "")
        fields = {"rater_name": f"r{number}", **fields}
        rows.append(Rating(submission_id=1, value=value, code=code, **fields))
    trait = Trait(pk=1, **{"minimum": 1, "maximum": 6, **(trait or {})})
    plan = ScoringPlan(prompt_id=1, **{"second_read_share": 0, **plan})
    return ScoreResolver(trait, plan).resolve(rows)


def get_outcome(*arguments, **options):
    resolved = resolve_marks(*arguments, **options)
    return resolved.code or resolved.value, resolved.basis, resolved.needs


ADJUDICATED = {"purpose": Purpose.ADJUDICATION}


@pytest.mark.parametrize(
    ("marks", "trait", "expected"),
    [
        ([3], {}, (3, "single", "")),
        ([3, 4], {}, (3.5, "mean", "")),
        ([3, 4], {"resolution": "higher"}, (4, "higher", "")),
        ([3, 4], SUMMED, (7, "sum", "")),
        ([3], SUMMED, (6, "single", "")),
        ([2, 4], {}, (3, "mean", "adjudication")),
        ([2, 4, (4, ADJUDICATED)], {}, (4, "adjudicated", "")),
        ([2, 4, (5, ADJUDICATED)], SUMMED, (10, "adjudicated", "")),
        (["off_topic"], {}, ("off_topic", "code", "second")),
        (["off_topic", "off_topic"], {}, ("off_topic", "code", "")),
        (["off_topic", "blank"], {}, ("blank", "code", "adjudication")),
        (["off_topic", 4], {}, (4, "score_over_code", "adjudication")),
        (["off_topic", 4, ("off_topic", ADJUDICATED)], {}, ("off_topic", "adjudicated", "")),
        ([1, 6, (2, {"is_final": True})], {}, (2, "final", "")),
        ([1, (5, {"rater_name": "r0"})], {}, (5, "single", "")),
        ([3, (6, {"rater_name": "r0", "purpose": Purpose.REMARK})], {}, (3, "single", "")),
        ([(1, {"withdrawn": True}), 4], {}, (4, "single", "")),
    ],
)
def test_rating_combinations_resolve_to_expected_outcome(marks, trait, expected):
    assert get_outcome(marks, trait) == expected


def test_unlimited_gap_never_requires_adjudication():
    assert get_outcome([1, 6], allowed_gap=None) == (3.5, "mean", "")


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.integers(1, 6), min_size=1, max_size=4),
    st.sampled_from([{}, {"resolution": "higher"}, SUMMED]),
)
def test_resolved_score_is_order_independent_and_bounded_by_reads(reads, trait):
    value = get_outcome(reads, trait)[0] / (2 if trait is SUMMED else 1)
    assert get_outcome(reads, trait) == get_outcome(reads[::-1], trait)
    assert min(reads) <= value <= max(reads)


def test_agreement_excludes_routed_reads_and_overrides():
    routed = [2, (3, {"purpose": Purpose.ROUTED})]
    resolved = resolve_marks(routed)
    assert (resolved.value, resolved.blind_value, resolved.blind_reads) == (2.5, 2, [2])
    # An essay of the random sample would have had its second read anyway.
    assert resolve_marks(routed, second_read_share=100).blind_reads == [2, 3]
    override = (5, {"is_final": True, "saw_machine": True})
    assert (resolve_marks([override]).value, resolve_marks([override]).blind_value) == (5, None)
    # A teacher's override retracts no rater's read.
    assert resolve_marks([3, override]).blind_value == 3


BLIND = {"is_final": True, "rater_name": "teacher"}
INFORMED = {**BLIND, "saw_machine": True}


@pytest.mark.parametrize(
    ("marks", "expected"),
    [
        ([(1, BLIND), (4, BLIND)], (4, 4)),
        ([(1, BLIND), (4, INFORMED)], (4, None)),
        ([(1, BLIND), (4, {**INFORMED, "rater_name": "colleague"})], (4, None)),
        ([(1, BLIND), ("off_topic", INFORMED)], (None, None)),
        ([(4, BLIND), (4, INFORMED)], (4, 4)),
        ([(4, BLIND), (2, INFORMED), (4, INFORMED)], (4, 4)),
        ([(1, BLIND), (3, INFORMED), (4, BLIND)], (4, None)),
        ([(3, {**INFORMED, "withdrawn": True}), (4, BLIND)], (4, None)),
        ([(1, {"rater_name": "ann"}), (4, {"rater_name": "ann", "saw_machine": True})], (4, None)),
    ],
)
def test_evidence_excludes_retracted_rating(marks, expected):
    score = resolve_marks(marks)
    assert (score.value, score.blind_value) == expected


def test_sample_size_matches_share_and_is_monotonic():
    def get_sample(share):
        plan = ScoringPlan(prompt_id=7, second_read_share=share)
        return {pk for pk in range(5000) if plan.is_sampled(pk)}

    assert 900 < len(get_sample(20)) < 1100
    assert (
        set()
        == get_sample(0)
        < get_sample(20)
        < get_sample(50)
        < get_sample(100)
        == set(range(5000))
    )


def test_machine_second_read_requires_passed_gates_and_no_flag(
    prompt, trait, course_administrator, raters
):
    agreed, disputed, flagged = essays = make_essays(prompt, 3)
    version = make_version(prompt, dict.fromkeys(essays, 3))
    Flag.objects.create(submission=flagged, kind="repeated", reason="Twice.")
    plans.save_plan(prompt, course_administrator, {"machine_reads": True, "second_read_share": 0})
    plans.set_window(prompt, course_administrator, True)
    for essay, mark in ((agreed, 3), (disputed, 5), (flagged, 3)):
        ratings.rate_submission(essay, raters[0], {trait: mark})

    def get_states():
        return list(ResolvedScore.objects.order_by("submission").values_list("basis", "needs"))

    assert get_states() == [("single", "stand_in")] * 3
    GateCheck.objects.create(version=version, trait=trait, state="pass", verdict={})
    ratings.recompute_resolved_scores(trait)
    assert get_states() == [("confirmed", ""), ("single", "second"), ("single", "stand_in")]


def test_rule_change_is_retroactive_and_audited(prompt, trait, course_administrator, raters):
    (essay,) = make_essays(prompt, 1)
    for rater, mark in zip(raters, (2, 4), strict=False):
        ratings.rate_submission(essay, rater, {trait: mark})
    plans.save_plan(prompt, course_administrator, {"allowed_gap": 2}, "sum")
    trait.refresh_from_db()
    assert (str(trait.scale), str(trait.rater_scale)) == ("2 to 12", "1 to 6")
    assert ResolvedScore.objects.values_list("value", "needs").get() == (6, "")
    plans.save_plan(prompt, course_administrator, {"allowed_gap": 1}, "higher")
    assert ResolvedScore.objects.values_list("value", "needs").get() == (4, "adjudication")
    entry = prompt.audit_entries.first()
    assert (entry.actor_name, entry.summary) == (
        "chief",
        "Changed largest gap between two reads from 2 to 1; "
        "the rule for Overall from sum to higher",
    )


def test_final_scores_prevent_scale_change(prompt, trait, course_administrator):
    ratings.rate_submission(make_essays(prompt, 1)[0], course_administrator, {trait: 5}, final=True)
    with pytest.raises(InputError, match="final scores from 1 to 6"):
        plans.save_plan(prompt, course_administrator, {}, "sum")


def test_correction_audit_entries_are_deleted_with_essay(prompt, trait, raters):
    (essay,) = make_essays(prompt, 1)
    ratings.rate_submission(essay, raters[0], {trait: 2})
    ratings.rate_submission(essay, raters[0], {trait: "off_topic"})
    assert [entry.summary for entry in essay.audit_entries.all()] == [
        "Read: Overall off topic (was 2)",
        "Read: Overall 2",
    ]
    essay.delete()
    assert not prompt.audit_entries.exists()
