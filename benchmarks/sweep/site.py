"""A course's life cycle through the pages, the API and the jobs, all run in this process."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models.functions import Now
from django.test import Client
from django.urls import reverse

from assessments.accounts.models.tokens import Scope
from assessments.accounts.services import tokens
from assessments.assignments.models.prompts import Prompt
from assessments.jobs import runner
from assessments.jobs.kinds import JOB_KINDS
from assessments.jobs.models import Job
from assessments.short_texts.models import ShortTextTask
from benchmarks.sweep.inputs import SweepInputs, Timings, build_csv
from tests.support import populated_site, routes
from tests.support.forms import get_form_values
from tests.support.installation import LocalInstallation

INITIAL_ESSAY_COUNT = 30
HOST_HEADERS = {"host": "127.0.0.1"}


class Sweep:
    def __init__(self, inputs: SweepInputs) -> None:
        self.inputs, self.timings = inputs, Timings()
        self.site = populated_site.populate_site(
            inputs.build_essay_table(slice(-INITIAL_ESSAY_COUNT, None)), inputs.source
        )
        self.prompt = Prompt.objects.get()
        self.clients = {role: Client(headers=HOST_HEADERS) for role in self.site.users}
        for role, user in self.site.users.items():
            self.clients[role].force_login(user, "django.contrib.auth.backends.ModelBackend")
        secret = tokens.create_token(self.site.users["teacher"], "Sweep", Scope.values)
        self.api_client = Client(headers={**HOST_HEADERS, "Authorization": f"Bearer {secret}"})

    @contextmanager
    def time_step(self, interface: str, step: str) -> Iterator[None]:
        """Record the block's CPU time. A repeated step keeps its last time, without imports."""
        started = time.process_time()
        yield
        self.timings[interface, step] = time.process_time() - started

    def post_form(self, step: str, url: str, data: Any = None, role: str = "teacher") -> Any:
        with self.time_step("Page", f"POST {step}"):
            response = self.clients[role].post(url, data)
        return _require_success(response, step)

    def post_json(self, step: str, path: str, body: object) -> Any:
        with self.time_step("API", f"POST {step}"):
            response = self.api_client.post(
                f"/api/v1/{path}", body, content_type="application/json"
            )
        return _require_success(response, step).json()

    def run_jobs(self, *kinds: str, about: str = "") -> None:
        for kind in kinds:
            Job.objects.filter(kind=kind, state=Job.State.PENDING).update(due_at=Now())
            with self.time_step("Worker", JOB_KINDS[kind].label + about):
                runner.run_due_jobs([kind])
        if failed := Job.objects.filter(state=Job.State.FAILED).first():
            raise RuntimeError(f"{failed}: {failed.error}")

    def get_prompt_url(self, name: str) -> str:
        return reverse(name, args=[self.prompt.pk])


def measure_part(_: LocalInstallation, inputs: SweepInputs) -> Timings:
    sweep = Sweep(inputs)
    for stage in (
        _run_assignment_steps,
        _run_draft_steps,
        _run_short_text_steps,
        _run_comparison_steps,
        _get_every_route,
        _run_final_steps,
    ):
        stage(sweep)
    return sweep.timings


def _require_success(response: Any, step: str) -> Any:
    if response.status_code >= 400:
        raise RuntimeError(f"{step} answered {response.status_code}: {response.content[:300]!r}")
    return response


def _run_assignment_steps(sweep: Sweep) -> None:
    inputs, prompt = sweep.inputs, sweep.prompt
    roster = SimpleUploadedFile("roster.csv", build_csv("name", ([name] for name in inputs.names)))
    sweep.post_form("a roster", reverse("students-add", args=[prompt.course_id]), {"file": roster})
    files = {"chosen": SimpleUploadedFile("class.zip", inputs.build_document_zip())}
    preview = sweep.post_form("a zip of documents", sweep.get_prompt_url("upload"), files).url
    sweep.run_jobs("preview_upload")
    with sweep.time_step("Page", "GET the zip's preview"):
        sweep.clients["teacher"].get(preview)
    sweep.post_form("saving the previewed essays", f"{preview}save/")
    if missing := {*inputs.names} - {*prompt.submissions.values_list("external_id", flat=True)}:
        raise RuntimeError(f"{len(missing)} essays were not saved.")
    sweep.run_jobs("score", about=", with the copy check")
    reads = build_csv(
        "id rater score", ((inputs.names[n], rater, s) for n, rater, s in inputs.generate_ratings())
    )
    body = {"table": reads.decode(), "add_ratings": True}
    sweep.post_json("a table of ratings", f"prompts/{prompt.pk}/imports/", body)
    sweep.run_jobs("import", "train")
    sweep.run_jobs("score", about=", again after training")
    sweep.run_jobs("analyse", "report", "study")
    for number in (1, 2):
        essay = {"prompt": prompt.pk, "text": inputs.texts[-INITIAL_ESSAY_COUNT - number]}
        pk = sweep.post_json("an essay", "submissions/", essay)["id"]
        sweep.run_jobs("score", about=", one essay")
        scores = {"scores": {prompt.traits.get().name: 4}}
        sweep.post_json("a rating", f"submissions/{pk}/ratings/", scores)
        page = sweep.clients["teacher"].get(url := reverse("essay", args=[pk]))
        sweep.post_form("a review", url, get_form_values(page, "comment", comment="Good."))


