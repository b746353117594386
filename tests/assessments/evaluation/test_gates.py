"""Tests of the release gates and the evidence that they use."""

from assessments.evaluation.models.subgroups import Membership
from assessments.grading.selectors.release_policy import ReleasePolicy
from assessments.ratings.services import ratings
from tests.support.factories import make_prompt
from tests.support.rating_builders import get_essay_quality, import_reads, make_essays, make_version


def get_gate_failures(prompt):
    return {trait.pk: reasons for trait, reasons in ReleasePolicy(prompt, []).gate_failures.items()}


def create_rated_essays(prompt, count):
    essays = make_essays(prompt, count)
    import_reads(
        prompt.traits.get(), [(essay, "ann", get_essay_quality(essay)) for essay in essays]
    )
    return essays


def test_gates_pass_accurate_model_and_fail_lenient_model(prompt, trait):
    essays = create_rated_essays(prompt, 36)
    assert "0 of at least 30" in get_gate_failures(prompt)[trait.pk][0]
    make_version(prompt, {essay: get_essay_quality(essay) for essay in essays})
    assert get_gate_failures(prompt) == {}
    make_version(prompt, {essay: get_essay_quality(essay) + 0.6 for essay in essays})
    assert get_gate_failures(prompt) == {trait.pk: ["The machine scores higher than people do."]}


def test_evidence_excludes_fitted_scores_and_overrides(prompt, trait, teacher):
    make_version(
        prompt,
        {essay: get_essay_quality(essay) for essay in create_rated_essays(prompt, 36)},
        basis="fitted",
    )
    assert "0 of at least 30" in get_gate_failures(prompt)[trait.pk][0]
    overridden, blind = make_essays(prompt, 2)
    make_version(prompt, {overridden: 3, blind: 3})
    ratings.rate_submission(overridden, teacher, {trait: 4}, final=True, saw_machine=True)
    ratings.rate_submission(blind, teacher, {trait: 4}, final=True)
    assert "1 of at least 30" in get_gate_failures(prompt)[trait.pk][0]


def test_fairness_failure_omits_group_name(prompt, trait):
    essays = create_rated_essays(prompt, 120)
    group = essays[1:72:6]
    Membership.objects.bulk_create(
        Membership(submission=essay, category="Language", group="Basque") for essay in group
    )
    make_version(prompt, {essay: get_essay_quality(essay) - (essay in group) for essay in essays})
    (reason,) = get_gate_failures(prompt)[trait.pk]
    assert "fairness" in reason and "Basque" not in reason


def test_copied_prompt_inherits_earlier_evidence(prompt):
    make_version(
        prompt, {essay: get_essay_quality(essay) for essay in create_rated_essays(prompt, 36)}
    )
    copy = make_prompt(prompt.course, copied_from=prompt)
    make_version(copy, {})
    assert get_gate_failures(copy) == {}
