"""The rules on which prompts' grades may train the models of another prompt."""

from collections.abc import Collection, Iterable
from functools import cached_property

from django.db.models import Count, Exists, OuterRef, Q

from assessments.assignments.models.audit import AuditEntry
from assessments.assignments.models.prompts import Prompt, Trait
from assessments.automated_scoring.models.pooling import DetachedCopy, PoolConsent, PooledModel
from assessments.courses.models import Enrolment, Role

POOLING_METHOD = "combined"
GRADING_ACTIONS = (AuditEntry.Action.RATING, AuditEntry.Action.GRADE)


def get_grading_teacher_ids(course_ids: Collection[int]) -> dict[int, list[int]]:
    """Return, by course id, the enrolled teachers who have graded there, or else the first one.

    An enrolment alone does not count, because a teacher can enrol a colleague without asking.
    """
    entries = AuditEntry.objects.filter(
        prompt__course=OuterRef("course"), actor=OuterRef("user"), action__in=GRADING_ACTIONS
    )
    enrolments = (
        Enrolment.objects.filter(course__in=course_ids, role=Role.TEACHER)
        .annotate(has_graded=Exists(entries))
        # An administrator who creates a course for a teacher is enrolled before them.
        .order_by("-has_graded", "user__is_superuser", "pk")
    )
    teacher_ids: dict[int, list[int]] = {course_id: [] for course_id in course_ids}
    for course_id, user_id, has_graded in enrolments.values_list("course", "user", "has_graded"):
        if has_graded or not teacher_ids[course_id]:
            teacher_ids[course_id].append(user_id)
    return teacher_ids


def get_main_teacher_id(course_id: int) -> int | None:
    """Return the teacher who has graded most in the course, or None if it has no teacher."""
    teacher_ids = get_grading_teacher_ids([course_id])[course_id]
    if len(teacher_ids) < 2:
        return next(iter(teacher_ids), None)
    entries = AuditEntry.objects.filter(
        prompt__course=course_id, actor__in=teacher_ids, action=AuditEntry.Action.RATING
    )
    counts = dict(entries.order_by().values_list("actor").annotate(Count("pk")))
    return max(teacher_ids, key=lambda teacher_id: counts.get(teacher_id, 0))


def uses_pooled_model(prompt: Prompt) -> bool:
    return prompt.kind == Prompt.Kind.ESSAY and prompt.method == POOLING_METHOD


def is_in_pool(prompt: Prompt) -> bool:
    """Return True if another prompt has the rubric of `prompt`, or is its copy or original."""
    related = Prompt.objects.filter(Q(rubric=prompt.rubric_id) | Q(copied_from=prompt.pk))
    return prompt.copied_from_id is not None or related.exclude(pk=prompt.pk).exists()


def has_pooled_traces(prompt: Prompt) -> bool:
    """Return True if `prompt` has a pooled model or is held by one, even of a former rubric."""
    holders = PooledModel.objects.filter(essays__prompt=prompt)
    return prompt.pooled_models.exists() or holders.exists()


def get_dependent_prompt_ids(prompt_ids: Collection[int]) -> set[int]:
    """Return `prompt_ids`, and the prompts whose models hold, or may come to hold, their essays."""
    rubric_ids = Prompt.with_hidden.filter(pk__in=prompt_ids).values("rubric")
    dependent_ids = set(
        Prompt.with_hidden.filter(rubric__in=rubric_ids).values_list("pk", flat=True)
    )
    frontier = dependent_ids
    while frontier:
        copies = Prompt.with_hidden.filter(copied_from__in=frontier)
        frontier = set(copies.values_list("pk", flat=True)) - dependent_ids
        dependent_ids = dependent_ids | frontier
    # A prompt that has moved to another rubric keeps the models that it had.
    moved = Prompt.with_hidden.exclude(pk__in=dependent_ids).filter(
        pooled_models__essays__prompt__in=dependent_ids
    )
    return dependent_ids.union(moved.values_list("pk", flat=True).distinct())


def get_shared_traits(prompt: Prompt, sources: Iterable[Prompt]) -> dict[Trait, Trait]:
    """Map each trait of `sources` to the trait of `prompt` on which a score means the same."""
    traits = {
        (trait.uid, trait.scale, trait.notation): trait
        for trait in Trait.objects.filter(prompt=prompt)
    }
    return {
        source_trait: trait
        for source_trait in Trait.objects.filter(prompt__in=sources)
        if (trait := traits.get((source_trait.uid, source_trait.scale, source_trait.notation)))
    }


