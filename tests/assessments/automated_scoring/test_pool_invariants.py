"""After any order of operations, a stored model holds only the essays that it is permitted."""

from django.db import transaction
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from assessments.automated_scoring.models.pooling import PooledModel
from assessments.automated_scoring.services import pool_membership
from assessments.courses.services import courses
from assessments.privacy.services import deletion
from tests.support import factories
from tests.support.pool_builders import (
    add_essays,
    get_pooled_essays,
    make_assignment,
    run_pool_jobs,
)

OPERATIONS = ("agree", "withdraw", "grade", "delete", "hand_over")


@seed(0)
@settings(
    max_examples=2,
    phases=[Phase.generate],
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(st.permutations([(name, index) for name in OPERATIONS for index in range(3)]))
def test_pooled_models_hold_only_permitted_essays(db, steps):
    with transaction.atomic():
        apply_steps(steps[:8])
        transaction.set_rollback(True)


def apply_steps(steps):
    """Apply `steps` to three courses. At first one teacher has two, and both teachers agree."""
    first, second = factories.make_user(), factories.make_user()
    prompt = make_assignment(first)
    teachers = {prompt: first} | {make_assignment(user, prompt): user for user in (first, second)}
    prompts, agreed = list(teachers), {first, second}
    graded = {prompt: add_essays(prompt, 2, teacher) for prompt, teacher in teachers.items()}
    for prompt, teacher in teachers.items():
        pool_membership.set_consent(prompt.rubric, teacher, True)
        add_essays(prompt, 1)
    run_pool_jobs()
    assert [len(get_pooled_essays(prompt)) for prompt in prompts] == [4, 4, 4]

    for name, index in steps:
        prompt, teacher = prompts[index], teachers[prompts[index]]
        if name in ("agree", "withdraw"):
            pool_membership.set_consent(prompt.rubric, teacher, name == "agree")
            (agreed.add if name == "agree" else agreed.discard)(teacher)
        elif name == "grade":
            graded[prompt] += add_essays(prompt, 1, teacher)
        elif name == "delete":
            deletion.delete_essay(graded[prompt].pop(), teacher)
        else:
            teachers[prompt] = factories.make_user(course=prompt.course, role="teacher")
            courses.delete_enrolment(prompt.course.enrolments.get(user=teacher))
        run_pool_jobs()
        for target, owner in teachers.items():
            permitted = {
                essay
                for source, other in teachers.items()
                if source != target and (other == owner or {owner, other} <= agreed)
                for essay in graded[source]
            }
            held = get_pooled_essays(target)
            assert held <= permitted
            assert bool(held) == bool(permitted)
        for pooled_model in PooledModel.objects.all():
            assert pooled_model.essays.count() == pooled_model.essay_count
