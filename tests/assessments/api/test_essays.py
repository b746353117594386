"""Prompts, essays, ratings, grades and flags, through the API."""

import csv
import io

from assessments.assignments.services import prompts
from assessments.automated_scoring.models.flags import Flag
from assessments.jobs import runner
from corpora.models import Corpus
from tests.support import factories


def test_api_creates_a_prompt_scores_an_essay_and_releases_its_grade(api, course, student):
    article = {"title": "Bees", "text": " ".join(factories.STRONG_SENTENCES[:3])}
    corpus = api.post("corpora/", {"name": "Readings", "documents": [article]}, 201)
    traits = [{"minimum": 1, "maximum": 6}]
    body = {"course": course.pk, "title": "Bees", "traits": traits, "background": [corpus["id"]]}
    prompt = api.post("prompts/", body, 201)
    url = prompt["url"]
    assert prompt["background"] == [corpus["id"]]
    essay = {
        "prompt": prompt["id"],
        "text": factories.generate_essay_text(5, 99),
        "student": "student",
    }
    submission = api.post("submissions/", {**essay, "external_id": "mine"}, 202)
    assert (submission["status"], api.response["Location"]) == ("waiting", submission["url"])
    api.post("submissions/", {**essay, "external_id": "mine"}, 409)
    table = api.post(f"{url}imports/", {"table": factories.build_essay_csv().decode()}, 202)
    runner.run_due_jobs(("import", "train", "score"))
    assert api.get(table["url"])["status"] == "done"
    assert not api.get(f"{url}queue/?wait=1")["busy"]

    api.get(f"{url}agreement/", 202)
    runner.run_due_jobs(("analyse",))
    assert api.get(f"{url}agreement/")["traits"]["Overall"]["version"]
    (score,) = api.get(submission["url"])["scores"]
    assert score["score"] >= 4
    assert score["explanation"]["reasons"]
    api.post(f"{submission['url']}ratings/", {"scores": {"Overall": 9}}, 400)
    api.post(f"{submission['url']}ratings/", {"scores": {"Overall": 2}}, 201)
    api.post(f"{submission['url']}reviews/", {"comment": "Say more."})
    released = api.post(f"{submission['url']}release/")
    assert (released["released_grade"]["points"], released["human_scores"][0]["value"]) == (2, 2)
    exported = csv.DictReader(
        io.StringIO(api.send_api_request("GET", f"{url}export/").content.decode())
    )
    assert {row["id"]: row["human_score"] for row in exported}["mine"] == "2"
    api.request_and_assert_status("DELETE", f"{submission['url']}release/", status=204)
    assert api.get(submission["url"])["released_grade"] is None


def test_a_pinned_version_scores_a_later_essay(api, trained_prompt):
    api.request_and_assert_status("PATCH", f"prompts/{trained_prompt.pk}/", {"method": "length"})
    factories.train_and_score()
    essay = {
        "prompt": trained_prompt.pk,
        "text": factories.generate_essay_text(2, 7),
        "model_version": 1,
    }
    submission = api.post("submissions/", essay, 202)
    runner.run_due_jobs(("score",))
    pinned, newest = api.get(submission["url"]), api.get(f"submissions/{submission['id']}/")
    assert [entry["scores"][0]["model_version"] for entry in (pinned, newest)] == [1, 2]
    first = api.get(f"prompts/{trained_prompt.pk}/versions/")["results"][0]
    api.post(f"versions/{first['id']}/promote/", status=400)
    api.post(f"versions/{first['id']}/preview/", status=202)
    runner.run_due_jobs(("preview",))
    assert api.post(f"versions/{first['id']}/preview/")["traits"]["Overall"]["changes"]
    assert api.post(f"versions/{first['id']}/promote/")["active"]
    runner.run_due_jobs(("score",))
    assert api.get(f"submissions/{submission['id']}/")["scores"] == pinned["scores"]


def test_batch_submission_is_atomic(api, prompt):
    essays = [{"text": "One", "external_id": "a"}, {"text": "Two", "external_id": "a"}]
    api.post("submissions/batch/", {"prompt": prompt.pk, "essays": essays}, 409)
    assert api.get("submissions/")["results"] == []
    api.post("submissions/batch/", {"prompt": prompt.pk, "essays": essays[:1]}, 202)
    assert len(api.get("submissions/?external_id=a")["results"]) == 1


