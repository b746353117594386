"""The scoring job: score a batch of one prompt's essays, and store each result once."""

from functools import cache

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.models.scores import SENTENCE_JOB_KIND, MachineScore
from assessments.automated_scoring.services import flags, plagiarism
from assessments.automated_scoring.services.machine_scores import score_submissions
from assessments.core import signals
from assessments.core.outages import ModelRebuildingError
from assessments.jobs.models import Job
from scoring.embeddings.transformer.essay_encoder import report_encoding_progress
from scoring.text.analysis import analyse_text


class PreemptedError(Exception):
    """A more urgent scoring job is due, and should not wait until this batch is encoded."""


def preload_word_lists() -> None:
    """Load the word lists of the languages in use."""
    for language in set(Prompt.objects.values_list("language", flat=True)) or {"en"}:
        analyse_text("Warming up.", language)


def run_scoring_job(lease: jobs.Lease) -> None:
    """Score the leased submissions, and store their scores, flags and plagiarism matches."""
    prompt = Prompt.objects.select_related("active_version").get(pk=lease.job.prompt_id or 0)
    version = prompt.active_version
    if version is None:
        lease.release_jobs()
        return
    leased = Submission.objects.filter(pk__in=[job.subject_id for job in lease.jobs])
    essays, exempt_student_ids = list(leased), set(prompt.get_exempt_student_ids())
    cached_analyse = cache(analyse_text)
    is_rescoring = lease.job.priority == Job.Priority.RESCORE
    try:
        with report_encoding_progress(lambda *_: _check_preemption(lease)):
            rows, flags_by_essay = score_submissions(
                version,
                [essay for essay in essays if essay.student_id not in exempt_student_ids],
                cached_analyse,
                with_sentences=not is_rescoring,
            )
    except ModelRebuildingError, PreemptedError:
        # The jobs are not due again until the rebuild has ended. Encoded vectors stay stored.
        lease.release_jobs()
        return
    # Checked in the same job, so that no score is visible before a flag that would withhold it.
    comparison = plagiarism.check_submissions(prompt, essays, cached_analyse)

    with lease.complete_jobs() as held_jobs:
        # A promotion revokes leases, but misses one that is claimed just before it commits.
        if not Prompt.objects.filter(pk=prompt.pk, active_version=version).exists():
            lease.release_jobs()
            return
        submission_ids = {job.subject_id for job in held_jobs}
        stored = MachineScore.objects.filter(submission__in=submission_ids)
        stored.filter(is_current=True).exclude(version=version).update(is_current=False)
        # After a rollback, this version's scores are already stored.
        stored.filter(version=version, is_current=False).update(is_current=True)
        MachineScore.objects.bulk_create(
            [row for row in rows if row.submission_id in submission_ids], ignore_conflicts=True
        )
        flags.store_model_flags(
            version,
            {pk: essay_flags for pk, essay_flags in flags_by_essay.items() if pk in submission_ids},
        )
        plagiarism.store_result(comparison)
        if is_rescoring and any(row.explanation for row in rows):
            jobs.request_job(SENTENCE_JOB_KIND, prompt, priority=Job.Priority.RESCORE)
        signals.submissions_scored.send(None, prompt=prompt, submission_ids=submission_ids)


def _check_preemption(lease: jobs.Lease) -> None:
    if jobs.get_due_jobs(lease.job.kind).filter(priority__lt=lease.job.priority).exists():
        raise PreemptedError
