"""Selection of the grades for a prompt's pooled model, and the policy on refitting it."""

import json
import math
import zlib
from dataclasses import asdict, dataclass
from datetime import timedelta
from functools import cached_property
from itertools import chain

from django.utils import timezone

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.models.submissions import Submission
from assessments.assignments.selectors import scoring_tasks
from assessments.automated_scoring.models.pooling import PooledModel
from assessments.automated_scoring.selectors import human_grades, training_inputs
from assessments.automated_scoring.selectors.human_grades import HumanGrade
from assessments.automated_scoring.selectors.pool_sources import PoolPolicy, get_shared_traits
from scoring.task import PooledPrompt

# A refit is immediate once this many grades, and this fraction of those it used, have changed.
MIN_CHANGED_GRADES = 5
MIN_CHANGED_RATIO = 0.2
# A smaller change is learnt once the last fit has this age.
MIN_REFIT_INTERVAL = timedelta(minutes=5)


@dataclass(frozen=True)
class PoolInputs:
    """The sampled grades of other prompts. It holds no essay's text."""

    # By source prompt, newest first, and then by submission id.
    grades: dict[Prompt, dict[int, HumanGrade]]
    shared_traits: dict[Trait, Trait]

    @cached_property
    def checksums(self) -> dict[str, int]:
        """By submission id, a checksum of the grade and of its prompt's wording and school year."""
        return {
            str(pk): zlib.crc32(
                json.dumps(
                    [asdict(grade), source.text, source.course.school_year], sort_keys=True
                ).encode()
            )
            for source, grades in self.grades.items()
            for pk, grade in grades.items()
        }

    def count_changes(self, pooled_model: PooledModel | None) -> int:
        """Return the number of grades that are new, corrected or gone since `pooled_model`."""
        old, new = pooled_model.grade_checksums if pooled_model else {}, self.checksums
        return sum(old.get(pk) != new.get(pk) for pk in old.keys() | new.keys())

    def is_refit_due(self, pooled_model: PooledModel | None) -> bool:
        """Return True if the changes since `pooled_model` are many, or have waited long enough."""
        change_count = self.count_changes(pooled_model)
        if not (pooled_model and self.grades and change_count):
            return change_count > 0
        threshold = max(MIN_CHANGED_GRADES, math.ceil(MIN_CHANGED_RATIO * pooled_model.essay_count))
        age = timezone.now() - pooled_model.fitted_at
        return change_count >= threshold or age >= MIN_REFIT_INTERVAL

    def load_prompts(self) -> list[PooledPrompt]:
        """Return each source with its texts. An essay's id is its submission's primary key."""
        return [
            PooledPrompt(
                str(source.pk),
                scoring_tasks.build_task(
                    source,
                    [
                        target
                        for trait, target in self.shared_traits.items()
                        if trait.prompt_id == source.pk
                    ],
                ),
                tuple(
                    training_inputs.build_essay(str(essay.pk), essay, grades[essay.pk])
                    for essay in Submission.with_hidden.filter(pk__in=grades)
                ),
            )
            for source, grades in self.grades.items()
        ]


def select_pool_inputs(prompt: Prompt, policy: PoolPolicy) -> PoolInputs:
    """Return a bounded sample of the grades on the rubric that `policy` permits for `prompt`."""
    sources = policy.get_pooled_sources(prompt)
    if not sources:
        return PoolInputs({}, {})
    # It loads the scoring engine, which the web process does not need.
    from scoring.rubric_training import sample_essay_ids

    shared_traits = get_shared_traits(prompt, sources)
    graded = human_grades.filter_graded(
        human_grades.get_shareable_submissions(sources), shared_traits
    )
    candidate_ids: dict[str, list[str]] = {str(source.pk): [] for source in sources}
    for source_id, pk in graded.values_list("prompt", "pk"):
        candidate_ids[str(source_id)].append(str(pk))
    sampled_ids = sample_essay_ids(candidate_ids)
    sampled = Submission.with_hidden.filter(pk__in=list(chain(*sampled_ids.values())))
    # An essay that was also handed in here must not be scored by a model trained on its grade.
    sampled = sampled.exclude(text__in=prompt.submissions.order_by().values("text"))
    grades = human_grades.load_shareable_grades(sampled, shared_traits)
    grades_by_source = {}
    for source in sources:
        if pks := grades.keys() & map(int, sampled_ids.get(str(source.pk), ())):
            grades_by_source[source] = {pk: grades[pk] for pk in sorted(pks)}
    return PoolInputs(grades_by_source, shared_traits)


def get_current_pooled_model(prompt: Prompt) -> PooledModel | None:
    return PooledModel.objects.filter(prompt=prompt, is_current=True).defer("archive").first()
