"""The models of every subject package, imported here so that Django discovers them."""

import assessments.accounts.models.sign_in_codes
import assessments.accounts.models.tokens
import assessments.assignments.models.audit
import assessments.assignments.models.batches
import assessments.assignments.models.prompts
import assessments.assignments.models.rubrics
import assessments.assignments.models.source_files
import assessments.assignments.models.submissions
import assessments.automated_scoring.models.flags
import assessments.automated_scoring.models.matches
import assessments.automated_scoring.models.pooling
import assessments.automated_scoring.models.scores
import assessments.automated_scoring.models.vectors
import assessments.automated_scoring.models.versions
import assessments.core.models.immutable
import assessments.core.models.installation
import assessments.core.models.storage
import assessments.courses.models
import assessments.drafts.models
import assessments.evaluation.models.analyses
import assessments.evaluation.models.subgroups
import assessments.grading.models
import assessments.imports.models
import assessments.integrations.models.webhooks
import assessments.jobs.models
import assessments.privacy.models
import assessments.ratings.models.plans
import assessments.ratings.models.ratings
import assessments.short_texts.models
import assessments.suggestions.models
import assessments.wellbeing.models  # noqa: F401
