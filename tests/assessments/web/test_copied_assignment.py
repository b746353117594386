"""Two courses that share an assignment or a rubric see nothing of each other in any response."""

import io
import zipfile
from importlib import import_module
from pathlib import Path

import pytest
from django.db.models.functions import Now
from django.test import Client

from assessments import migrations
from assessments.accounts.models.tokens import Scope
from assessments.accounts.services import tokens
from assessments.assignments.models.rubrics import Rubric
from assessments.assignments.models.submissions import Submission
from assessments.assignments.services import prompts
from assessments.automated_scoring.models.matches import PlagiarismMatch
from assessments.automated_scoring.models.scores import MachineScore
from assessments.automated_scoring.services import pool_membership, study_requests, training
from assessments.courses.models import Course
from assessments.courses.services import courses
from assessments.drafts.models import Draft, WorkingDraft
from assessments.drafts.services import drafts
from assessments.evaluation.models.subgroups import Membership
from assessments.evaluation.services import promotion
from assessments.grading.services import grades
from assessments.jobs import runner
from assessments.jobs.models import Job
from assessments.ratings.models.plans import Anchor
from assessments.ratings.services import ratings
from corpora.models import Corpus, Document
from tests.support import factories
from tests.support.migration_state import get_historical_apps
from tests.support.plagiarism_texts import ALMONDS, ORCHARD, SELF_HARM_TEXT, submit_as_student
from tests.support.pool_builders import get_source_counts
from tests.support.privacy_builders import make_student, release_grade
from tests.support.routes import format_route, get_api_operations, iterate_routes

# Every name, id and text of a course contains its marker.
ORIGINAL, COPY = "zorblat", "quimbex"


def create_api_client(user):
    return Client(
        headers={"Authorization": f"Bearer {tokens.create_token(user, 'Walk', Scope.values)}"}
    )


def run_jobs():
    for kinds in (("train", "score", "feedback"), ("analyse", "preview", "digest")):
        Job.objects.filter(kind__in=kinds).update(due_at=Now())
        runner.run_due_jobs(kinds)


def populate_course(prompt, marker, graded_count):
    """Add people and essays, and return the users by role."""
    course, trait = prompt.course, prompt.traits.get()
    users = {
        role: factories.make_user(f"{marker}-{role}", course=course, role=role)
        for role in ("teacher", "rater")
    }
    users["student"] = make_student(course, f"{marker}-student", f"{marker}a {marker}b")
    rows = []
    for index in range(graded_count + 2):
        score, name = index % 6 + 1, f"{marker}{index}"
        text = f"{factories.generate_essay_text(score, name)} {marker}."
        rows.append(f'{name},{name},"{text}",{score if index < graded_count else ""}')
    factories.import_table(prompt, "\n".join(["id,student,text,score", *rows]).encode())
    drafts.save_text(prompt, users["student"], f"{marker}. {ORCHARD} {SELF_HARM_TEXT}", 0)
    drafts.request_feedback(prompt, users["student"])
    essay = drafts.submit_draft(prompt, users["student"])
    ratings.rate_submission(essay, users["rater"], {trait: 4})
    release_grade(essay, users["teacher"], marker)
    grades.request_regrade(essay, marker)
    group = courses.get_or_create_class(course, marker)
    users["student"].enrolments.update(group=group)
    courses.create_join_request(group, factories.make_user(f"{marker}-applicant"))
    Anchor.objects.create(
        prompt=prompt, submission=prompt.submissions.last(), scores={trait.pk: 3}, note=marker
    )
    Membership.objects.bulk_create(
        Membership(submission=submission, category=marker, group=marker)
        for submission in prompt.submissions.all()
    )
    study_requests.request_study(prompt, users["teacher"], {"vary": {"k": [2]}})
    return users


def read_body(response):
    content = response.getvalue()
    if zipfile.is_zipfile(io.BytesIO(content)):
        archive = zipfile.ZipFile(io.BytesIO(content))
        content = b"".join(map(archive.read, archive.namelist()))
    return f"{response.headers} {content.decode(errors='replace')}".lower()


