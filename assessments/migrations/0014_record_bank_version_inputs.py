"""Record the inputs of each up-to-date active version, so that it can be rebuilt if pinned."""

from typing import Any

from django.db import migrations


def record_inputs(apps: Any, schema_editor: Any) -> None:
    bank_model = apps.get_model("assessments", "Bank")
    inputs_model = apps.get_model("assessments", "BankVersionInputs")
    # Every change to a bank requests training, so a finished job means that nothing has changed.
    finished_jobs = apps.get_model("assessments", "Job").objects.filter(
        kind="train_bank", state="done"
    )
    for bank in bank_model.objects.filter(
        pk__in=finished_jobs.values("subject_id"),
        active_version__is_outdated=False,
        active_version__inputs=None,
    ):
        fields = {"language": bank.language, "prompt": bank.prompt, "references": bank.references}
        texts = bank.texts.filter(learnt_by__isnull=False).order_by("pk")
        examples = list(texts.values_list("pk", "score", "label"))
        # A question that lost its grades keeps its last model, although its job has finished.
        graded_count = sum(score is not None or label != "" for _, score, label in examples)
        if graded_count == bank.active_version.example_count:
            inputs_model.objects.create(
                version=bank.active_version, bank_fields=fields, examples=examples
            )


class Migration(migrations.Migration):
    dependencies = (("assessments", "0013_repair_resolved_scores"),)
    operations = (migrations.RunPython(record_inputs, migrations.RunPython.noop),)
