"""Students' revisions, released grades, regrade requests, the gradebook and progress."""

import pytest

from assessments.assignments.models.submissions import Submission
from assessments.courses.services import courses
from assessments.grading.services import grades
from tests.support import factories
from tests.support.privacy_builders import make_student


@pytest.fixture
def students(course):
    """Ana and Ben, who are in two classes."""
    users = [make_student(course, "ana", "Ana Diaz"), make_student(course, "ben", "Ben Okoro")]
    for user in users:
        user.enrolments.update(group=courses.get_or_create_class(course, user.username))
    return users


def submit_rated_essay(api, prompt, username, score):
    body = {"prompt": prompt.pk, "student": username, "text": factories.generate_essay_text(score)}
    essay_id = api.post("submissions/", body, 202)["id"]
    api.post(f"submissions/{essay_id}/ratings/", {"scores": {"Overall": score}}, 201)
    return essay_id


def list_ids(api, url):
    return [row["id"] for row in api.get(url)["results"]]


def test_essays_are_filtered_by_student_and_list_their_revisions(api, prompt, students):
    first, other, second = (
        submit_rated_essay(api, prompt, username, 3) for username in ("ana", "ben", "ana")
    )
    (essay,) = api.get("submissions/?student=ana")["results"]
    assert (essay["id"], essay["student_name"]) == (second, "Ana Diaz")
    for essay_id in (first, second):
        assert list_ids(api, f"submissions/{essay_id}/revisions/") == [first, second]
    assert list_ids(api, f"submissions/{other}/revisions/") == [other]
    # Ben's essay in a second course is not that of his class in the first.
    second_prompt = factories.make_prompt()
    courses.enrol_user(
        second_prompt.course, prompt.course.enrolments.get(role="teacher").user, "teacher"
    )
    factories.make_submission(second_prompt, student=students[1])
    class_id = students[1].enrolments.get().group_id
    assert list_ids(api, f"submissions/?class_id={class_id}") == [other]
    assert list_ids(api, f"submissions/?course={prompt.course_id}") == [other, second]


def test_grades_are_released_by_class_listed_and_taken_back(api, prompt, students):
    ana, ben = (submit_rated_essay(api, prompt, user.username, 4) for user in students)
    factories.train_and_score()
    url, class_id = f"prompts/{prompt.pk}/", students[0].enrolments.get().group_id
    assert api.post(f"{url}release/?class_id={class_id}")["released"] == [ana]
    assert list_ids(api, f"{url}grades/") == [ana]
    assert api.get_refusal_code("DELETE", f"submissions/{ana}/") == "grade_released"
    unknown = {"submissions": [ana, factories.make_submission().pk]}
    assert api.get_refusal_code("POST", f"{url}release/undo/", unknown) == "unknown_submission"
    assert api.post(f"{url}release/undo/", {"submissions": [ana, ben]}) == {"withdrawn": [ana]}
    assert list_ids(api, f"{url}grades/") == []


def test_each_grading_refusal_has_its_own_code(api, prompt):
    url = f"submissions/{factories.make_submission(prompt).pk}/"
    requests = {
        "grade_held": ("POST", f"{url}release/"),
        "unknown_trait": ("POST", f"{url}ratings/", {"scores": {"Style": 4}}),
        "off_scale": ("POST", f"{url}ratings/", {"scores": {"Overall": 7}}),
        "unknown_version": ("GET", f"{url}?model_version=9"),
    }
    assert [api.get_refusal_code(*request) for request in requests.values()] == list(requests)


def test_regrade_request_is_answered_once_and_leaves_the_grade(api, prompt, students):
    essay_id = submit_rated_essay(api, prompt, "ana", 4)
    grade = api.post(f"submissions/{essay_id}/release/")["released_grade"]
    grades.request_regrade(Submission.objects.get(), "Please read my ending.")
    (request,) = api.get("regrade-requests/?state=open")["results"]
    assert (request["student"], request["reason"]) == ("ana", "Please read my ending.")
    url = f"regrade-requests/{request['id']}/answer/"
    api.post(url, {"answer": " "}, 400)
    api.post(url, {"answer": "It stands."}, 204)
    assert api.get_refusal_code("POST", url, {"answer": "No."}) == "regrade_answered"
    assert list_ids(api, "regrade-requests/?state=open") == []
    assert api.get(f"regrade-requests/?prompt={prompt.pk}")["results"][0]["answer"] == "It stands."
    assert api.get(f"submissions/{essay_id}/")["released_grade"] == grade


def test_gradebook_and_progress_show_only_released_grades(api, course, prompt, students):
    later_prompt = factories.make_prompt(course, rubric=prompt.rubric)
    for scored_prompt, username, score in (
        (prompt, "ana", 3),
        (prompt, "ben", 4),
        (later_prompt, "ana", 6),
    ):
        api.post(f"submissions/{submit_rated_essay(api, scored_prompt, username, score)}/release/")
    submit_rated_essay(api, later_prompt, "ben", 1)

    first_page = api.get(f"courses/{course.pk}/gradebook/?limit=1")
    (ana,), (ben,) = first_page["results"], api.get(first_page["next"])["results"]
    assert (ana["mean"], [cell["grade"]["points"] for cell in ana["cells"]]) == (0.75, [3, 6])
    assert [cell["status"] for cell in ben["cells"]] == ["released", "not_released"]
    table = api.send_api_request("GET", f"courses/{course.pk}/gradebook/export/").text
    assert table.splitlines()[1].startswith("Ana Diaz,,ana,3,6,75")

    (rubric,) = api.get(f"courses/{course.pk}/progress/")["rubrics"]
    means = rubric["traits"][0]["means"]
    assert [(mean["mean"], mean["essay_count"]) for mean in means] == [(3.5, 2), (6, 1)]
    (rubric,) = api.get(f"enrolments/{ana['enrolment']}/progress/")["rubrics"]
    assert [score["score"] for score in rubric["traits"][0]["scores"]] == [3, 6]
