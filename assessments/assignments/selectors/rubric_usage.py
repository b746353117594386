"""Which prompts use which rubrics."""

from django.contrib.auth.models import User
from django.db.models import Count, OuterRef, QuerySet, Subquery

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.rubrics import Rubric
from assessments.assignments.permissions.access import get_managed_prompts_for
from assessments.courses.models import Course


def find_last_used_rubric(user: User, course: Course) -> Rubric | None:
    """Return the unarchived rubric of the newest prompt in `course`, or else in those of `user`."""
    prompts = get_managed_prompts_for(user).filter(rubric__is_archived=False)
    prompts = prompts.select_related("rubric").order_by("-pk")
    enrolled = prompts.filter(course__in=user.enrolments.values("course"), course__is_demo=False)
    prompt = prompts.filter(course=course).first() or enrolled.first()
    return prompt.rubric if prompt else None


def annotate_prompt_counts(rubrics: QuerySet[Rubric]) -> QuerySet[Rubric]:
    """Add `prompt_count`, which is None for a rubric without prompts."""
    prompts = Prompt.objects.filter(rubric=OuterRef("pk")).order_by().values("rubric")
    return rubrics.annotate(prompt_count=Subquery(prompts.annotate(n=Count("pk")).values("n")))
