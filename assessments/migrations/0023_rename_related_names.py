"""Rename two reverse accessors. The database schema is unchanged."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("assessments", "0022_job_error_code"),
    ]

    operations = [
        migrations.AlterField(
            model_name="secondlook",
            name="submission",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="regrade_requests",
                to="assessments.submission",
            ),
        ),
        migrations.AlterField(
            model_name="standing",
            name="prompt",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="rater_statuses",
                to="assessments.prompt",
            ),
        ),
    ]
