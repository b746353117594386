from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("assessments", "0011_redact_disclosure_feedback")]

    operations = [
        migrations.AlterField(
            model_name="submission",
            name="origin",
            field=models.CharField(
                choices=[
                    ("page", "Page"),
                    ("api", "API"),
                    ("import", "Import"),
                    ("anchor", "Pasted as an anchor"),
                ],
                default="page",
                max_length=10,
            ),
        ),
    ]
