"""Test data factories. The `make_` functions write rows directly, and queue no jobs."""

import itertools
import random

from django.contrib.auth.models import User

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.models.submissions import Submission
from assessments.assignments.services import rubrics, submissions
from assessments.courses.models import Course, Enrolment
from assessments.imports.services import imports
from assessments.jobs import runner

PASSWORD = "correct horse battery"
_serial = itertools.count(1)

WEAK_SENTENCES = [
    "Bees are good.",
    "I like bees alot.",
    "They fly and they make hunny.",
    "Bees go to flowers.",
    "It is bad if they die.",
    "We need them for food and stuff.",
    "Thats why bees are importent.",
    "They live in a hive.",
]
STRONG_SENTENCES = [
    "While gathering nectar, a bee carries pollen from one blossom to another.",
    "Consequently, orchards depend on healthy colonies for their harvest.",
    "Pesticides can disturb the navigation that guides foragers home.",
    "For example, almond growers rent thousands of hives every spring.",
    "However, parasites such as mites weaken a colony before winter arrives.",
    "Planting wildflowers beside fields restores the habitat that pollinators have lost.",
    "Researchers have shown that a varied diet strengthens their resistance to disease.",
    "Because wild plants also rely on insects, entire ecosystems would suffer without them.",
    "Farmers could protect them by spraying in the evening, when few are flying.",
    "A returning worker dances to tell the others where the richest flowers grow.",
    "In conclusion, protecting bees is a practical way to protect our food supply.",
    "Cities can help too, since gardens and parks offer blossoms through the summer.",
]


def generate_essay_text(quality, seed=0):
    """Return an essay on bees whose length and quality increase with `quality`, from 1 to 6."""
    rng = random.Random(f"{quality}:{seed}")
    sentences = rng.sample(WEAK_SENTENCES, rng.randint(3, 5) - quality // 3)
    sentences += rng.sample(STRONG_SENTENCES, max(0, 2 * quality - 2 - rng.randint(0, 1)))
    rng.shuffle(sentences)
    return " ".join(sentences)


def build_essay_csv(graded=30, ungraded=6):
    """Return CSV bytes with the columns id, text, score, rater1 and rater2, scored from 1 to 6."""
    lines = ["id,text,score,rater1,rater2"]
    for index in range(graded + ungraded):
        quality = index % 6 + 1
        second = max(1, quality - (index % 5 == 0))
        ratings = f"{quality},{quality},{second}" if index < graded else ",,"
        lines.append(f'e{index},"{generate_essay_text(quality, index)}",{ratings}')
    return "\n".join(lines).encode()


def make_user(name=None, *, course=None, role="student", superuser=False):
    """Create a user with the password `PASSWORD`, enrolled in `course` unless that is None."""
    user = User.objects.create_user(
        name or f"user{next(_serial)}",
        password=PASSWORD,
        is_superuser=superuser,
        is_staff=superuser,
    )
    if course is not None:
        Enrolment.objects.create(course=course, user=user, role=role)
    return user


def make_course(name=None, **fields):
    return Course.objects.create(name=name or f"Course {next(_serial)}", **fields)


def make_prompt(course=None, *, traits=None, **fields):
    """Create a prompt. `traits` maps names to Trait fields; the default is one trait, 1 to 6.

    With `rubric` or `copied_from`, it shares that rubric, and traits of equal name share a uid.
    """
    if original := fields.get("copied_from"):
        fields.setdefault("rubric", original.rubric)
    fields = {"title": "Bees", "text": "Explain why bees matter.", **fields}
    prompt = Prompt.objects.create(course=course or make_course(), **fields)
    uids = {entry["name"]: entry["uid"] for entry in prompt.rubric.definition}
    for position, (name, trait) in enumerate((traits or {"Overall": {}}).items()):
        is_overall = name == "Overall" and len(traits or ()) > 1
        trait = {"minimum": 1, "maximum": 6, "is_overall": is_overall, **trait}
        if original := Trait.objects.filter(prompt=prompt.copied_from_id or 0, name=name).first():
            trait["uid"] = original.uid
        elif name in uids:
            trait.setdefault("uid", uids[name])
        Trait.objects.create(prompt=prompt, name=name, position=position, **trait)
    rubrics.update_implicit_rubric(prompt)
    return prompt


def make_submission(prompt=None, text=None, **fields):
    text = generate_essay_text(3, next(_serial)) if text is None else text
    return Submission.objects.create(prompt=prompt or make_prompt(), text=text, **fields)


def submit_essay_batch(prompt, essays):
    """Submit (external id, text) pairs in one call, as the API's batch endpoint does."""
    return submissions.create_submissions(
        prompt, [submissions.build_submission(prompt, *e) for e in essays]
    )


def import_table(prompt, table=None):
    options = imports.ImportOptions(prompt_id=prompt.pk)
    return imports.import_synchronously(
        prompt.course, "essays.csv", table or build_essay_csv(), options
    )


def train_and_score():
    """Run the due training and scoring jobs in this process."""
    runner.run_due_jobs(("train", "score"))
