"""The method, model report and study pages, and the display of pending and failed jobs."""

import csv

from django.db.models.functions import Now

from assessments.jobs import runner
from assessments.jobs.models import Job, Worker
from tests.support.factories import generate_essay_text, train_and_score
from tests.support.forms import extract_page_text, submit_form


def test_selected_method_is_trained_and_reported_with_length_baseline(
    trained_prompt, teacher_client
):
    submit_form(teacher_client, f"/prompts/{trained_prompt.pk}/method/", "method", method="peg")
    train_and_score()
    url = f"/prompts/{trained_prompt.pk}/model/"
    assert "being cross-validated" in extract_page_text(teacher_client.get(url, follow=True))
    Job.objects.filter(kind="report", version__number=2).update(due_at=Now())
    runner.run_due_jobs(["report"], version__number=2)
    page = teacher_client.get(url, follow=True)
    methods = page.context["trait_report"]["methods"]
    assert [row["method"] for row in methods[:2]] == ["peg", "length"]
    assert f"{methods[0]['qwk']:.3f}" in extract_page_text(page)


def test_study_runs_as_job_and_renders_curves(trained_prompt, teacher_client):
    url = f"/prompts/{trained_prompt.pk}/studies/"
    assert "not a level of k" in extract_page_text(
        submit_form(teacher_client, url, "vary", vary="k", k="many")
    )
    pending_page = submit_form(teacher_client, url, "vary", vary=["k", "stemming"], k="2, 5")
    assert "Waiting for a worker" in extract_page_text(pending_page)
    runner.run_due_jobs(["study"])
    [(_, dimensions), (_, stemming)] = teacher_client.get(
        pending_page.request["PATH_INFO"]
    ).context["curves"]
    assert {"2", "5"} <= set(dimensions["data"]["labels"])
    assert stemming["data"]["labels"] == ["on", "off"]


def test_pending_state_is_shown_and_failed_job_can_be_retried(prompt, teacher_client):
    page = teacher_client.post(
        f"/prompts/{prompt.pk}/submit/", {"text": generate_essay_text(4)}, follow=True
    )
    assert "waits for the assignment's first model" in extract_page_text(page)
    assert "No worker is running" in extract_page_text(teacher_client.get(f"/prompts/{prompt.pk}/"))
    Job.objects.filter(kind="train").update(state="failed", error="The disk was full.")
    assert "The disk was full." in extract_page_text(teacher_client.get(f"/prompts/{prompt.pk}/"))
    teacher_client.post(f"/prompts/{prompt.pk}/retry/")
    train_and_score()
    assert "provisional" in extract_page_text(teacher_client.get(page.request["PATH_INFO"]))
    [row] = csv.DictReader(teacher_client.get(f"/prompts/{prompt.pk}/scores.csv").text.splitlines())
    assert row["provisional"] == "true"


def test_health_check_is_public_and_requires_live_worker(client, db):
    assert client.get("/healthz").status_code == 503
    Worker.objects.create(name="one", queue="scoring", seen_at=Now())
    assert client.get("/healthz").json() == {"status": "ok"}
