"""Actions and queries that the tests of replacing, assigning and rubric editing share."""

from assessments.grading.selectors.grading_states import get_grading_state
from assessments.grading.services import grades


def release_grade(essay, teacher, score=4, comment="Well argued."):
    """Give every trait `score`, and release the grade."""
    scores = dict.fromkeys(essay.prompt.traits.all(), score)
    follows = essay.reviews.values_list("pk", flat=True).last()
    grades.save_review(
        essay,
        teacher,
        assigned=scores,
        accepted={},
        comment=comment,
        saw_machine=False,
        follows=follows,
    )
    grades.release_grade(essay, teacher)


def get_current_essays(prompt):
    """Return the writer and text of each current essay, in order of arrival."""
    return [(essay.writer, essay.text) for essay in prompt.submissions.filter(replacement=None)]


def get_grade_label(essay):
    essay.refresh_from_db()
    grade = get_grading_state(essay).grade
    return grade and grade.label
