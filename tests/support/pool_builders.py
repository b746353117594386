"""Courses whose prompts share a rubric, and helpers that run and inspect their pooled training."""

from django.db.models.functions import Now

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.models.pooling import POOL_REFRESH_JOB_KIND
from assessments.automated_scoring.selectors.training_summary import get_training_summary
from assessments.courses.services import courses
from assessments.jobs import runner
from assessments.jobs.models import Job
from assessments.ratings.services import ratings
from tests.support import factories


def make_assignment(teacher, original=None, *, course=None, **fields):
    """Create a prompt on the rubric of `original`, in `course` or in a new course of `teacher`."""
    course = course or courses.create_course(f"Course of {teacher}", teacher)
    return factories.make_prompt(course, rubric=original and original.rubric, **fields)


def add_essays(prompt, count, grader=None, *, offset=0):
    """Submit `count` unique essays of quality 1, 2, ... 6, 1, ..., and return them.

    `grader` gives each its quality plus `offset`, within the scale.
    """
    start = prompt.submissions.count()
    entries = [
        (f"e{index}", generate_unique_text(index % 6 + 1, f"{prompt.pk} {index}"))
        for index in range(start, start + count)
    ]
    essays = factories.submit_essay_batch(prompt, entries)
    for index, essay in enumerate(essays if grader else (), start):
        grade_essay(essay, grader, min(max(index % 6 + 1 + offset, 1), 6))
    return essays


def generate_unique_text(quality, seed):
    return f"{factories.generate_essay_text(quality, seed)} We counted {seed} hives."


def grade_essay(essay, grader, score):
    marks = dict.fromkeys(essay.prompt.traits.all(), score)
    ratings.rate_submission(essay, grader, marks, final=True)


def run_pool_jobs():
    """Run the training and scoring jobs, and the refresh jobs without their delay."""
    factories.train_and_score()
    Job.objects.filter(kind=POOL_REFRESH_JOB_KIND).update(due_at=Now())
    runner.run_due_jobs((POOL_REFRESH_JOB_KIND, "train", "score"))
    assert list(Job.objects.filter(state="failed").values_list("kind", "error")) == []


def get_source_counts(prompt):
    """Return the number of grades of each other prompt that the active version has learnt."""
    summary = get_training_summary(Prompt.objects.get(pk=prompt.pk))
    assert summary.is_trained
    return {Prompt.objects.get(pk=pk): count for pk, count in summary.source_counts.items()}


def get_pooled_essays(prompt):
    """Return the essays of other prompts that any stored pooled model of `prompt` holds."""
    return set(Submission.with_hidden.filter(pooled_models__prompt=prompt))


def get_raw_scores(essays):
    return [essay.machine_scores.get(is_current=True).raw for essay in essays]
