"""Historical models, for tests that run a data migration's function on the current schema."""

from django.db.migrations.loader import MigrationLoader

# Each table that a migration has renamed, by its former name.
RENAMED_TABLES = {
    "assessments_analysis": "assessments_storedtraitanalysis",
    "assessments_bank": "assessments_shorttexttask",
    "assessments_bankversion": "assessments_shorttextversion",
    "assessments_bankversioninputs": "assessments_shorttextversioninputs",
    "assessments_digest": "assessments_feedbacksummary",
    "assessments_keptanswer": "assessments_idempotencyrecord",
    "assessments_match": "assessments_plagiarismmatch",
    "assessments_secondlook": "assessments_regraderequest",
    "assessments_standing": "assessments_raterstatus",
    "assessments_storedtext": "assessments_shorttextresponse",
    "assessments_work": "assessments_workingdraft",
    "corpora_space": "corpora_storedspace",
}
# The last migration at which the models have their former names.
BEFORE_MODEL_RENAMES = "0024_rename_task_fields"


def get_historical_apps(migration_name=BEFORE_MODEL_RENAMES):
    """Return the models as of `migration_name`, bound to their tables' current names."""
    state = MigrationLoader(None).project_state(("assessments", migration_name))
    for (app_label, model_name), model_state in state.models.items():
        if table := RENAMED_TABLES.get(f"{app_label}_{model_name}"):
            model_state.options["db_table"] = table
    return state.apps
