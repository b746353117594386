"""The job that checks submissions for plagiarism while a prompt has no model."""

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.automated_scoring.models.matches import PLAGIARISM_JOB_KIND
from assessments.automated_scoring.services.plagiarism import check_submissions, store_result

BATCH_SIZE = 250


def run_plagiarism_job(lease: jobs.Lease) -> None:
    """Check one batch of submissions, and requeue the job if the batch was full.

    Once the prompt has an active version, the scoring job checks the remainder.
    """
    prompt = lease.get_subject(Prompt.objects.all())
    unchecked = prompt.submissions.filter(compared=False, code="")[:BATCH_SIZE]
    essays = [] if prompt.active_version_id else list(unchecked)
    result = check_submissions(prompt, essays)
    with lease.complete_jobs():
        store_result(result)
        if len(essays) == BATCH_SIZE:
            jobs.request_job(PLAGIARISM_JOB_KIND, prompt)
