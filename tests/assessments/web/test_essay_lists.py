"""The essay table of the Essays and Grades pages, its bulk actions, and the home page's panel."""

import itertools
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.assignments.services import submissions
from assessments.automated_scoring.models.flags import Flag
from assessments.courses.models import Enrolment
from assessments.drafts.models import WorkingDraft
from assessments.drafts.selectors import late_work
from assessments.drafts.selectors.student_progress import get_class_progress
from assessments.grading.models import Grade
from assessments.grading.selectors.grade_records import SCORE_CHANGED
from assessments.grading.services import grades
from assessments.ratings.models.plans import ScoringPlan
from tests.support.factories import import_table, make_prompt, make_submission, make_user
from tests.support.forms import extract_page_text
from tests.support.grading_interfaces import fetch_page
from tests.support.privacy_builders import make_student
from tests.support.rating_builders import make_version
from tests.support.spot_checks import SpotCheckDriver
from tests.support.workspace_class import make_half_graded_class

PAGES = ["", "grades/"]


@pytest.fixture
def essays(assignment, course):
    """Zed is released, Amy graded, Max flagged and late, "scan 7" unmatched. Bea has no essay."""
    prompt, groups = assignment.prompt, [course.groups.create(name=name) for name in ("8A", "8B")]
    Prompt.objects.update(due_at=timezone.now() - timedelta(days=1))
    rows = {}
    for name, index in {"Amy Young": 0, "Zed Abbot": 1, "Max Mann": 0, "Bea Nash": 1}.items():
        student = make_student(course, name[:3].lower(), name)
        student.enrolments.update(group=groups[index])
        if name != "Bea Nash":
            author = student if name == "Max Mann" else None
            rows[name[:3]] = make_submission(prompt, student=student, submitted_by=author)
    rows["scan"] = make_submission(prompt, student_name="scan")
    scores = dict(zip(rows.values(), (1, 2, 4, 3), strict=True))
    make_version(prompt, scores, provisional=True, low=0, high=4)
    assignment.rate_essay(rows["Amy"], 4)
    assignment.rate_essay(rows["Zed"], 2)
    grades.release_grade(rows["Zed"], assignment.teacher)
    Flag.objects.create(submission=rows["Max"], kind="off_topic")
    prompt.jobs.all().delete()
    return rows


def list_names(assignment, path):
    page = fetch_page(assignment.client, f"{assignment.url}{path}")
    return " ".join(name.split()[0] for name in page.xpath("//*[@id='essays']/tbody//th/a/text()"))


def get_selection(assignment, *selected):
    page = fetch_page(assignment.client, assignment.url)
    return [page.get_element_by_id(f"row-{essay.pk}").get("value") for essay in selected]


def post_action(assignment, action, selection):
    url, data = f"{assignment.url}selected/", {"action": action, "row": selection}
    return assignment.client.post(url, data, headers={"Referer": assignment.url}, follow=True)


def get_hold(client, url, essay):
    (note,) = fetch_page(client, url).xpath(
        f"//tr[th/a/@id='essay-{essay.pk}']//div[@class='note hold']"
    )
    return note.text.strip(), note.find("a").get("href")


def list_home_items(client):
    rows = fetch_page(client, "/").xpath("//*[@id='needs-you']//li")
    return {row.findtext("span"): row.find("a").get("href") for row in rows}


def test_table_is_sorted_filtered_and_searched(assignment, essays):
    group_id = assignment.prompt.course.groups.get(name="8B").pk
    grades.request_regrade(essays["Zed"], "Why?")
    expected = {
        "": "Zed Max Bea scan Amy",
        "sort=-name": "Amy scan Bea Max Zed",
        "sort=-class": "Zed Bea Max Amy scan",
        "sort=-machine": "Max scan Zed Amy Bea",
        "sort=-grade": "Amy Zed Max Bea scan",
        "sort=date": "Amy Zed Max scan Bea",
        "sort=state": "Max scan Amy Zed Bea",
        "sort=%00&state=x&class=y&page=9": "Zed Max Bea scan Amy",
        f"class={group_id}": "Zed Bea",
        f"class={group_id}&state=missing": "Bea",
        "q=NASH+b": "Bea",
        f"q={essays['Amy'].external_id}": "Amy",
        "state=ungraded": "Max scan",
        "state=held": "Max scan",
        "state=ready": "Amy",
        "state=released": "Zed",
        "state=outdated": "",
        "state=regrade": "Zed",
        "state=flagged": "Max",
        "state=late": "Max",
        "state=unmatched": "scan",
    }
    assert {query: list_names(assignment, f"grades/?{query}") for query in expected} == expected
    for query in ("", "sort=-grade", "state=held"):
        assert list_names(assignment, f"?{query}") == expected[query]


