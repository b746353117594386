"""Signal receivers that record webhook events. Without a subscriber, each costs one query."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from django.db.models import QuerySet

from assessments.assignments.models.batches import Import
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.models.scores import MachineScore
from assessments.integrations.models.webhooks import (
    WEBHOOK_JOB_KIND,
    DeliveryError,
    EventType,
    WebhookDelivery,
    WebhookEndpoint,
)
from assessments.integrations.services import deliveries, events
from assessments.jobs.models import Job
from assessments.jobs.status import UNFINISHED_STATES
from assessments.short_texts.models import PREDICT_BATCH, TextBatch
from assessments.wellbeing.models import Alert


def record_scores(prompt: Prompt, submission_ids: Collection[int], **_: Any) -> None:
    endpoints = events.list_subscribers(EventType.SUBMISSION_SCORED, EventType.SUBMISSION_RESCORED)
    if not endpoints:
        return
    # An exempt student's job ends without a score.
    scores = MachineScore.objects.filter_current().filter(submission__in=submission_ids)
    score_jobs = Job.objects.filter(kind=Job.Kind.SCORE, subject_id__in=scores.values("submission"))
    ids_by_type = defaultdict(list)
    for submission_id, priority in score_jobs.values_list("subject_id", "priority"):
        is_rescored = priority == Job.Priority.RESCORE
        event_type = EventType.SUBMISSION_RESCORED if is_rescored else EventType.SUBMISSION_SCORED
        ids_by_type[event_type].append(submission_id)
    for event_type, ids in ids_by_type.items():
        events.record_submission_event(
            endpoints, event_type, prompt.course_id, prompt.pk, ids, expects_more=True
        )


def record_flags(submission_ids: Collection[int], **_: Any) -> None:
    if not submission_ids or not (endpoints := events.list_subscribers(EventType.FLAG_RAISED)):
        return
    ids_by_prompt = defaultdict(list)
    rows = Submission.objects.filter(pk__in=submission_ids)
    for pk, course_id, prompt_id in rows.values_list("pk", "prompt__course", "prompt"):
        ids_by_prompt[course_id, prompt_id].append(pk)
    for (course_id, prompt_id), ids in ids_by_prompt.items():
        is_scoring = _get_unfinished_score_jobs(prompt_id).exists()
        events.record_submission_event(
            endpoints, EventType.FLAG_RAISED, course_id, prompt_id, ids, expects_more=is_scoring
        )


def record_release(
    prompt: Prompt, submission_ids: Collection[int], corrected_ids: Collection[int], **_: Any
) -> None:
    ids_by_type = {
        EventType.GRADE_RELEASED: submission_ids,
        EventType.GRADE_CORRECTED: corrected_ids,
    }
    if endpoints := events.list_subscribers(*ids_by_type):
        for event_type, ids in ids_by_type.items():
            events.record_submission_event(endpoints, event_type, prompt.course_id, prompt.pk, ids)


def record_withdrawal(prompt: Prompt, submission_ids: Collection[int], **_: Any) -> None:
    if submission_ids and (endpoints := events.list_subscribers(EventType.GRADE_WITHDRAWN)):
        events.record_submission_event(
            endpoints, EventType.GRADE_WITHDRAWN, prompt.course_id, prompt.pk, submission_ids
        )


def record_alert(alert: Alert, is_new: bool, **_: Any) -> None:
    event_type = EventType.ALERT_RAISED if is_new else EventType.ALERT_UPDATED
    endpoints = events.list_subscribers(event_type)
    events.record_event(endpoints, event_type, {"alert": alert.pk}, alert.course_id)


def record_job_outcome(ended_jobs: Sequence[Job], state: Job.State, **_: Any) -> None:
    job, is_done = ended_jobs[0], state == Job.State.DONE
    if job.kind == Job.Kind.SCORE:
        if endpoints := events.list_subscribers(EventType.SCORING_FINISHED, *events.MERGED_TYPES):
            _record_scoring_outcome(endpoints, ended_jobs, is_done)
    elif job.kind == Job.Kind.IMPORT:
        event_type = EventType.IMPORT_FINISHED if is_done else EventType.IMPORT_FAILED
        if endpoints := events.list_subscribers(event_type):
            course_id = Import.objects.values_list("course", flat=True).get(pk=job.subject_id)
            data = {"course": course_id, "import": job.subject_id}
            events.record_event(endpoints, event_type, data, course_id)
    elif job.kind == PREDICT_BATCH:
        event_type = EventType.BATCH_FINISHED if is_done else EventType.BATCH_FAILED
        if endpoints := events.list_subscribers(event_type):
            batch = TextBatch.objects.filter(pk=job.subject_id)
            task_course_id = batch.values_list("version__task__course", flat=True).first()
            events.record_event(endpoints, event_type, {"batch": job.subject_id}, task_course_id)
    elif job.kind == WEBHOOK_JOB_KIND:
        # The handler deletes its job, so a job that ends here has crashed at every attempt.
        WebhookDelivery.objects.filter(pk=job.subject_id).update(
            state=WebhookDelivery.State.FAILED, error=DeliveryError.INTERNAL
        )
        Job.objects.filter(pk=job.pk).delete()


def delete_expired_deliveries(**_: Any) -> None:
    deliveries.delete_expired_deliveries()


def _record_scoring_outcome(
    endpoints: Sequence[WebhookEndpoint], ended_jobs: Sequence[Job], is_done: bool
) -> None:
    priority, prompt_id = ended_jobs[0].priority, ended_jobs[0].prompt_id or 0
    course_id = Prompt.with_hidden.values_list("course", flat=True).get(pk=prompt_id)
    if not is_done:
        ids = [job.subject_id for job in ended_jobs]
        events.record_submission_event(
            endpoints, EventType.SCORING_FAILED, course_id, prompt_id, ids, expects_more=True
        )
    unfinished = _get_unfinished_score_jobs(prompt_id)
    if priority != Job.Priority.RESCORE:
        unfinished = unfinished.exclude(priority=Job.Priority.RESCORE)
    is_finished = not unfinished.exists()
    if is_finished or priority == Job.Priority.INTERACTIVE:
        events.flush_merged_deliveries(prompt_id)
    if is_finished and priority != Job.Priority.RESCORE:
        data = {"course": course_id, "prompt": prompt_id}
        events.record_event(endpoints, EventType.SCORING_FINISHED, data, course_id)


def _get_unfinished_score_jobs(prompt_id: int) -> QuerySet[Job]:
    return Job.objects.filter(prompt=prompt_id, kind=Job.Kind.SCORE, state__in=UNFINISHED_STATES)
