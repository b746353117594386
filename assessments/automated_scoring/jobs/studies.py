"""Background jobs that do not block scoring: the model report and the parameter study."""

from dataclasses import asdict

from assessments import jobs
from assessments.assignments.selectors import scoring_tasks
from assessments.automated_scoring.models.versions import ModelReport, ModelVersion, Study
from assessments.automated_scoring.selectors import training_inputs
from scoring.settings import Settings


def run_study_job(lease: jobs.Lease) -> None:
    """Run the job's parameter study, and store its result."""
    # The web process imports this module too, and should not load the numeric libraries.
    from scoring.experiments import study as engine

    study = lease.get_subject(Study.objects.select_related("prompt"))
    task, essays = (
        scoring_tasks.build_task(study.prompt),
        training_inputs.get_training_essays(study.prompt),
    )
    vary = {name: tuple(levels) for name, levels in (study.options.get("vary") or {}).items()}
    settings = Settings(method="nearest", k=study.prompt.k)
    result = engine.run_study(
        task, list(essays.values()), settings, vary or None, lease.report_progress
    )
    with lease.complete_jobs():
        Study.objects.filter(pk=study.pk).update(result=asdict(result))


def run_report_job(lease: jobs.Lease) -> None:
    """Build and store the cross-validation report of the job's model version."""
    from assessments.automated_scoring.services import model_checks, model_loading
    from scoring.experiments.report import build_report
    from scoring.training import Training

    version = lease.get_subject(ModelVersion.objects.all())
    lease.report_progress(0, "Cross-validating each method")
    model = model_loading.load_version_model(version)
    with model_checks.rebuild_on_error(version), model_loading.convert_snapshot_errors():
        task, essays = training_inputs.load_snapshot(version)
    plan = Training(task, essays, Settings(**version.settings), rubric=model.rubric)
    report = build_report(plan, model)
    with lease.complete_jobs():
        ModelReport.objects.get_or_create(version=version, defaults={"content": asdict(report)})
