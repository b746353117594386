from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("assessments", "0008_remove_alert_outcome"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="grade",
            name="code",
            field=models.CharField(
                blank=True,
                choices=[
                    ("blank", "Blank"),
                    ("unreadable", "Unreadable"),
                    ("off_topic", "Off Topic"),
                    ("other_language", "Other Language"),
                    ("no_text", "Text not supplied"),
                ],
                max_length=20,
            ),
        ),
        migrations.AddField(
            model_name="grade",
            name="inputs",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="review",
            name="flag_states",
            field=models.JSONField(default=dict),
        ),
        migrations.AlterField(
            model_name="grade",
            name="points",
            field=models.FloatField(null=True),
        ),
        migrations.AddConstraint(
            model_name="grade",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("code", ""), ("points__isnull", False)),
                    models.Q(("points__isnull", True), models.Q(("code", ""), _negated=True)),
                    _connector="OR",
                ),
                name="grade_has_points_or_code",
            ),
        ),
    ]
