"""A first grade in Calibrate is not blind if its grader has seen the essay with the machine's."""

import pytest

from tests.support.factories import make_submission, make_user
from tests.support.fixtures.grading import create_client
from tests.support.forms import get_form_values, submit_form
from tests.support.rating_builders import make_version
from tests.support.workspace import post_payload


@pytest.fixture
def essays(prompt):
    rows = [make_submission(prompt, f"Bees carry pollen {count} times.") for count in (2, 3)]
    make_version(prompt, dict.fromkeys(rows, 3), low=2, high=4)
    return rows


@pytest.mark.parametrize(
    ("event", "is_blind"),
    [
        ("grades page", True),
        ("review by a colleague", True),
        ("review page", False),
        ("suggestions", False),
        ("undone review in an earlier session", False),
    ],
)
def test_first_grade_is_blind_unless_the_essay_was_exposed(
    prompt, essays, teacher, teacher_client, event, is_blind
):
    essay, client = essays[0], teacher_client
    url = f"/essays/{essay.pk}/"
    if event == "grades page":
        assert client.get(f"/prompts/{prompt.pk}/grades/").status_code == 200
    elif event == "review by a colleague":
        create_client(make_user("colleague", course=prompt.course, role="teacher")).get(url)
    elif event == "review page":
        client.get(url)
    elif event == "suggestions":
        post_payload(client, f"{url}suggestions/")
    else:
        page = submit_form(client, url, "comment")
        client.post(f"{url}review/undo/", get_form_values(page, "version"))
        client = create_client(teacher)
    assert ("does not count toward" in client.get(f"{url}calibrate/").text) != is_blind
    submit_form(client, f"{url}calibrate/", "comment", **{f"score{prompt.traits.get().pk}": "3"})
    score = essay.resolved_scores.get()
    assert (score.value, score.blind_value) == (3, 3 if is_blind else None)


def test_calibrate_offers_an_exposed_essay_last(prompt, essays, teacher_client):
    url = f"/prompts/{prompt.pk}/calibrate/"
    assert teacher_client.get(url).url == f"/essays/{essays[0].pk}/calibrate/"
    teacher_client.get(f"/essays/{essays[0].pk}/")
    assert teacher_client.get(url).url == f"/essays/{essays[1].pk}/calibrate/"
