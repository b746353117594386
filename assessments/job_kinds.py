"""Every job kind, with its queue and its handler.

A handler whose module loads numeric libraries or file parsers is imported on first use, so that
commands and the workers of other queues do not load them.
"""

from functools import partial

from django.db.models import Exists, OuterRef, Q

from assessments.accounts import jobs as account_jobs
from assessments.accounts.models.sign_in_codes import MAIL_CODE
from assessments.assignments.models.prompts import Prompt
from assessments.automated_scoring.jobs import studies
from assessments.automated_scoring.models.matches import PLAGIARISM_JOB_KIND
from assessments.automated_scoring.models.pooling import POOL_REFRESH_JOB_KIND
from assessments.automated_scoring.models.scores import SENTENCE_JOB_KIND
from assessments.demo import ACCEPTANCE_JOB_KIND
from assessments.drafts.models import FEEDBACK_JOB_KIND, SUMMARY_JOB_KIND
from assessments.evaluation.models.analyses import ANALYSE, PREVIEW
from assessments.imports.jobs import table_import
from assessments.imports.models import PREVIEW_UPLOAD
from assessments.integrations.models.webhooks import WEBHOOK_JOB_KIND
from assessments.integrations.selectors import build_readiness_condition
from assessments.jobs import Lease, LeaseLostError
from assessments.jobs.kinds import SECONDS_PER_HOUR, JobKind, register_job_kind
from assessments.jobs.models import Job
from assessments.jobs.status import UNFINISHED_STATES
from assessments.short_texts.models import PREDICT_BATCH, SORT_SHORT_TEXTS, TRAIN_SHORT_TEXTS
from assessments.suggestions.models import SUGGESTION_JOB_KIND
from assessments.wellbeing.jobs import import_screening, mail_delivery
from assessments.wellbeing.models import ALERT_MAIL, CLASSIFIER_JOB_KIND, SCREENING_JOB_KIND


def register_job_kinds() -> None:
    """Register every kind. Among jobs of one queue and priority, the earlier kind runs first."""
    prompt_kind = partial(JobKind, lock=_lock_prompt)
    kinds = {
        Job.Kind.SCORE.value: prompt_kind(
            "Scoring",
            "scoring",
            _score_batch,
            # Large enough to amortize a transaction, and small enough for low latency.
            batch_size=250,
            is_ready=_has_usable_model,
            warm_up=_warm_up_scoring,
        ),
        PLAGIARISM_JOB_KIND: prompt_kind("Copy check", "scoring", _compare_submissions),
        SENTENCE_JOB_KIND: prompt_kind(
            "Reasons by sentence", "scoring", _explain_sentences, is_ready=_has_usable_model
        ),
        ACCEPTANCE_JOB_KIND: prompt_kind(
            "Demo grades", "scoring", _accept_demo_scores, is_ready=_is_prompt_scored
        ),
        Job.Kind.IMPORT.value: prompt_kind(
            "Import", "training", table_import.run_import_job, 2 * SECONDS_PER_HOUR
        ),
        Job.Kind.TRAIN.value: prompt_kind(
            "Training", "training", _train_prompt, 2 * SECONDS_PER_HOUR
        ),
        POOL_REFRESH_JOB_KIND: prompt_kind("Shared rubric update", "training", _refresh_pool),
        # Not on the analysis queue, where it could wait for hours behind a study.
        ANALYSE: prompt_kind("Agreement", "training", _analyse_agreement),
        PREVIEW: prompt_kind("Version preview", "training", _preview_version, 2 * SECONDS_PER_HOUR),
        TRAIN_SHORT_TEXTS: JobKind(
            "Short-text training", "training", _train_short_text_task, SECONDS_PER_HOUR
        ),
        PREDICT_BATCH: JobKind(
            "Batch of short texts", "training", _predict_short_texts, SECONDS_PER_HOUR
        ),
        SORT_SHORT_TEXTS: JobKind("Sorting short texts", "training", _sort_short_texts),
        PREVIEW_UPLOAD: prompt_kind("Read uploaded files", "training", _preview_upload),
        Job.Kind.STUDY.value: prompt_kind(
            "Study", "analysis", studies.run_study_job, 12 * SECONDS_PER_HOUR
        ),
        Job.Kind.REPORT.value: prompt_kind(
            "Model report", "analysis", _build_report, 2 * SECONDS_PER_HOUR
        ),
        SUMMARY_JOB_KIND: prompt_kind(
            "Class view", "analysis", _summarize_drafts, SECONDS_PER_HOUR
        ),
        MAIL_CODE: JobKind("Mail a sign-in link", "mail", account_jobs.send_sign_in_link),
        ALERT_MAIL: JobKind("Alert mail", "mail", mail_delivery.send_due_mail),
        FEEDBACK_JOB_KIND: prompt_kind(
            "Feedback", "feedback", _review_draft, warm_up=_warm_up_feedback
        ),
        # These share the encoders of feedback, and never wait behind training or scoring.
        SCREENING_JOB_KIND: prompt_kind(
            "Wellbeing check", "feedback", import_screening.screen_import
        ),
        CLASSIFIER_JOB_KIND: JobKind("Wellbeing classifier", "feedback", _classify_queued_texts),
        SUGGESTION_JOB_KIND: prompt_kind("Comment suggestions", "feedback", _suggest_comments),
        WEBHOOK_JOB_KIND: JobKind(
            "Webhook delivery", None, _deliver_webhook, is_ready=build_readiness_condition
        ),
    }
    for name, kind in kinds.items():
        register_job_kind(name, kind)


