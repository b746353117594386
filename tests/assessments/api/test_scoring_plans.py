"""Scoring plans, their windows, anchors, and ratings that name their rater."""

from assessments.api.scoring_plans import PlanChangeSerializer
from assessments.assignments.models.submissions import Submission
from assessments.ratings.services import plans
from tests.support import factories


def test_every_plan_setting_can_be_changed():
    assert set(PlanChangeSerializer().fields) == {*plans.SETTINGS, "resolution"}


def test_named_raters_reads_follow_the_plan(api, prompt):
    url, essay = f"prompts/{prompt.pk}/plan/", factories.make_submission(prompt)

    def post_read(rater, score, status=201):
        body = {"rater": rater, "scores": {"Overall": score}}
        return api.post(f"submissions/{essay.pk}/ratings/", body, status)

    assert not api.get(url)["exists"]
    assert api.patch(url, {"check_share": 51}, 400)["errors"][0]["pointer"] == "/check_share"
    assert api.patch(url, {"second_read_share": 100})["exists"]
    assert post_read("R1", 3, 409)["code"] == "window_closed"
    assert api.put(f"{url}window/", {"is_open": True})["window_opened_at"]
    (rating,) = post_read("R1", 3)["ratings"]
    assert (rating["rater"], rating["rater_name"], rating["is_final"]) == (None, "R1", False)
    assert api.get(url)["progress"]["second_reads"] == 1
    post_read("R2", 4)
    assert api.get(url)["progress"]["settled"] == 1
    assert api.get(f"submissions/{essay.pk}/")["human_scores"][0]["value"] == 3.5
    assert post_read("R1", 4, 409)["code"] == "rating_refused"
    assert api.get(f"prompts/{prompt.pk}/ratings/?rater=R1")["results"] == [rating]

    assert api.get_refusal_code("DELETE", url) == "window_open"
    api.put(f"{url}window/", {"is_open": False})
    api.delete(url)
    assert not api.get(url)["exists"]


def test_rater_name_cannot_impersonate_an_account(api, prompt):
    factories.make_user("rae", course=prompt.course, role="rater")
    url, scores = f"submissions/{factories.make_submission(prompt).pk}/ratings/", {"Overall": 3}
    api.post(url, {"rater": "rae", "scores": scores}, 201)
    api.post(url, {"scores": scores}, 201)
    assert [
        (row["rater"], row["rater_name"], row["is_final"]) for row in api.get(url)["results"]
    ] == [
        (None, "rae (no account)", False),
        ("teacher", "teacher", True),
    ]


def test_anchors_are_created_changed_and_deleted(api, prompt):
    url, essay = f"prompts/{prompt.pk}/anchors/", factories.make_submission(prompt)
    body = {"submission": essay.pk, "scores": {"Overall": 5}, "use": "check"}
    anchor = api.post(url, body, 201)
    assert essay.resolved_scores.get().value == 5
    assert api.get_refusal_code("POST", url, body) == "anchor_exists"
    other_essay = {"submission": factories.make_submission().pk}
    assert api.get_refusal_code("POST", url, body | other_essay) == "unknown_submission"
    assert api.get_refusal_code("POST", url, body | {"text": "Both"}) == "invalid"
    changed = api.patch(f"anchors/{anchor['id']}/", {"note": "Vivid."})
    assert changed == anchor | {"note": "Vivid.", "use": "check", "scores": {"Overall": 5}}

    pasted = api.post(url, {"text": "Bees carry pollen.", "scores": {"Overall": 2}}, 201)
    assert (pasted["submission"], pasted["text"]) == (None, "Bees carry pollen.")
    assert api.get(url)["results"] == [changed, pasted]
    for row in (anchor, pasted):
        api.delete(f"anchors/{row['id']}/")
    assert list(Submission.with_hidden.filter(prompt=prompt)) == [essay]
    assert not essay.resolved_scores.exists()
