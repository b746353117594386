"""A half-graded class of any size, and the requests with which its next essay opens."""

from itertools import product
from string import ascii_lowercase

from django.contrib.auth.models import User
from django.urls import reverse

from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.models.flags import Flag
from assessments.courses.models import Enrolment
from assessments.grading.models import Annotation, BankComment, Review
from assessments.ratings.models.ratings import Rating
from assessments.ratings.services import ratings
from tests.support.factories import generate_essay_text, make_prompt
from tests.support.rating_builders import make_version
from tests.support.workspace import RUBRIC


def make_half_graded_class(course, teacher, essay_count):
    """Create a prompt whose essays have about 400 words each and a machine score.

    A sixth are graded blind and a third accepted, each with three comments. A tenth are flagged.
    """
    prompt = make_prompt(course, traits=RUBRIC)
    traits, names = list(prompt.traits.all()), map("".join, product(ascii_lowercase, repeat=3))
    students = User.objects.bulk_create(
        User(username=f"{prompt.pk}-{index}", first_name=f"Jo{name}", last_name=f"Mc{name[::-1]}")
        for index, name in zip(range(essay_count), names, strict=False)
    )
    Enrolment.objects.bulk_create(
        Enrolment(course=course, user=student, role="student") for student in students
    )
    text = "\n\n".join(generate_essay_text(5, seed) for seed in range(4))
    essays = Submission.objects.bulk_create(
        Submission(prompt=prompt, student=student, text=text) for student in students
    )
    nearest = [{"id": essay.external_id, "score": 3} for essay in essays[:3]]
    explanation = {"typical": 3, "shares": {}, "reasons": [], "nearest": nearest}
    version = make_version(
        prompt, dict.fromkeys(essays, 3), low=2, high=4, doubt=0.5, explanation=explanation
    )
    ranked_ids = [essay.external_id for essay in reversed(essays)]
    prompt.versions.filter(pk=version.pk).update(next_to_grade=ranked_ids)
    flagged = essays[1::10]
    Flag.objects.bulk_create(Flag(submission=row, kind="other", reason="Odd.") for row in flagged)
    graded, accepted = essays[: essay_count // 6], essays[essay_count // 6 : essay_count // 2]
    rows = [ratings.build_rating(row, t, teacher.pk, 3, True) for row in graded for t in traits]
    ratings.store_resolved_scores(Rating.objects.bulk_create(rows))
    Review.objects.bulk_create(Review(submission=row, reviewer=teacher) for row in graded)
    Review.objects.bulk_create(
        Review(
            submission=row,
            reviewer=teacher,
            accepted={str(trait.pk): 3 for trait in traits},
            flag_states={"other": Flag.State.OPEN} if row in flagged else {},
        )
        for row in accepted
    )
    Annotation.objects.bulk_create(
        Annotation(submission=row, author=teacher, start=start, end=30, text=f"{row.pk} {start}")
        for row in (*graded, *accepted)
        for start in range(3)
    )
    BankComment.objects.bulk_create(
        BankComment(owner=teacher, text=f"Bank comment {index}", use_count=2) for index in range(40)
    )
    return prompt


def list_next_essay_urls(prompt):
    """Return the URL that opens the next essay, by way of getting there. Each redirects."""
    return {
        "Calibrate": reverse("calibrate", args=[prompt.pk]),
        "Review": reverse("review", args=[prompt.pk]),
        "Next, by name": reverse("next-essay", args=[prompt.submissions.last().pk]),
    }
