"""Tests of the Django admin and of the administrator password command."""

import io

import pytest
from django.apps import apps
from django.contrib import admin
from django.contrib.auth.models import User
from django.core.management import call_command
from django.urls import reverse

from assessments import jobs
from assessments.assignments.models.submissions import Submission
from assessments.assignments.services import prompts
from assessments.automated_scoring.selectors import scoring_status
from assessments.courses.models import Course
from assessments.jobs.models import Job
from assessments.ratings.models.ratings import Rating
from tests.support import factories


@pytest.fixture
def superuser_client(client, db):
    client.force_login(factories.make_user(superuser=True))
    return client


def get_admin_url(model, view, *arguments):
    meta = model._meta
    return reverse(f"admin:{meta.app_label}_{meta.model_name}_{view}", args=arguments)


def get_form_data(response):
    """Return the POST data that a browser would send for the unchanged admin form in `response`."""
    forms = [response.context["adminform"].form]
    for inline in response.context["inline_admin_formsets"]:
        forms += [inline.formset.management_form, *inline.formset]
    fields = (field for form in forms for field in form)
    return {field.html_name: field.value() for field in fields if field.value() is not None}


def test_every_model_has_list_and_change_views(superuser_client, trained_prompt, teacher):
    prompts.add_source(trained_prompt, "Bees", "Bees carry pollen.")
    for model in (*apps.all_models["assessments"].values(), *apps.all_models["corpora"].values()):
        if model._meta.auto_created or model._meta.is_composite_pk:
            continue
        assert admin.site.is_registered(model)
        assert (
            superuser_client.get(get_admin_url(model, "changelist"), {"q": "e"}).status_code == 200
        ), model
        assert superuser_client.get(get_admin_url(model, "add")).status_code in (200, 403), model
        if row := model._default_manager.first():
            assert (
                superuser_client.get(get_admin_url(model, "change", row.pk)).status_code == 200
            ), model


def test_adding_queues_submission_and_resolves_rating(superuser_client, prompt):
    essay = {"prompt": prompt.pk, "external_id": "a", "text": " Bees matter. "}
    superuser_client.post(get_admin_url(Submission, "add"), essay)
    submission = Submission.objects.get(text=" Bees matter. ")
    assert scoring_status.get_scoring_status(submission) == "waiting"

    rating = {"submission": submission.pk, "trait": prompt.traits.get().pk}
    error_response = superuser_client.post(
        get_admin_url(Rating, "add"), {**rating, "value": 9}, follow=True
    )
    assert "9 is off the scale" in error_response.text
    superuser_client.post(get_admin_url(Rating, "add"), {**rating, "value": 4})
    assert submission.resolved_scores.get().value == 4


def test_prompt_edit_queues_training(superuser_client, prompt):
    factories.make_submission(prompt)
    url = get_admin_url(type(prompt), "change", prompt.pk)
    values = {**get_form_data(superuser_client.get(url)), "method": "peg", "traits-0-maximum": 10}
    digest = superuser_client.post(url, values).text.split('name="confirmed" value="')[1][:32]
    response = superuser_client.post(url, values | {"confirmed": digest})
    assert response.status_code == 302, response.context["errors"]
    prompt.refresh_from_db()
    assert (prompt.method, prompt.traits.get().maximum) == ("peg", 10)
    assert jobs.filter_jobs_by_subject(Job.Kind.TRAIN, prompt).exists()


def test_submission_is_deleted_only_by_cascade(superuser_client, trained_prompt):
    essay = trained_prompt.submissions.first()
    assert (
        superuser_client.post(
            get_admin_url(Submission, "delete", essay.pk), {"post": "yes"}
        ).status_code
        == 403
    )
    superuser_client.post(
        get_admin_url(Course, "delete", trained_prompt.course_id), {"post": "yes"}
    )
    assert not Submission.with_hidden.exists()


def test_retry_action_requeues_failed_job(superuser_client, prompt):
    jobs.request_job(Job.Kind.TRAIN, prompt)
    Job.objects.update(state="failed", attempts=3)
    superuser_client.post(
        get_admin_url(Job, "changelist"),
        {"action": "retry_jobs", "_selected_action": Job.objects.get().pk},
    )
    assert Job.objects.values_list("state", "attempts").get() == ("pending", 0)


def test_reset_admin_password_does_not_promote_regular_user(db):
    factories.make_user("admin")
    call_command("reset_admin_password", stdout=(output := io.StringIO()))
    name, password = (line.split()[-1] for line in output.getvalue().splitlines())
    assert name != "admin"
    assert User.objects.get(username=name, is_superuser=True).check_password(password)