def list_rows(find_rows, user, prompts_in_test):
    """Return a sample of the rows visible to `user`, preferring essays with a plagiarism match."""
    rows = find_rows(user).order_by("pk")
    if rows.model is Submission:
        matched = rows.filter(matches__other__prompt__in=prompts_in_test).distinct()
        return list(
            {*matched.reverse()[:2], *rows.filter(student=None).reverse()[:1], *rows.reverse()[:1]}
        )
    return list(rows.reverse()[:2])


def iterate_responses(user, prompts_in_test):
    browser, api = Client(), create_api_client(user)
    browser.force_login(user, "django.contrib.auth.backends.ModelBackend")
    for route, pattern in iterate_routes():
        if rule := getattr(pattern.callback, "access_rule", None):
            client, finders = browser, rule.queryset_getters
        elif operation := get_api_operations(pattern).get("get"):
            client, finders = api, {"id": operation.get_queryset} if operation.get_queryset else {}
        else:
            continue
        rows = {name: list_rows(finder, user, prompts_in_test) for name, finder in finders.items()}
        documents = Document.objects.filter(corpus__source_of__course__enrolments__user=user)
        students = WorkingDraft.objects.filter(prompt__course__enrolments__user=user)
        defaults = {
            "key": "argument",
            "source": documents[0].pk,
            "student": students[0].student_id,
            "number": 1,
        }
        for combination in zip(*rows.values(), strict=False) if rows else [()]:
            values = defaults | {name: row.pk for name, row in zip(rows, combination, strict=True)}
            for query in list_queries(route, pattern.name, user.username.partition("-")[0]):
                url = format_route(route, values) + query
                yield url, client.get(url)


def list_queries(route, name, marker):
    if route == "/api/v1/submissions/<int:id>/":
        return ("", "?model_version=1", "?model_version=2")
    if route in ("/api/v1/submissions/", "/api/v1/regrade-requests/"):
        return ("", *(f"?course={pk}" for pk in Course.objects.values_list("pk", flat=True)))
    if "gradebook" in route and not route.startswith("/api/"):
        return ("", "?as=xlsx", "?for=moodle", "?for=canvas")
    return {"audit": ("", "?download"), "rater": (f"?name={marker}-rater",)}.get(name, ("",))


def test_no_response_shows_the_other_course(db):
    original = factories.make_prompt(factories.make_course(ORIGINAL), title=ORIGINAL)
    # Both courses use the rubric, so both see its title, which defaults to that of `original`.
    Rubric.objects.update(title="Explanations")
    prompts.add_source(original, "Bees", factories.generate_essay_text(6))
    users = {ORIGINAL: populate_course(original, ORIGINAL, 12)}
    run_jobs()
    copy = prompts.copy_prompt(original, factories.make_course(COPY), COPY)
    submit_as_student(copy, f"{COPY}. {ALMONDS}", external_id=COPY)
    run_jobs()
    prompts.add_source(copy, COPY, f"A reading on {COPY}.")
    prompts.add_source(original, ORIGINAL, f"A reading on {ORIGINAL}.")
    users[COPY] = populate_course(copy, COPY, 2)
    submit_as_student(original, f"{ORIGINAL}. {ALMONDS}", external_id=ORIGINAL)
    training.request_training(copy)
    run_jobs()
    promotion.ensure_preview(copy.versions.get(number=1))
    run_jobs()
    runner.run_due_jobs(("study",), prompt=copy)
    stored = MachineScore.objects.filter_current().filter(trait__prompt=copy)
    assert ORIGINAL in str(list(stored.values_list("explanation")))
    pairs = set(PlagiarismMatch.objects.values_list("prompt", "other__prompt"))
    assert {(copy.pk, original.pk), (original.pk, copy.pk)} <= pairs

    # The newest prompt of the second course has another task, and learns through the pool.
    pooled = factories.make_prompt(copy.course, rubric=copy.rubric, title=COPY, text=COPY)
    for course_users in users.values():
        pool_membership.set_consent(copy.rubric, course_users["teacher"], True)
    submit_as_student(pooled, f"{COPY}. {factories.generate_essay_text(5)}")
    run_jobs()
    assert get_source_counts(pooled)[original] >= 12
    Job.objects.filter(kind="report", prompt=pooled).update(due_at=Now())
    runner.run_due_jobs(("report",), prompt=pooled)

    leaks, visible_marker_count = [], 0
    for marker, other_marker in ((ORIGINAL, COPY), (COPY, ORIGINAL)):
        for user in users[marker].values():
            for url, response in iterate_responses(user, [original, copy]):
                body = read_body(response)
                visible_marker_count += response.status_code == 200 and marker in body
                if other_marker in body:
                    leaks.append(f"{url} as {user.username}")
    assert leaks == []
    assert visible_marker_count > 100

    essay = copy.submissions.get(external_id=COPY)
    url = f"/api/v1/submissions/{essay.pk}/"
    original.course.enrolments.create(user=users[COPY]["teacher"], role="teacher")
    for query in ("", "?model_version=1"):
        assert ORIGINAL in create_api_client(users[COPY]["teacher"]).get(url + query).text


