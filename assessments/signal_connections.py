"""Every receiver of `assessments.core.signals`, in the order in which they run."""

from assessments.accounts import receivers as accounts
from assessments.automated_scoring import receivers as automated_scoring
from assessments.core import signals
from assessments.drafts import receivers as drafts
from assessments.evaluation import receivers as evaluation
from assessments.grading import receivers as grading
from assessments.imports import receivers as imports
from assessments.integrations import receivers as integrations
from assessments.privacy import receivers as privacy
from assessments.ratings import receivers as ratings
from assessments.short_texts import receivers as short_texts
from assessments.suggestions import receivers as suggestions
from assessments.wellbeing import receivers as wellbeing


def connect_receivers() -> None:
    signals.worker_heartbeat_recorded.connect(privacy.clear_caches_after_erasure)
    signals.maintenance_started.connect(imports.discard_failed_imports)
    signals.maintenance_started.connect(automated_scoring.check_models)
    signals.maintenance_started.connect(automated_scoring.refresh_stale_pools)
    signals.maintenance_started.connect(short_texts.check_models)
    signals.maintenance_started.connect(wellbeing.request_missed_classification)
    signals.maintenance_started.connect(wellbeing.send_delayed_notifications)
    signals.maintenance_started.connect(short_texts.delete_expired_texts)
    signals.maintenance_started.connect(privacy.resume_erasures)
    signals.maintenance_started.connect(accounts.delete_expired_idempotency_records)
    signals.maintenance_started.connect(imports.discard_expired_uploads)
    signals.maintenance_started.connect(suggestions.precompute_suggestions)
    signals.maintenance_started.connect(integrations.delete_expired_deliveries)
    signals.jobs_ended.connect(integrations.record_job_outcome)
    signals.exemption_changed.connect(automated_scoring.apply_exemption)
    signals.join_request_declined.connect(privacy.delete_unused_account)
    signals.prompt_copied.connect(drafts.copy_feedback_settings)
    signals.prompt_copied.connect(ratings.copy_plan)
    signals.prompt_rubric_changed.connect(automated_scoring.refresh_former_pool)
    signals.pool_consent_withdrawn.connect(privacy.log_consent_withdrawal)
    signals.training_inputs_changed.connect(automated_scoring.request_training)
    signals.agreement_inputs_changed.connect(evaluation.request_analysis)
    signals.trait_scale_changed.connect(ratings.resolve_ratings)
    signals.submissions_accepted.connect(wellbeing.screen_submissions)
    signals.submissions_accepted.connect(automated_scoring.request_plagiarism_check)
    signals.submissions_accepted.connect(automated_scoring.request_training_if_due)
    signals.submissions_replaced.connect(grading.move_regrade_requests)
    signals.submission_reassigned.connect(wellbeing.reassign_alerts)
    signals.submissions_scored.connect(evaluation.request_analysis)
    signals.submissions_scored.connect(integrations.record_scores)
    signals.submissions_flagged.connect(integrations.record_flags)
    signals.grades_released.connect(integrations.record_release)
    signals.grades_withdrawn.connect(integrations.record_withdrawal)
    signals.alert_raised.connect(integrations.record_alert)
    signals.pasted_anchor_removed.connect(privacy.delete_pasted_anchor)
    signals.version_recorded.connect(evaluation.review_candidate)