def _run_draft_steps(sweep: Sweep) -> None:
    writer, texts = sweep.site.users["classmate"], sweep.inputs.texts[-100:]
    longest = sorted(texts, key=len)[-4:]
    for revision, text in enumerate(longest[:2]):
        payload = {"text": text, "revision": revision, "writer": writer.pk}
        sweep.post_form("saving a draft", sweep.get_prompt_url("write-save"), payload, "classmate")
        sweep.post_form(
            "asking for feedback", sweep.get_prompt_url("write-ask"), payload, "classmate"
        )
        sweep.run_jobs("feedback", about=", one draft")
    sweep.post_form("handing in", sweep.get_prompt_url("write-hand-in"), payload, "classmate")
    for text in longest[2:]:
        sweep.post_json(
            "feedback on a text", f"prompts/{sweep.prompt.pk}/feedback/", {"text": text}
        )
    sweep.clients["teacher"].get(sweep.get_prompt_url("class-view"))
    sweep.run_jobs("digest")


def _run_short_text_steps(sweep: Sweep) -> None:
    inputs = sweep.inputs
    # Delete the initial tasks, so that the GET requests use those created here.
    ShortTextTask.objects.all().delete()
    common = {"course": sweep.prompt.course_id}
    answers = [{"text": row["text"], "score": round(float(row["score"]))} for row in inputs.answers]
    body = {**common, "answers": answers, "scale": {"maximum": 5}}
    question = f"questions/{sweep.post_json('a question', 'questions/', body)['id']}/"
    sweep.run_jobs("train_bank", about=", a question")
    messages = [{"text": row["text"], "label": row["label"]} for row in inputs.messages]
    half = len(messages) // 2
    body = {**common, "examples": messages[:half]}
    labels = f"label-sets/{sweep.post_json('a label set', 'label-sets/', body)['id']}/"
    sweep.run_jobs("train_bank", about=", a label set")
    new = [{"text": item["text"]} for item in messages[half:]]
    for item in new[:2]:
        sweep.post_json("a short answer", f"{question}score/", item)
        sweep.post_json("a message", f"{labels}classify/", item)
    turns = [{**item, "speaker": "ab"[n % 2]} for n, item in enumerate(new[2:32])]
    sweep.post_json("a conversation of 30 turns", f"{labels}conversations/", {"turns": turns})
    sweep.post_json("a batch of messages", f"{labels}classify-batch/", {"messages": new[32:]})
    sweep.run_jobs("judge_batch")
    ungraded = [{"text": item["text"], "learner": "a"} for item in answers]
    sweep.post_json("answers to group", f"{question}answers/", {"answers": ungraded})
    sweep.api_client.get(f"/api/v1/{question}groups/")
    sweep.run_jobs("sort_bank")


def _run_comparison_steps(sweep: Sweep) -> None:
    source, texts = sweep.inputs.source, sweep.inputs.texts[: min(sweep.inputs.student_count, 200)]
    readings = [passage for passage in source.splitlines() if len(passage) > 200]
    pair = {"before": texts[0], "after": texts[1]}
    sweep.post_json("similarity", "similarity/", {"first": texts[2], "second": source})
    sweep.post_json("learning gain", "learning-gain/", {**pair, "readings": readings})
    sweep.post_json(
        "relevance, of up to 200", "relevance/", {"sources": texts, "references": [source]}
    )
    sweep.post_json("recall, of up to 200", "recall/", {"source": source, "retellings": texts})
    body = {"essays": texts, "readings": readings}
    sweep.post_json("reading matches, of up to 200", "reading-matches/", body)


def _get_every_route(sweep: Sweep) -> None:
    """Time every route that accepts GET. Each is requested twice, to exclude imports."""
    for route, pattern in [*routes.iterate_routes()] * 2:
        if hasattr(pattern.callback, "access_rule"):
            url = routes.build_page_url(sweep.site, route, pattern)
            roles = routes.ALLOWED_ROLES.get(pattern.name, routes.TEACHER)
            role = next(
                (candidate for candidate in ("teacher", "writer", "rater") if candidate in roles),
                "superuser",
            )
            interface, client = "Page", sweep.clients[role]
        elif operation := routes.get_api_operations(pattern).get("get"):
            rows = (
                {"id": sweep.site.get_first_visible_row(operation.get_queryset).pk}
                if operation.get_queryset
                else {}
            )
            interface, client, url = "API", sweep.api_client, routes.format_route(route, rows)
        else:
            continue
        with sweep.time_step(interface, f"GET {route}"):
            response = client.get(url)
            response.getvalue()
        if response.status_code == 405:
            del sweep.timings[interface, f"GET {route}"]


def _run_final_steps(sweep: Sweep) -> None:
    prompt = sweep.prompt
    sweep.post_form("releasing the grades", sweep.get_prompt_url("release-ready"))
    for form in ("for=moodle", "for=canvas", "as=xlsx"):
        with sweep.time_step("Page", f"GET the gradebook, {form}"):
            sweep.clients["teacher"].get(f"{sweep.get_prompt_url('gradebook')}?{form}").getvalue()
    copy = {"course": prompt.course_id, "title": "Next term"}
    sweep.post_form("copying the assignment", f"/prompts/{prompt.pk}/copy/", copy)
    student = prompt.course.get_student_enrolments().latest("pk").user
    url, administrator = (
        reverse("privacy-student", args=[student.pk]),
        sweep.clients["superuser"],
    )
    with sweep.time_step("Page", "GET all that is held on a student"):
        administrator.get(f"{url}?export")
    with sweep.time_step("Page", "GET a student's mentions"):
        listing = administrator.get(url)
    form = get_form_values(listing, "list_hash", name=student.get_full_name())
    sweep.post_form("erasing a student", url, form, "superuser")
