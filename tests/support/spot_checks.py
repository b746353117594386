"""A class with synthetic machine scores, on a rubric that has one fully graded earlier prompt."""

from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.models.pooling import PooledModel
from assessments.automated_scoring.models.versions import ModelVersion
from assessments.grading.selectors import acceptance, calibration
from assessments.grading.selectors.release_policy import build_release_summary
from assessments.grading.services import acceptance as acceptance_service
from assessments.ratings.services import ratings
from tests.support.factories import make_prompt
from tests.support.rating_builders import get_essay_quality, import_reads, make_essays, make_version


class SpotCheckDriver:
    """28 essays whose machine scores equal their quality, and are provisional."""

    def __init__(self, course, teacher, traits=None):
        self.teacher, self.earlier = teacher, make_prompt(course, traits=traits, title="Wasps")
        graded = make_essays(self.earlier, 28)
        for trait in self.earlier.traits.all():
            # Two grades in five are one point above the machine's score.
            import_reads(
                trait,
                [
                    (essay, "ann", min(get_essay_quality(essay) + (index % 5 in (0, 3)), 6))
                    for index, essay in enumerate(graded)
                ],
            )
        make_version(self.earlier, {essay: get_essay_quality(essay) for essay in graded})
        self.prompt = make_prompt(course, traits=traits, rubric=self.earlier.rubric)
        self.essays, self.url = make_essays(self.prompt, 28), f"/prompts/{self.prompt.pk}/"
        self.pooled_model = PooledModel.objects.create(
            prompt=self.prompt, essay_count=28, prompt_count=1
        )
        self.rescore_essays()

    def rescore_essays(self, overrides=None):
        """Activate a new version. `overrides` maps essays to other scores than their quality."""
        essays = Submission.objects.filter(prompt=self.prompt)
        scores = {essay: get_essay_quality(essay) for essay in essays} | (overrides or {})
        version = make_version(self.prompt, scores, provisional=True, low=1, high=6)
        ModelVersion.objects.filter(pk=version.pk).update(
            pooled_model=self.pooled_model, graded_count=0
        )
        self.prompt.refresh_from_db()

    def grade_next_essays(self, count=5, get_score=lambda quality, trait: quality):
        """Grade blind in the order of Calibrate, without retraining. Return the essays."""
        essays = []
        for _ in range(count):
            essays.append(essay := calibration.get_next_essay(self.prompt, []))
            quality = get_essay_quality(essay)
            scores = {trait: get_score(quality, trait) for trait in self.prompt.traits.all()}
            ratings.rate_submission(essay, self.teacher, scores, final=True)
        self.clear_jobs()
        return essays

    def clear_jobs(self):
        self.prompt.jobs.all().delete()

    def get_summary(self):
        return build_release_summary(self.prompt)

    def get_offer(self):
        return acceptance.build_offer(self.get_summary())

    def get_fingerprints(self):
        return {
            state.essay.pk: acceptance.compute_score_fingerprint(state)
            for state in self.get_offer().acceptable
        }

    def accept_rest(self):
        return acceptance_service.accept_essays(self.prompt, self.get_fingerprints(), self.teacher)
