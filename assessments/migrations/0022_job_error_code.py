from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("assessments", "0021_link_accounts"),
    ]

    operations = [
        migrations.AddField(
            model_name="job",
            name="error_code",
            field=models.CharField(blank=True, max_length=50),
        ),
    ]