def test_bulk_actions_apply_to_selected_rows(assignment, essays):
    amy, zed, flagged, scan = essays.values()
    response = post_action(assignment, "release", get_selection(assignment, amy, zed, flagged))
    expected = "Released 1 grade. 1 is held back, and the list says why. 1 was released already"
    assert expected in extract_page_text(response)
    reports = post_action(assignment, "print", get_selection(assignment, amy)).text
    assert "Amy Young" in reports and "Zed Abbot" not in reports
    table = post_action(assignment, "download", get_selection(assignment, zed)).text
    assert [line.split(",")[0] for line in table.splitlines()[1:]] == ["Zed Abbot"]

    response = post_action(assignment, "withdraw", get_selection(assignment, zed, scan))
    assert "Took back 1 grade. 1 had no released grade." in extract_page_text(response)
    assert [grade.submission for grade in Grade.objects.exclude_withdrawn()] == [amy]
    response = post_action(assignment, "delete", get_selection(assignment, scan, zed))
    assert "Nothing was deleted. The essay of Zed Abbot" in extract_page_text(response)
    post_action(assignment, "delete", get_selection(assignment, scan, flagged))
    assert list(Submission.objects.all()) == [amy, zed]


@pytest.mark.parametrize("change", ["rating", "replacement", "release", "other_prompt"])
def test_stale_selection_changes_nothing(assignment, essays, change):
    amy = essays["Amy"]
    selection = get_selection(assignment, amy, essays["Zed"])
    if change == "rating":
        assignment.rate_essay(amy, 1)
    elif change == "replacement":
        submissions.create_submission(assignment.prompt, "Again.", student=amy.student)
    elif change == "release":
        grades.release_grade(amy, assignment.teacher)
    else:
        Submission.objects.filter(pk=amy.pk).update(prompt=make_prompt())
    before = list(Grade.objects.values()), Submission.objects.count()
    for action in ("release", "withdraw", "delete"):
        assert "nothing was done" in extract_page_text(post_action(assignment, action, selection))
    assignment.client.post(f"/essays/{amy.pk}/release/", {"only": selection[0]})
    assert (list(Grade.objects.values()), Submission.objects.count()) == before


@pytest.mark.parametrize("path", PAGES)
def test_held_essay_has_one_reason_and_its_link(course, teacher, teacher_client, path):
    driver = SpotCheckDriver(course, teacher)
    url, essay = f"{driver.url}{path}", driver.essays[0]
    assert get_hold(teacher_client, url, essay)[1] == f"{driver.url}calibrate/"
    driver.grade_next_essays()
    essay = driver.get_offer().acceptable[0].essay
    expected = ("Nobody has read or accepted its score.", f"{driver.url}accept/")
    assert get_hold(teacher_client, url, essay) == expected
    flag = Flag.objects.create(submission=essay, kind="off_topic")
    reason = f"Flagged: {flag.title.lower()}."
    assert get_hold(teacher_client, url, essay) == (reason, f"/flags/{flag.pk}/")
    Flag.objects.update(state=Flag.State.CONFIRMED)
    assert get_hold(teacher_client, url, essay) == (reason, f"/essays/{essay.pk}/")
    ScoringPlan.objects.create(prompt=driver.prompt)
    expected = ("The scoring plan requires a rater to read it.", f"{driver.url}plan/")
    assert get_hold(teacher_client, url, essay) == expected


def test_query_counts_do_not_grow_with_essays_or_prompts(course, teacher, teacher_client):
    counts = []
    for essay_count in (24, 60):
        url = f"/prompts/{make_half_graded_class(course, teacher, essay_count).pk}/"
        counts.append([])
        for path in (url, f"{url}grades/", "/"):
            with CaptureQueriesContext(connection) as queries:
                assert teacher_client.get(path).status_code == 200
            counts[-1].append(len(queries))
        course.enrolments.filter(role="student").delete()
    assert all(large <= small for small, large in zip(*counts, strict=True)), counts


