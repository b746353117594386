"""The analysis job, which computes each trait's statistics and applies the gate verdict."""

from dataclasses import asdict

from django.db import transaction
from django.utils import timezone

from assessments import jobs
from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.selectors.releases import get_released_ids
from assessments.assignments.services import audit
from assessments.automated_scoring.models.versions import ModelVersion
from assessments.evaluation.models.analyses import GateCheck, StoredTraitAnalysis
from assessments.evaluation.selectors.analysis import analyse_prompt
from assessments.ratings.models.plans import ScoringPlan
from assessments.ratings.models.ratings import ResolvedScore
from assessments.ratings.selectors.resolution import ScoreResolver
from assessments.ratings.services import ratings
from scoring.psychometrics.gates import GateReport


def run_analysis(lease: jobs.Lease) -> None:
    prompt = lease.get_subject(Prompt.objects.select_related("active_version"))
    started_at = timezone.now()
    analyses = analyse_prompt(prompt, lease.report_progress)
    with lease.lock_jobs():
        for analysis in analyses:
            fields: dict[str, object] = {"content": analysis.content, "headline": analysis.headline}
            fields |= {"alerts": analysis.alerts, "computed_at": started_at}
            StoredTraitAnalysis.objects.update_or_create(trait=analysis.trait, defaults=fields)
            if prompt.active_version:
                store_verdict(prompt.active_version, analysis.trait, analysis.verdict)
    if ScoringPlan.get_or_default(prompt).machine_reads:
        for analysis in analyses:
            _resolve_single_reads(analysis.trait)
    with lease.complete_jobs():
        pass


def store_verdict(
    version: ModelVersion, trait: Trait, verdict: GateReport, changes: object = None
) -> None:
    """Save the `GateCheck` of `version` and `trait`, and audit a change of its state."""
    checks = GateCheck.objects.filter(version=version, trait=trait)
    previous_state = checks.values_list("state", flat=True).first()
    fields = {"state": verdict.state, "verdict": asdict(verdict), "changes": changes}
    check, _ = checks.update_or_create(version=version, trait=trait, defaults=fields)
    if previous_state not in (None, verdict.state):
        summary = f"Gates of {version} for {trait}: {check.get_state_display().lower()}"
        audit.record_entry(audit.Action.MODEL, version.prompt, None, summary)


def _resolve_single_reads(trait: Trait) -> None:
    """Resolve again each single read that gained or lost a confirming machine score."""
    single_scores = ResolvedScore.objects.filter(
        trait=trait, basis__in=(ResolvedScore.Basis.SINGLE, ResolvedScore.Basis.CONFIRMED)
    ).exclude(needs=ResolvedScore.Need.SAMPLE)
    single_scores = single_scores.filter(submission__code="")
    single_scores = single_scores.exclude(submission__in=get_released_ids(trait.prompt))
    rule = ScoreResolver.load(trait, single_scores.values_list("submission", flat=True))
    rows = single_scores.values_list("submission", "reads", "needs")
    pks = [pk for pk, reads, needs in rows if rule.determine_machine_need(pk, reads[0][1]) != needs]
    # Use short transactions, because raters wait for the same lock.
    for start in range(0, len(pks), ratings.BATCH_SIZE):
        with transaction.atomic():
            Prompt.lock_row(trait.prompt_id)
            ratings.recompute_resolved_scores(trait, pks[start : start + ratings.BATCH_SIZE])
