import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("assessments", "0029_inline_comments"),
    ]

    operations = [
        migrations.CreateModel(
            name="EssayVectors",
            fields=[
                (
                    "submission",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="vectors",
                        serialize=False,
                        to="assessments.submission",
                    ),
                ),
                ("encoder_name", models.CharField(max_length=100)),
                ("text_hash", models.CharField(db_index=True, max_length=64)),
                ("packed", models.BinaryField()),
            ],
            options={
                "verbose_name_plural": "essay vectors",
            },
        ),
    ]