def test_flag_decision_requires_a_reason(api, prompt):
    flag = Flag.objects.create(submission=factories.make_submission(prompt), kind="padded")
    api.post(f"flags/{flag.pk}/decision/", {"confirmed": False, "reason": " "}, 400)
    api.post(f"flags/{flag.pk}/decision/", {"confirmed": False, "reason": "An anecdote."})
    assert api.get("flags/?state=open")["results"] == []
    assert api.get(f"flags/?prompt={prompt.pk}")["results"][0]["state"] == "dismissed"


def test_another_teachers_corpus_cannot_be_attached(api, prompt):
    private = Corpus.objects.create(name="Private")
    api.request_and_assert_status("PATCH", f"prompts/{prompt.pk}/", {"sources": [private.pk]}, 400)


def test_texts_are_compared_in_a_prompts_space(api, trained_prompt):
    texts = {"first": factories.STRONG_SENTENCES[0], "second": factories.STRONG_SENTENCES[9]}
    assert api.post("similarity/", texts)["lsa"] is None
    assert api.post("similarity/", {**texts, "prompt": trained_prompt.pk})["lsa"] is not None


def test_feedback_follows_the_prompts_critics(api, prompt):
    url, text = f"prompts/{prompt.pk}/", "Bees carry pollen, so they are importent to farmers."
    (comment,) = [
        entry
        for entry in api.post(f"{url}feedback/", {"text": text})["comments"]
        if entry["critic"] == "spelling"
    ]
    assert text[comment["start"] : comment["end"]] == "importent"
    api.request_and_assert_status("PUT", f"{url}critics/", {"critics": ["grammar"]})
    essay = factories.make_submission(prompt, text)
    assert api.get(f"submissions/{essay.pk}/feedback/")["critics"] == ["grammar"]
    assert api.get(f"{url}class-view/", 202)["unread"] == 1
    runner.run_due_jobs(("digest",))
    assert api.get(f"{url}class-view/")["read"] == 1


def test_essays_and_prompts_are_deleted_until_a_grade_is_released(api, course):
    graded_prompt, ungraded_prompt = factories.make_prompt(course), factories.make_prompt(course)
    graded, ungraded, _ = (
        api.post("submissions/", {"prompt": prompt.pk, "text": "Bees matter."}, 202)["url"]
        for prompt in (graded_prompt, graded_prompt, ungraded_prompt)
    )
    api.post(f"{graded}ratings/", {"scores": {"Overall": 2}}, 201)
    api.post(f"{graded}release/")
    for resource_url in (graded, f"prompts/{graded_prompt.pk}/"):
        assert (
            "on record"
            in api.request_and_assert_status("DELETE", resource_url, status=400)["detail"]
        )
    for resource_url in (ungraded, f"prompts/{ungraded_prompt.pk}/"):
        api.request_and_assert_status("DELETE", resource_url, status=204)
        api.get(resource_url, 404)
    assert [essay["url"] for essay in api.get("submissions/")["results"]] == [graded]


def test_sections_are_edited_and_feedback_follows_them(api, course):
    prompt, text = factories.make_prompt(course), " ".join(factories.STRONG_SENTENCES)
    source, resource_url = (
        prompts.add_source(prompt, "Bees", text),
        f"prompts/{prompt.pk}/sections/",
    )
    before = api.get(resource_url)
    halves = [{"title": "One", "start": 0, "end": 72}, {"title": "Two", "start": 73, "end": 400}]
    api.request_and_assert_status(
        "PUT", resource_url, {"document": source.pk, "sections": halves[::-1]}, 400
    )
    api.request_and_assert_status(
        "PUT", resource_url, {"document": source.pk + 1, "sections": halves}, 400
    )
    api.request_and_assert_status("PUT", resource_url, {"document": source.pk, "sections": halves})
    bars = api.post(f"prompts/{prompt.pk}/feedback/", {"text": text[:72]})["sections"]
    assert [bar["title"] for bar in bars] == ["One", "Two"]
    assert (
        api.request_and_assert_status("PUT", resource_url, {"document": source.pk, "sections": []})
        == before
    )