@pytest.fixture
def source(prompt, teacher):
    return prompts.add_source(prompt, "Bees", "Bees fly.", owner=teacher)


def send_corpus_changes(user, document):
    api, corpus = create_api_client(user), f"/api/v1/corpora/{document.corpus_id}/"
    file = {"name": "a.txt", "content": "QmVlcyBmbHku"}
    return [
        api.post(
            f"{corpus}documents/", {"title": "A", "text": "B"}, "application/json"
        ).status_code,
        api.post(f"{corpus}files/", file, "application/json").status_code,
        api.delete(f"/api/v1/documents/{document.pk}/").status_code,
        api.delete(corpus).status_code,
    ]


def test_copied_prompt_has_separate_corpora(prompt, teacher, source):
    copy = prompts.copy_prompt(prompt, factories.make_course(), "Again")
    newcomer = factories.make_user(course=copy.course, role="teacher")
    duplicate = copy.sources.get().documents.get(text=source.text)
    assert send_corpus_changes(newcomer, source) == [404] * 4
    assert send_corpus_changes(teacher, duplicate) == [404] * 4
    assert send_corpus_changes(newcomer, duplicate) == [201, 201, 204, 204]
    assert list(prompt.sources.get().documents.all()) == [source]


def test_corpus_of_two_courses_is_changed_only_by_a_teacher_of_both(prompt, teacher, source):
    other = factories.make_prompt()
    other.background.add(source.corpus)
    newcomer = factories.make_user(course=other.course, role="teacher")
    assert send_corpus_changes(newcomer, source) == [400] * 4
    other.course.enrolments.create(user=teacher, role="teacher")
    assert send_corpus_changes(teacher, source) == [201, 201, 204, 204]


def test_migration_separates_the_corpora_of_earlier_copies(prompt, source, student):
    same_course = factories.make_prompt(prompt.course, copied_from=prompt)
    copy = factories.make_prompt(copied_from=same_course)
    for copied_prompt in (same_course, copy):
        copied_prompt.sources.add(source.corpus)
    draft = Draft.objects.create(
        work=WorkingDraft.objects.create(prompt=copy, student=student),
        number=1,
        feedback={"sections": [{"document": source.pk}, {"document": None}]},
    )
    (path,) = Path(migrations.__file__).parent.glob("*_separate_copied_corpora.py")
    apps = get_historical_apps(path.stem)
    import_module(f"{migrations.__name__}.{path.stem}").separate_copied_corpora(apps, None)
    duplicate = copy.sources.get(owner=None).documents.get(title="Bees", text="Bees fly.")
    assert set(source.corpus.source_of.all()) == {prompt, same_course}
    assert Corpus.objects.count() == 2
    draft.refresh_from_db()
    assert draft.feedback == {"sections": [{"document": duplicate.pk}, {"document": None}]}