class PoolPolicy:
    """A snapshot of the teachers and consents that decide whose grades train whose models.

    It accepts any prompt, and needs the fewest queries for those of the rubric `rubric_id`.
    """

    def __init__(self, rubric_id: int) -> None:
        self._rubric_id = rubric_id
        self._prompts: dict[int, list[Prompt]] = {}
        self._consents: dict[int, dict[int, bool]] = {}
        self._inherited: dict[int, list[Prompt]] = {}

    def get_prompts(self, rubric_id: int) -> list[Prompt]:
        """Return the prompts of a rubric, newest first."""
        if rubric_id not in self._prompts:
            prompts = Prompt.objects.filter(rubric=rubric_id).select_related("course")
            self._prompts[rubric_id] = list(prompts.order_by("-pk"))
        return self._prompts[rubric_id]

    def get_teacher_ids(self, course_id: int) -> set[int]:
        """Return the course's teachers, as `get_grading_teacher_ids` defines them."""
        if course_id not in self._teacher_ids:
            self._teacher_ids |= get_grading_teacher_ids([course_id])
        return set(self._teacher_ids[course_id])

    def get_consents(self, rubric_id: int) -> dict[int, bool]:
        """Return the latest decision of each teacher who has made one, by user id."""
        if rubric_id not in self._consents:
            consents = PoolConsent.objects.filter(rubric=rubric_id)
            self._consents[rubric_id] = dict(consents.values_list("teacher", "is_given"))
        return self._consents[rubric_id]

    def has_consent(self, course_id: int, rubric_id: int) -> bool:
        """Return True if the course has a teacher, and each has agreed to pool the rubric."""
        teacher_ids, consents = self.get_teacher_ids(course_id), self.get_consents(rubric_id)
        return bool(teacher_ids) and all(map(consents.get, teacher_ids))

    def has_common_teacher(self, source: Prompt, target: Prompt) -> bool:
        """Return True if the prompts are in one course, or in two courses of one teacher."""
        return source.course_id == target.course_id or bool(
            self.get_teacher_ids(source.course_id) & self.get_teacher_ids(target.course_id)
        )

    def is_permitted(self, source: Prompt, target: Prompt) -> bool:
        """Return True if a model of `target` may hold traces of the essays of `source`."""
        if self.has_common_teacher(source, target):
            return True
        if all(self.has_consent(row.course_id, source.rubric_id) for row in (source, target)):
            return True
        return self.is_inherited(source, target)

    def is_inherited(self, source: Prompt, target: Prompt) -> bool:
        """Return True if `target` may learn from `source` because it is a copy of it."""
        # A copy is made by someone who manages both courses. A teacher's withdrawal overrides it.
        consents = self.get_consents(source.rubric_id)
        return source in self._get_inherited(target) and all(
            consents.get(teacher_id, True) for teacher_id in self.get_teacher_ids(source.course_id)
        )

    def get_sources(self, prompt: Prompt) -> list[Prompt]:
        """Return the other prompts whose grades train the next model of `prompt`, newest first."""
        ancestors = prompt.get_ancestors()
        candidates = {*ancestors}
        if uses_pooled_model(prompt):
            candidates.update(
                source
                for source in self.get_prompts(prompt.rubric_id)
                # The grades of a demo course are model-labelled.
                if source != prompt and (prompt.course.is_demo or not source.course.is_demo)
            )
        sources = (
            source
            for source in candidates
            if (source.language, source.kind) == (prompt.language, prompt.kind)
            and self.is_permitted(source, prompt)
        )
        return sorted(sources, key=lambda source: -source.pk)

    def get_earlier_terms(self, prompt: Prompt) -> list[Prompt]:
        """Return the sources whose graded essays count as those of `prompt` itself.

        These are its originals with the same task and school year. A method without a pooled
        model has no other way to learn from an original, so it uses them all.
        """
        ancestors = prompt.get_ancestors()
        sources = self.get_sources(prompt) if ancestors else []
        return [
            ancestor
            for ancestor in ancestors
            if ancestor in sources
            and (not uses_pooled_model(prompt) or _is_same_task(ancestor, prompt))
        ]

    def get_pooled_sources(self, prompt: Prompt) -> list[Prompt]:
        """Return the sources of the pooled model of `prompt`, newest first."""
        earlier_terms = self.get_earlier_terms(prompt)
        return [source for source in self.get_sources(prompt) if source not in earlier_terms]

    @cached_property
    def _teacher_ids(self) -> dict[int, list[int]]:
        return get_grading_teacher_ids({row.course_id for row in self.get_prompts(self._rubric_id)})

    def _get_inherited(self, prompt: Prompt) -> list[Prompt]:
        """Return the ancestors of `prompt`, up to the first copy that no longer inherits grades."""
        if prompt.pk not in self._inherited:
            is_detached = DetachedCopy.objects.filter(prompt=prompt).exists()
            original = None if is_detached else prompt.copied_from
            inherited = [original, *self._get_inherited(original)] if original else []
            self._inherited[prompt.pk] = inherited
        return self._inherited[prompt.pk]


def _is_same_task(first: Prompt, second: Prompt) -> bool:
    school_years = {first.course.school_year, second.course.school_year} - {None}
    return first.text.split() == second.text.split() and len(school_years) < 2
