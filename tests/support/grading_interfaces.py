"""Assertions that each interface shows the grades of an `ExpectedAssignment`."""

import csv
import io

import pytest
from lxml import html

from assessments.assignments.models.submissions import Submission


def fetch_page(client, url):
    response = client.get(url)
    assert response.status_code == 200, url
    return html.fromstring(response.content)


def fetch_csv(client, url):
    response = client.get(url)
    assert response.status_code == 200, url
    return list(csv.DictReader(io.StringIO(response.getvalue().decode("utf-8-sig"))))


def parse_id(url):
    return int(url.rstrip("/").rpartition("/")[2])


def assert_grades_page(client, assignment, essays):
    page = fetch_page(client, f"/prompts/{assignment.pk}/grades/")
    rows = page.xpath("//table[@id='essays']/tbody/tr")
    states = {
        (
            parse_id(row.xpath("th/a/@href")[0]),
            row.findtext("td[@class='column-grade']/span"),
        ): badge
        for row in rows
        if (badge := row.findtext("td[@class='column-state']/span")) not in (None, "Not handed in")
    }
    actual = sorted(
        (essay_id, label, badge == "Out of date")
        for (essay_id, label), badge in states.items()
        if badge in ("Released", "Out of date")
    )
    assert actual == sorted(
        (essay.pk, grade.label, assignment.is_outdated(essay))
        for essay in essays
        if (grade := assignment.get_grade(essay))
    )
    held_ids = [essay_id for (essay_id, _), badge in states.items() if badge == "Held back"]
    assert sorted(held_ids) == sorted(
        essay.pk
        for essay in essays
        if not assignment.get_grade(essay) and not assignment.build_grade(essay)
    )


def assert_student_page(client, assignment, essay):
    (card,) = fetch_page(client, f"/essays/{essay.pk}/").xpath("//section[h2='Your grade']")
    actual = card.xpath("p[contains(@class, 'figure-value') or @class='writing']/text()")
    grade = assignment.get_grade(essay)
    assert actual == (list(filter(None, (grade.label, grade.comment))) if grade else [])


def assert_gradebooks(client, assignment, essays):
    stored = Submission.objects.select_related("student").in_bulk([essay.pk for essay in essays])
    names = {pk: row.writer or row.external_id for pk, row in stored.items()}
    grades = {essay: grade for essay in essays if (grade := assignment.get_grade(essay))}
    url = f"/prompts/{assignment.pk}/gradebook/?for="
    rows = [row for row in fetch_csv(client, url) if row["State"] != "Not handed in"]
    assert sorted(row["Student"] for row in rows) == sorted(names.values())
    assert sorted(
        (row["Student"], row["Grade"], row["Comment"]) for row in rows if row["Grade"]
    ) == sorted((names[essay.pk], grade.label, grade.comment) for essay, grade in grades.items())

    # The platforms identify students by email address, which an unmatched essay lacks.
    scored = {essay: grade for essay, grade in grades.items() if not grade.code}
    fractions = {names[e.pk]: g.points / g.out_of for e, g in scored.items() if e.student_id}
    if scored and not fractions:
        return
    maximum_row, *canvas_rows = fetch_csv(client, f"{url}canvas")
    title, maximum = list(maximum_row.items())[-1]
    expected = {name: fraction * float(maximum) for name, fraction in fractions.items()}
    for cells in (
        [(row["Student"], row[title]) for row in canvas_rows if row["SIS Login ID"]],
        [(row["Full name"], row[title]) for row in fetch_csv(client, f"{url}moodle")],
    ):
        assert len(cells) == len(expected)
        assert {name: float(cell) for name, cell in cells} == pytest.approx(expected, abs=0.006)


def assert_scores_export(api, assignment):
    rows = fetch_csv(api.client, f"/api/v1/prompts/{assignment.pk}/export/")
    external_ids = dict(Submission.objects.values_list("pk", "external_id"))
    expected = []
    for essay in assignment.current_essays:
        grade = assignment.get_grade(essay)
        for trait_id in assignment.maxima:
            score = grade.scores.get(trait_id) if grade else None
            cells = (grade.label, grade.comment) if grade else ("", "")
            expected.append((external_ids[essay.pk], *cells, "" if score is None else f"{score:g}"))
    columns = ("id", "released_grade", "released_comment", "released_score")
    assert sorted(tuple(row[name] for name in columns) for row in rows) == sorted(expected)


def assert_api(api, assignment):
    rows = api.get(f"submissions/?prompt={assignment.pk}")["results"]
    actual = {row["id"]: row["released_grade"] for row in rows}
    for essay in assignment.current_essays:
        body, grade = actual[essay.pk], assignment.get_grade(essay)
        assert (body and (body["submission"], body["label"], body["points"], body["comment"])) == (
            grade and (grade.essay_id, grade.label, grade.points, grade.comment)
        )
