"""Rename the fields and constraints that refer to a short-text task."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = (("assessments", "0023_rename_related_names"),)
    operations = (
        migrations.RemoveConstraint("bankversion", "one_bank_version_a_number"),
        migrations.RemoveConstraint("storedtext", "a_turn_counts_once"),
        migrations.RenameField("bankversion", "bank", "task"),
        migrations.RenameField("storedtext", "bank", "task"),
        migrations.RenameField("bankversioninputs", "bank_fields", "task_fields"),
        migrations.AddConstraint(
            "bankversion",
            models.UniqueConstraint(
                fields=("task", "number"), name="unique_short_text_version_number"
            ),
        ),
        migrations.AddConstraint(
            "storedtext",
            models.UniqueConstraint(
                fields=("task", "conversation", "turn"),
                condition=~models.Q(conversation=""),
                name="unique_conversation_turn",
            ),
        ),
        migrations.AlterModelOptions(
            "bankversioninputs", {"verbose_name_plural": "short text version inputs"}
        ),
    )
