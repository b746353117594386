import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("assessments", "0005_model_store"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="alert",
            name="baseline_text",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="alert",
            name="course",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="assessments.course",
            ),
        ),
        migrations.AddField(
            model_name="alert",
            name="course_name",
            field=models.CharField(default="", max_length=200),
        ),
        migrations.AddField(
            model_name="alert",
            name="deleted_passages",
            field=models.JSONField(default=list),
        ),
        migrations.RenameField(model_name="alert", old_name="draft", new_name="first_text"),
        migrations.AddField(
            model_name="alert",
            name="follow_up_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="alert",
            name="has_pending_words",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="alert",
            name="language",
            field=models.CharField(default="en", max_length=20),
        ),
        migrations.AddField(
            model_name="alert",
            name="latest_submission",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="assessments.submission",
            ),
        ),
        migrations.AddField(
            model_name="alert",
            name="latest_text",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="alert",
            name="mail_due_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="alert",
            name="phrases",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="alert",
            name="prompt_title",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="alert",
            name="revision",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="alert",
            name="student_name",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="alert",
            name="updated_at",
            field=models.DateTimeField(default=django.utils.timezone.now),
        ),
        migrations.AlterField(
            model_name="alert",
            name="prompt",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="alerts",
                to="assessments.prompt",
            ),
        ),
        migrations.AlterField(
            model_name="alert",
            name="submission",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="assessments.submission",
            ),
        ),
        migrations.CreateModel(
            name="AlertEvent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("read", "Read"),
                            ("extended", "More was written"),
                            ("transferred", "Handed on"),
                            ("reassigned", "The essay's student was changed"),
                        ],
                        max_length=20,
                    ),
                ),
                ("actor_name", models.TextField(blank=True)),
                ("recipient_name", models.TextField(blank=True)),
                ("note", models.TextField(blank=True)),
                (
                    "actor",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "alert",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="assessments.alert",
                    ),
                ),
            ],
            options={
                "ordering": ("pk",),
            },
        ),
        migrations.CreateModel(
            name="AlertReader",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "basis",
                    models.CharField(
                        choices=[
                            ("named", "Named contact"),
                            ("course", "Teacher or administrator of the course"),
                            ("superuser", "Administrator of the installation"),
                        ],
                        max_length=10,
                    ),
                ),
                ("is_recipient", models.BooleanField()),
                (
                    "alert",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="readers",
                        to="assessments.alert",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ("pk",),
                "constraints": [
                    models.UniqueConstraint(fields=("alert", "user"), name="unique_alert_reader")
                ],
            },
        ),
    ]