def test_home_items_link_to_their_resolution_and_disappear(assignment, essays, client_factory):
    amy, zed, flagged, scan = essays.values()
    url, teacher = assignment.url, assignment.teacher
    grades.request_regrade(zed, "Why?")
    assignment.rate_essay(zed, 3)
    assert list_home_items(assignment.client) == {
        "1 essay has a request for another look.": f"{url}review/",
        f"1 released grade is out of date. {SCORE_CHANGED}": f"{url}grades/",
        "1 essay was handed in late, and not graded.": f"{url}?state=late",
        "2 essays wait for a grade.": f"{url}calibrate/",
        "1 essay is graded, and not released.": f"{url}grades/",
        "1 essay matches nobody on the roster.": f"{url}unmatched/",
        "1 student has not handed in, and the due date has passed.": f"{url}class/",
        "1 essay has an open flag.": f"/flags/?prompt={assignment.prompt.pk}",
    }
    assert "2 essays wait for a grade." in extract_page_text(assignment.client.get("/today/"))
    colleague = make_user(course=make_prompt().course, role="teacher")
    assert list_home_items(client_factory(colleague)) == {}

    bea = Enrolment.objects.get(user__username="bea").user
    assignment.client.post(f"/essays/{scan.pk}/writer/", {"student": bea.pk})
    assignment.post_review(zed, answer="You are right.")
    Flag.objects.update(state=Flag.State.DISMISSED)
    for essay in (amy, zed, flagged, scan):
        essay.refresh_from_db()
        assignment.rate_essay(essay, 3)
        grades.release_grade(essay, teacher)
    assert "Nothing needs you" in extract_page_text(assignment.client.get("/"))


def test_extension_ends_overdue_on_home_and_in_gradebook(assignment, essays, course):
    def find_overdue_work():
        gradebook = assignment.client.get(f"/courses/{course.pk}/gradebook/").text
        return "Overdue" in gradebook, "not handed in" in assignment.client.get("/").text

    assert find_overdue_work() == (True, True)
    bea = Enrolment.objects.get(user__username="bea").user
    tomorrow = timezone.now() + timedelta(days=1)
    WorkingDraft.objects.create(prompt=assignment.prompt, student=bea, extended_to=tomorrow)
    assert find_overdue_work() == (False, False)


def test_home_omits_imported_training_essays(prompt, teacher_client, ana):
    import_table(prompt)
    assert list(list_home_items(teacher_client)) == [
        "6 essays wait for a grade.",
        "6 essays match nobody on the roster.",
    ]


def test_late_and_overdue_queries_agree_with_student_progress(course):
    now, group = timezone.now(), course.groups.create(name="8A")
    dates = (None, now - timedelta(days=2), now + timedelta(days=2))
    students = [make_user(course=course) for _ in range(12)]
    Enrolment.objects.filter(user__in=students[:6]).update(group=group)
    expected_late, expected_overdue = set(), {}
    for due_at, class_due_at in itertools.product(dates, (*dates, "unassigned")):
        prompt = make_prompt(course, due_at=due_at)
        if class_due_at != "unassigned":
            prompt.class_assignments.create(group=group, due_at=class_due_at)
        cases = itertools.cycle(itertools.product(dates, (True, False)))
        for row, (extended_to, has_essay) in zip(prompt.get_roster(), cases, strict=False):
            WorkingDraft.objects.create(prompt=prompt, student=row.user, extended_to=extended_to)
            if has_essay:
                make_submission(prompt, "Text.", student=row.user, submitted_by=row.user)
        rows = get_class_progress(prompt).values()
        expected_late |= {row.essay for row in rows if row.late_by}
        expected_overdue[prompt.pk] = sum(row.is_overdue for row in rows)
    assert set(late_work.filter_late(Submission.objects.all())) == expected_late != set()
    counts = late_work.count_overdue_students(Prompt.objects.all(), now, timedelta(days=3))
    assert {pk: counts[pk] for pk in expected_overdue} == expected_overdue
    assert not late_work.count_overdue_students(Prompt.objects.all(), now, timedelta(days=1))