def _lock_prompt(lease: Lease) -> None:
    """Lock the job's prompt, if it has one. If the prompt was deleted, report the lease as lost."""
    if lease.job.prompt_id is not None:
        try:
            Prompt.lock_row(lease.job.prompt_id)
        except Prompt.DoesNotExist:
            raise LeaseLostError from None


def _has_usable_model() -> Q:
    return Q(prompt__active_version__rebuild_state="")


def _is_prompt_scored() -> Q:
    unfinished = Job.objects.filter(
        prompt=OuterRef("prompt"),
        kind__in=(Job.Kind.TRAIN, Job.Kind.SCORE),
        state__in=UNFINISHED_STATES,
    )
    return _has_usable_model() & Q(~Exists(unfinished))


def _accept_demo_scores(lease: Lease) -> None:
    from assessments.demo import short_year

    short_year.run_acceptance_job(lease)


def _score_batch(lease: Lease) -> None:
    from assessments.automated_scoring.jobs import scoring_batches

    scoring_batches.run_scoring_job(lease)


def _warm_up_scoring() -> None:
    from assessments.automated_scoring.jobs import scoring_batches

    scoring_batches.preload_word_lists()


def _compare_submissions(lease: Lease) -> None:
    from assessments.automated_scoring.jobs import plagiarism_batches

    plagiarism_batches.run_plagiarism_job(lease)


def _explain_sentences(lease: Lease) -> None:
    from assessments.automated_scoring.jobs import sentence_reasons

    sentence_reasons.run_sentence_job(lease)


def _train_prompt(lease: Lease) -> None:
    from assessments.automated_scoring.jobs import fitting
    from assessments.automated_scoring.services.stored_vectors import use_rubric_vectors

    with use_rubric_vectors(lease):
        fitting.run_training_job(lease)


def _refresh_pool(lease: Lease) -> None:
    from assessments.automated_scoring.jobs import pool_refresh

    pool_refresh.run_refresh_job(lease)


def _build_report(lease: Lease) -> None:
    from assessments.automated_scoring.services.stored_vectors import use_rubric_vectors

    with use_rubric_vectors(lease):
        studies.run_report_job(lease)


def _analyse_agreement(lease: Lease) -> None:
    from assessments.evaluation.jobs import analyses

    analyses.run_analysis(lease)


def _preview_version(lease: Lease) -> None:
    from assessments.evaluation.jobs import candidates

    candidates.run_preview(lease)


def _train_short_text_task(lease: Lease) -> None:
    from assessments.short_texts.jobs import task_training

    task_training.run_training(lease)


def _predict_short_texts(lease: Lease) -> None:
    from assessments.short_texts.jobs import batch_prediction

    batch_prediction.run_batch_prediction(lease)


def _sort_short_texts(lease: Lease) -> None:
    from assessments.short_texts.jobs import sorting

    sorting.run_sorting(lease)


def _preview_upload(lease: Lease) -> None:
    from assessments.imports.jobs import previews

    previews.run_preview_job(lease)


def _summarize_drafts(lease: Lease) -> None:
    from assessments.drafts.jobs import feedback_jobs

    feedback_jobs.run_summary_job(lease)


def _review_draft(lease: Lease) -> None:
    from assessments.drafts.jobs import feedback_jobs

    feedback_jobs.run_feedback_job(lease)


def _classify_queued_texts(lease: Lease) -> None:
    from assessments.wellbeing.jobs import classification

    classification.run_classifier_job(lease)


def _suggest_comments(lease: Lease) -> None:
    from assessments.suggestions.jobs import run_suggestion_job

    run_suggestion_job(lease)


def _deliver_webhook(lease: Lease) -> None:
    from assessments.integrations.jobs import webhook_delivery

    webhook_delivery.run_delivery_job(lease)


def _warm_up_feedback() -> None:
    from assessments.drafts.jobs import feedback_jobs

    feedback_jobs.preload_feedback_resources()
