"""The preview job, which scores every essay with a version before a promotion or rollback."""

from assessments import jobs
from assessments.automated_scoring.models.scores import MachineScore
from assessments.automated_scoring.models.versions import ModelVersion
from assessments.automated_scoring.selectors import training_inputs
from assessments.evaluation.jobs import analyses
from assessments.evaluation.selectors import comparison
from assessments.evaluation.selectors.prompt_evidence import load_evidence
from assessments.evaluation.services import analysis_requests
from assessments.evaluation.services.promotion import can_score
from scoring.errors import InputError

BATCH_SIZE = 200


def run_preview(lease: jobs.Lease) -> None:
    from assessments.automated_scoring.services import machine_scores

    version = lease.get_subject(ModelVersion.objects.select_related("prompt"))
    prompt, traits = version.prompt, list(version.prompt.traits.all())
    if not can_score(version):
        raise InputError(f"{version} cannot score again: its rubric or its file has changed.")
    scorable = training_inputs.get_trainable_submissions(prompt)
    pks = list(scorable.exclude(machine_scores__version=version).values_list("pk", flat=True))
    for start in range(0, len(pks), BATCH_SIZE):
        lease.report_progress(start / len(pks), f"Scored {start:,} of {len(pks):,} essays")
        essays = list(scorable.filter(pk__in=pks[start : start + BATCH_SIZE]))
        rows = machine_scores.build_machine_scores(version, essays)
        for row in rows:
            row.is_current = False
        with lease.lock_jobs():
            MachineScore.objects.bulk_create(rows, ignore_conflicts=True)
    prompt.refresh_from_db()
    evidence = load_evidence(prompt, version, traits)
    results = [
        (trait, evidence.traits[trait].verdict, comparison.count_changes(version, trait))
        for trait in traits
    ]
    with lease.complete_jobs():
        for trait, verdict, changes in results:
            analyses.store_verdict(version, trait, verdict, changes)
        analysis_requests.request_analysis(prompt)
