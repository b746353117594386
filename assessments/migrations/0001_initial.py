import django.core.validators
import django.db.models.deletion
import django.db.models.functions.datetime
import rest_framework.utils.encoders
from django.conf import settings
from django.db import migrations, models

import assessments.assignments.models.prompts
import assessments.assignments.models.submissions
import assessments.courses.models
import assessments.jobs.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("corpora", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Course",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("description", models.TextField(blank=True)),
                (
                    "time_zone",
                    models.CharField(
                        choices=assessments.courses.models.get_time_zone_choices,
                        default=assessments.courses.models.get_default_time_zone,
                        help_text="Due dates are set and shown in it.",
                        max_length=64,
                    ),
                ),
                (
                    "is_demo",
                    models.BooleanField(
                        default=False,
                        help_text="Its essays are model-written and model-labelled.",
                        verbose_name="demo",
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "ordering": ("name", "pk"),
            },
        ),
        migrations.CreateModel(
            name="Draft",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("number", models.PositiveIntegerField()),
                ("text", models.TextField()),
                ("wants_feedback", models.BooleanField(default=True)),
                ("feedback", models.JSONField(null=True)),
                ("brief", models.CharField(blank=True, max_length=64)),
            ],
            options={
                "ordering": ("work_id", "number"),
            },
        ),
        migrations.CreateModel(
            name="Worker",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200, unique=True)),
                ("queue", models.CharField(max_length=20)),
                ("seen_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="AuthToken",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                ("hint", models.CharField(editable=False, max_length=10)),
                ("scopes", models.JSONField(default=list)),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                ("used_on", models.DateField(editable=False, null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tokens",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "API token",
                "ordering": ("-pk",),
            },
        ),
        migrations.CreateModel(
            name="Bank",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("question", "Question"),
                            ("text", "Messages or think-aloud segments"),
                            ("events", "Event traces"),
                        ],
                        max_length=10,
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                (
                    "language",
                    models.CharField(
                        choices=assessments.assignments.models.prompts.get_language_choices,
                        default="en",
                        max_length=10,
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("prompt", models.TextField(blank=True)),
                ("references", models.JSONField(blank=True, default=list)),
                ("minimum", models.FloatField(blank=True, null=True)),
                ("maximum", models.FloatField(blank=True, null=True)),
                ("step", models.FloatField(default=1)),
                ("labels", models.JSONField(blank=True, default=list)),
                (
                    "owner",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "question or label set",
                "verbose_name_plural": "questions and label sets",
                "ordering": ("-pk",),
            },
        ),
        migrations.CreateModel(
            name="BankVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("fingerprint", models.CharField(max_length=128)),
                ("file", models.FileField(blank=True, max_length=255, upload_to="models")),
                ("example_count", models.PositiveIntegerField()),
                ("report", models.JSONField()),
                ("is_outdated", models.BooleanField(default=False)),
                ("pinned_on", models.DateField(null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "bank",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
                        to="assessments.bank",
                    ),
                ),
            ],
            options={
                "ordering": ("-pk",),
            },
        ),
        migrations.AddField(
            model_name="bank",
            name="active_version",
            field=models.ForeignKey(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="assessments.bankversion",
            ),
        ),
        migrations.CreateModel(
            name="ClassGroup",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("join_code", models.CharField(blank=True, editable=False, max_length=20)),
                ("join_code_expires_at", models.DateTimeField(editable=False, null=True)),
                (
                    "course",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="groups",
                        to="assessments.course",
                    ),
                ),
            ],
            options={
                "verbose_name": "class",
                "verbose_name_plural": "classes",
                "ordering": ("name", "pk"),
            },
        ),
        migrations.AddField(
            model_name="bank",
            name="course",
            field=models.ForeignKey(
                blank=True,
                help_text="Its teachers can then use this too.",
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                to="assessments.course",
            ),
        ),
        migrations.CreateModel(
            name="Enrolment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("administrator", "Administrator"),
                            ("teacher", "Teacher"),
                            ("rater", "Rater"),
                            ("student", "Student"),
                        ],
                        max_length=20,
                    ),
                ),
                ("student_number", models.CharField(blank=True, max_length=200)),
                ("platform_username", models.CharField(blank=True, max_length=200)),
                ("canvas_id", models.CharField(blank=True, max_length=200)),
                (
                    "exempt_from_mechanics",
                    models.BooleanField(
                        default=False, help_text="Spelling, punctuation and grammar do not count."
                    ),
                ),
                (
                    "exempt_from_machine",
                    models.BooleanField(
                        default=False,
                        help_text="Only a person grades their work, and no model learns from it.",
                        verbose_name="exempt from machine scoring",
                    ),
                ),
                (
                    "course",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="enrolments",
                        to="assessments.course",
                    ),
                ),
                (
                    "group",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="enrolments",
                        to="assessments.classgroup",
                        verbose_name="class",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="enrolments",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Erasure",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("essays", models.PositiveIntegerField()),
                ("retired_versions", models.PositiveIntegerField()),
                (
                    "erased_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Import",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("file_name", models.CharField(max_length=255)),
                ("file", models.FileField(blank=True, max_length=255, upload_to="uploads")),
                ("options", models.JSONField(default=dict)),
                ("essay_count", models.PositiveIntegerField(default=0)),
                ("graded_count", models.PositiveIntegerField(default=0)),
                ("blank_count", models.PositiveIntegerField(default=0)),
                ("notes", models.JSONField(default=list)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("published_at", models.DateTimeField(blank=True, null=True)),
                (
                    "course",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="imports",
                        to="assessments.course",
                    ),
                ),
                (
                    "created_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="JoinRequest",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("made_account", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "group",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="join_requests",
                        to="assessments.classgroup",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="join_requests",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ("pk",),
            },
        ),
        migrations.CreateModel(
            name="KeptAnswer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=64)),
                ("request", models.CharField(max_length=64)),
                ("status", models.PositiveSmallIntegerField()),
                (
                    "body",
                    models.JSONField(encoder=rest_framework.utils.encoders.JSONEncoder, null=True),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                (
                    "token",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="assessments.authtoken",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ModelVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("number", models.PositiveIntegerField()),
                ("fingerprint", models.CharField(max_length=128)),
                ("file", models.FileField(max_length=255, upload_to="models")),
                ("inputs", models.FileField(max_length=255, upload_to="inputs")),
                ("essay_count", models.PositiveIntegerField()),
                ("graded_count", models.PositiveIntegerField()),
                ("settings", models.JSONField(default=dict)),
                ("next_to_grade", models.JSONField(default=list)),
                ("training_seconds", models.FloatField()),
                ("retired_at", models.DateTimeField(editable=False, null=True)),
                (
                    "space",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="versions",
                        to="corpora.space",
                    ),
                ),
            ],
            options={
                "ordering": ("prompt_id", "-number"),
            },
        ),
        migrations.CreateModel(
            name="ModelReport",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("content", models.JSONField()),
                (
                    "version",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="report",
                        to="assessments.modelversion",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Prompt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("title", models.CharField(max_length=200)),
                (
                    "external_id",
                    models.CharField(
                        blank=True,
                        help_text='What the "prompt" column of an imported table calls this prompt.',
                        max_length=200,
                        verbose_name="id in tables",
                    ),
                ),
                (
                    "text",
                    models.TextField(blank=True, help_text="The task, as the writers see it."),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("essay", "Essay"), ("short", "Short answer")],
                        default="essay",
                        max_length=10,
                    ),
                ),
                (
                    "language",
                    models.CharField(
                        choices=assessments.assignments.models.prompts.get_language_choices,
                        default="en",
                        max_length=10,
                    ),
                ),
                (
                    "keywords",
                    models.TextField(
                        blank=True,
                        help_text="One topic keyword a line, with its synonyms after commas.",
                    ),
                ),
                (
                    "method",
                    models.CharField(
                        choices=assessments.assignments.models.prompts.get_method_choices,
                        default="combined",
                        max_length=40,
                    ),
                ),
                (
                    "k",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Leave empty to have it chosen.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000),
                        ],
                        verbose_name="LSA dimensions",
                    ),
                ),
                (
                    "students_see_scores",
                    models.BooleanField(
                        default=False,
                        help_text="Show students the machine's score as soon as it is ready.",
                    ),
                ),
                (
                    "min_words",
                    models.PositiveIntegerField(blank=True, null=True, verbose_name="fewest words"),
                ),
                (
                    "max_words",
                    models.PositiveIntegerField(blank=True, null=True, verbose_name="most words"),
                ),
                (
                    "max_drafts",
                    models.PositiveSmallIntegerField(
                        blank=True,
                        help_text="How many drafts get feedback before the hand-in. Leave empty for no limit.",
                        null=True,
                        verbose_name="drafts",
                    ),
                ),
                ("due_at", models.DateTimeField(blank=True, null=True, verbose_name="due")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("version_pinned", models.BooleanField(default=False, editable=False)),
                ("gradings", models.PositiveIntegerField(default=0, editable=False)),
                ("gradings_at_training", models.PositiveIntegerField(default=0, editable=False)),
                ("essays_at_training", models.PositiveIntegerField(default=0, editable=False)),
                (
                    "active_version",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="assessments.modelversion",
                    ),
                ),
                (
                    "background",
                    models.ManyToManyField(
                        blank=True,
                        help_text="Other texts on the subject. They only widen the semantic space.",
                        related_name="background_of",
                        to="corpora.corpus",
                    ),
                ),
                (
                    "batch",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="assessments.import",
                    ),
                ),
                (
                    "copied_from",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="copies",
                        to="assessments.prompt",
                    ),
                ),
                (
                    "course",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="prompts",
                        to="assessments.course",
                    ),
                ),
                (
                    "sources",
                    models.ManyToManyField(
                        blank=True,
                        help_text="What the writers were given.",
                        related_name="source_of",
                        to="corpora.corpus",
                    ),
                ),
            ],
            options={
                "ordering": ("course_id", "pk"),
            },
        ),
        migrations.AddField(
            model_name="modelversion",
            name="prompt",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="versions",
                to="assessments.prompt",
            ),
        ),
        migrations.AddField(
            model_name="import",
            name="prompts",
            field=models.ManyToManyField(
                blank=True, related_name="imports", to="assessments.prompt"
            ),
        ),
        migrations.CreateModel(
            name="FeedbackSettings",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("muted_critics", models.JSONField(blank=True, default=list)),
                ("shows_numbers", models.BooleanField(default=False)),
                ("sections", models.JSONField(blank=True, default=dict)),
                (
                    "prompt",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="assessments.prompt",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "feedback settings",
            },
        ),
        migrations.CreateModel(
            name="ClassAssignment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("due_at", models.DateTimeField(blank=True, null=True, verbose_name="due")),
                (
                    "group",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="assignments",
                        to="assessments.classgroup",
                    ),
                ),
                (
                    "prompt",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="class_assignments",
                        to="assessments.prompt",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Reference",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("answer", "Model answer"),
                            ("key_sentence", "Key sentence"),
                            ("notion", "Notion"),
                        ],
                        default="answer",
                        max_length=20,
                    ),
                ),
                ("title", models.CharField(blank=True, max_length=200)),
                ("topic", models.CharField(blank=True, max_length=200)),
                ("text", models.TextField()),
                (
                    "prompt",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="references",
                        to="assessments.prompt",
                    ),
                ),
            ],
            options={
                "ordering": ("pk",),
            },
        ),
        migrations.CreateModel(
            name="ScoringPlan",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "second_read_share",
                    models.PositiveSmallIntegerField(
                        default=20,
                        help_text="A random sample of essays. Agreement between people is measured on it alone.",
                        validators=[django.core.validators.MaxValueValidator(100)],
                        verbose_name="second reads (%)",
                    ),
                ),
                (
                    "allowed_gap",
                    models.PositiveSmallIntegerField(
                        blank=True,
                        default=1,
                        help_text="In steps of the scale. A wider gap goes to an adjudicator. Empty for no limit.",
                        null=True,
                        verbose_name="largest gap between two reads",
                    ),
                ),
                (
                    "machine_reads",
                    models.BooleanField(
                        default=False,
                        help_text="Outside the random sample, another person reads only where it disagrees. While its model has not passed the gates, a person stands in for it.",
                        verbose_name="the machine is the second reader",
                    ),
                ),
                (
                    "machine_gap",
                    models.PositiveSmallIntegerField(
                        default=0,
                        help_text="In steps of the scale. With 0, it must give the rater's own score.",
                        verbose_name="largest gap from the machine",
                    ),
                ),
                (
                    "check_share",
                    models.PositiveSmallIntegerField(
                        default=5,
                        help_text="Essays with agreed scores, mixed into the queue. A rater meets each once.",
                        validators=[django.core.validators.MaxValueValidator(50)],
                        verbose_name="hidden check essays (%)",
                    ),
                ),
                (
                    "remark_share",
                    models.PositiveSmallIntegerField(
                        default=0,
                        help_text="Essays that the same rater scored earlier, to measure their consistency.",
                        validators=[django.core.validators.MaxValueValidator(50)],
                        verbose_name="re-marks (%)",
                    ),
                ),
                (
                    "lease_minutes",
                    models.PositiveSmallIntegerField(
                        default=30,
                        help_text="After this it goes to another rater. A late rating still counts.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10080),
                        ],
                        verbose_name="minutes to rate an essay",
                    ),
                ),
                (
                    "pass_exact",
                    models.PositiveSmallIntegerField(
                        default=60,
                        validators=[django.core.validators.MaxValueValidator(100)],
                        verbose_name="exact scores to qualify (%)",
                    ),
                ),
                (
                    "pass_adjacent",
                    models.PositiveSmallIntegerField(
                        default=90,
                        validators=[django.core.validators.MaxValueValidator(100)],
                        verbose_name="scores within one step to qualify (%)",
                    ),
                ),
                (
                    "attempts",
                    models.PositiveSmallIntegerField(
                        default=2,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(20),
                        ],
                        verbose_name="attempts to qualify",
                    ),
                ),
                ("window_opened_at", models.DateTimeField(editable=False, null=True)),
                (
                    "prompt",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="plan",
                        to="assessments.prompt",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SignInCode",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("expires_at", models.DateTimeField()),
                (
                    "issued_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sign_in_codes",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Staff",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[("teacher", "Teacher"), ("rater", "Rater")], max_length=20
                    ),
                ),
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="staff",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "staff",
            },
        ),
        migrations.CreateModel(
            name="Standing",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("rater_name", models.CharField(max_length=200)),
                ("qualified", models.BooleanField(default=False)),
                ("attempts_used", models.PositiveSmallIntegerField(default=0)),
                ("extra_attempts", models.PositiveSmallIntegerField(default=0)),
                ("exact", models.FloatField(null=True)),
                ("adjacent", models.FloatField(null=True)),
                ("adjudicates", models.BooleanField(default=False)),
                ("suspended", models.BooleanField(default=False)),
                ("excused", models.JSONField(default=list)),
                (
                    "prompt",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="standings",
                        to="assessments.prompt",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="StoredText",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.TextField(blank=True)),
                ("score", models.FloatField(blank=True, null=True)),
                ("label", models.CharField(blank=True, max_length=200)),
                ("learner", models.CharField(blank=True, db_index=True, max_length=200)),
                ("expires_at", models.DateTimeField(blank=True, db_index=True, null=True)),
                ("conversation", models.CharField(blank=True, max_length=200)),
                ("turn", models.CharField(blank=True, max_length=200)),
                ("speaker", models.CharField(blank=True, max_length=200)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("predicted_score", models.FloatField(editable=False, null=True)),
                ("predicted_label", models.CharField(blank=True, editable=False, max_length=200)),
                ("confidence", models.FloatField(editable=False, null=True)),
                ("predicted_by", models.PositiveIntegerField(default=0, editable=False)),
                ("group", models.BigIntegerField(editable=False, null=True)),
                ("learnt_by", models.PositiveIntegerField(editable=False, null=True)),
                (
                    "bank",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="texts",
                        to="assessments.bank",
                    ),
                ),
            ],
            options={
                "ordering": ("pk",),
            },
        ),
        migrations.CreateModel(
            name="Study",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("options", models.JSONField(default=dict)),
                ("result", models.JSONField(blank=True, null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "created_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "prompt",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="studies",
                        to="assessments.prompt",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "studies",
                "ordering": ("-pk",),
            },
        ),
        migrations.CreateModel(
            name="Submission",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "external_id",
                    models.CharField(
                        default=assessments.assignments.models.submissions.generate_external_id,
                        max_length=200,
                        verbose_name="id in tables",
                    ),
                ),
                ("student_name", models.CharField(blank=True, max_length=200)),
                ("text", models.TextField(blank=True)),
                ("markup", models.JSONField(blank=True, default=dict)),
                (
                    "code",
                    models.CharField(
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
                (
                    "origin",
                    models.CharField(
                        choices=[("page", "Page"), ("api", "API"), ("import", "Import")],
                        default="page",
                        max_length=10,
                    ),
                ),
                ("compared", models.BooleanField(default=False, editable=False)),
                (
                    "batch",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="submissions",
                        to="assessments.import",
                    ),
                ),
                (
                    "prompt",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="submissions",
                        to="assessments.prompt",
                    ),
                ),
                (
                    "replaces",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="replacement",
                        to="assessments.submission",
                    ),
                ),
                (
                    "student",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="submissions",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "submitted_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ("pk",),
            },
        ),
        migrations.CreateModel(
            name="SourceFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("file_name", models.TextField()),
                ("moodle_id", models.CharField(blank=True, max_length=200)),
                ("canvas_id", models.CharField(blank=True, max_length=200)),
                ("fault", models.TextField(blank=True)),
                (
                    "submission",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="source_file",
                        to="assessments.submission",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="SecondLook",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reason", models.TextField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("answer", models.TextField(blank=True)),
                ("answered_at", models.DateTimeField(null=True)),
                (
                    "answered_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "submission",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="second_looks",
                        to="assessments.submission",
                    ),
                ),
            ],
            options={
                "ordering": ("pk",),
            },
        ),
        migrations.CreateModel(
            name="Review",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("accepted", models.JSONField(default=dict)),
                (
                    "comment",
                    models.TextField(blank=True, help_text="The student sees it with the grade."),
                ),
                (
                    "reviewer",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "submission",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="reviews",
                        to="assessments.submission",
                    ),
                ),
            ],
            options={
                "ordering": ("pk",),
            },
        ),
        migrations.AddField(
            model_name="modelversion",
            name="essays",
            field=models.ManyToManyField(
                related_name="trained_versions", to="assessments.submission"
            ),
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("category", models.CharField(max_length=100)),
                ("group", models.CharField(max_length=100)),
                (
                    "submission",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="subgroups",
                        to="assessments.submission",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Match",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("title", models.CharField(blank=True, max_length=200)),
                (
                    "kind",
                    models.CharField(
                        choices=[("copied", "Copied"), ("paraphrased", "Paraphrased")],
                        max_length=20,
                    ),
                ),
                ("share", models.FloatField()),
                ("reason", models.TextField()),
                ("passages", models.JSONField()),
                ("class_size", models.PositiveSmallIntegerField()),
                (
                    "prompt",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="assessments.prompt",
                    ),
                ),
                (
                    "other",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="assessments.submission",
                    ),
                ),
                (
                    "submission",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="matches",
                        to="assessments.submission",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "matches",
                "ordering": ("-share", "pk"),
            },
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=assessments.jobs.models.get_kind_choices, max_length=30
                    ),
                ),
                ("subject_id", models.BigIntegerField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("hidden", "Hidden"),
                            ("pending", "Pending"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                        ],
                        default="pending",
                        max_length=10,
                    ),
                ),
                (
                    "priority",
                    models.SmallIntegerField(
                        choices=[(0, "Someone is waiting"), (1, "Bulk"), (2, "Rescore")], default=0
                    ),
                ),
                (
                    "due_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                ("again", models.BooleanField(default=False)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("token", models.UUIDField(db_index=True, null=True)),
                ("worker", models.CharField(blank=True, max_length=200)),
                ("leased_until", models.DateTimeField(null=True)),
                ("progress", models.FloatField(default=0)),
                ("step", models.CharField(blank=True, max_length=200)),
                ("error", models.TextField(blank=True)),
                ("started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "batch",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="job",
                        to="assessments.import",
                    ),
                ),
                (
                    "version",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="job",
                        to="assessments.modelversion",
                    ),
                ),
                (
                    "prompt",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="jobs",
                        to="assessments.prompt",
                    ),
                ),
                (
                    "study",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="job",
                        to="assessments.study",
                    ),
                ),
                (
                    "submission",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="jobs",
                        to="assessments.submission",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="IndexKey",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "prompt_id",
                        "key",
                        "submission_id",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("prompt_id", models.BigIntegerField()),
                ("key", models.BigIntegerField()),
                (
                    "submission",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="assessments.submission",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Grade",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("marks", models.JSONField()),
                ("points", models.FloatField()),
                ("out_of", models.FloatField()),
                ("label", models.CharField(max_length=60)),
                ("comment", models.TextField(blank=True)),
                ("reviewed", models.BooleanField()),
                ("withdrawn_at", models.DateTimeField(null=True)),
                (
                    "released_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "withdrawn_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "submission",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="grades",
                        to="assessments.submission",
                    ),
                ),
            ],
            options={
                "ordering": ("pk",),
            },
        ),
        migrations.CreateModel(
            name="Flag",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=40)),
                ("reason", models.TextField()),
                ("spans", models.JSONField(blank=True, default=list)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("confirmed", "Confirmed"),
                            ("dismissed", "Dismissed"),
                        ],
                        default="open",
                        max_length=10,
                    ),
                ),
                ("resolved_at", models.DateTimeField(blank=True, null=True)),
                (
                    "resolution",
                    models.TextField(blank=True, help_text="Why it was confirmed or dismissed."),
                ),
                ("earlier_decisions", models.JSONField(blank=True, default=list)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "resolved_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="assessments.modelversion",
                    ),
                ),
                (
                    "submission",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="flags",
                        to="assessments.submission",
                    ),
                ),
            ],
            options={
                "ordering": ("pk",),
            },
        ),
        migrations.CreateModel(
            name="EssayLease",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "purpose",
                    models.CharField(
                        choices=[
                            ("read", "Read"),
                            ("routed", "Routed"),
                            ("adjudication", "Adjudication"),
                            ("remark", "Remark"),
                            ("check", "Check"),
                        ],
                        max_length=20,
                    ),
                ),
                ("partner", models.CharField(blank=True, max_length=200)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("held", "Held"),
                            ("rated", "Rated"),
                            ("released", "Released"),
                            ("expired", "Expired"),
                        ],
                        default="held",
                        max_length=10,
                    ),
                ),
                ("marks", models.JSONField()),
                ("shown_at", models.DateTimeField()),
                ("expires_at", models.DateTimeField()),
                (
                    "rater",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="leases",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "prompt",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="leases",
                        to="assessments.prompt",
                    ),
                ),
                (
                    "submission",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="leases",
                        to="assessments.submission",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Digest",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("fingerprint", models.CharField(max_length=64)),
                ("content", models.JSONField()),
                (
                    "draft",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="assessments.draft",
                    ),
                ),
                (
                    "prompt",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="assessments.prompt",
                    ),
                ),
                (
                    "submission",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="assessments.submission",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("rating", "Rating"),
                            ("grade", "Grade"),
                            ("rule", "Rule"),
                            ("model", "Model"),
                            ("rater", "Rater"),
                        ],
                        max_length=10,
                    ),
                ),
                ("actor_name", models.CharField(blank=True, max_length=200)),
                ("summary", models.TextField()),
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
                    "prompt",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="audit_entries",
                        to="assessments.prompt",
                    ),
                ),
                (
                    "submission",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="audit_entries",
                        to="assessments.submission",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "audit entries",
                "ordering": ("-pk",),
            },
        ),
        migrations.CreateModel(
            name="Anchor",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "use",
                    models.CharField(
                        choices=[
                            ("example", "Anchor"),
                            ("practice", "Practice"),
                            ("qualification", "Qualification"),
                            ("check", "Hidden check"),
                        ],
                        default="example",
                        max_length=20,
                    ),
                ),
                ("scores", models.JSONField()),
                ("note", models.TextField(blank=True, help_text="Why it earns these scores.")),
                (
                    "prompt",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="anchors",
                        to="assessments.prompt",
                    ),
                ),
                (
                    "submission",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="anchor",
                        to="assessments.submission",
                    ),
                ),
            ],
            options={
                "ordering": ("pk",),
            },
        ),
        migrations.CreateModel(
            name="Alert",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("draft", models.TextField(blank=True)),
                ("kinds", models.JSONField(default=list)),
                ("spans", models.JSONField(default=list)),
                ("note", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("awaits_mail", models.BooleanField(default=False)),
                ("acknowledged_at", models.DateTimeField(null=True)),
                ("outcome", models.TextField(blank=True)),
                (
                    "acknowledged_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "raised_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "student",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "prompt",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="alerts",
                        to="assessments.prompt",
                    ),
                ),
                (
                    "submission",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="assessments.submission",
                    ),
                ),
            ],
            options={
                "ordering": ("pk",),
            },
        ),
        migrations.CreateModel(
            name="TextBatch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("order", models.JSONField(null=True)),
                ("result", models.JSONField(null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "sender",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="batches",
                        to="assessments.bankversion",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "text batches",
            },
        ),
        migrations.CreateModel(
            name="Trait",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(default="Overall", max_length=100)),
                ("description", models.TextField(blank=True, help_text="What earns each score.")),
                ("position", models.PositiveSmallIntegerField(default=0)),
                ("minimum", models.FloatField()),
                ("maximum", models.FloatField()),
                ("step", models.FloatField(default=1)),
                (
                    "notation",
                    models.CharField(
                        choices=[
                            ("points", "Points"),
                            ("percent", "Percent"),
                            ("letters", "Letters"),
                        ],
                        default="points",
                        max_length=10,
                    ),
                ),
                ("letters", models.JSONField(blank=True, default=list)),
                (
                    "is_mechanics",
                    models.BooleanField(
                        default=False,
                        help_text="Left out for students who are exempt.",
                        verbose_name="marks mechanics",
                    ),
                ),
                (
                    "rater_minimum",
                    models.FloatField(
                        blank=True,
                        help_text="Only where raters use another scale than the reported.",
                        null=True,
                    ),
                ),
                ("rater_maximum", models.FloatField(blank=True, null=True)),
                ("rater_step", models.FloatField(blank=True, null=True)),
                (
                    "resolution",
                    models.CharField(
                        choices=[
                            ("mean", "Mean of the ratings"),
                            ("sum", "Sum of the ratings"),
                            ("higher", "The higher rating"),
                        ],
                        default="mean",
                        max_length=10,
                    ),
                ),
                (
                    "prompt",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="traits",
                        to="assessments.prompt",
                    ),
                ),
            ],
            options={
                "ordering": ("position", "pk"),
            },
        ),
        migrations.CreateModel(
            name="ResolvedScore",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("value", models.FloatField(null=True)),
                (
                    "code",
                    models.CharField(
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
                (
                    "basis",
                    models.CharField(
                        choices=[
                            ("final", "Given as the final score"),
                            ("single", "A single read"),
                            ("mean", "Mean of the reads"),
                            ("sum", "Sum of the reads"),
                            ("higher", "The higher read"),
                            ("code", "Every read gave a code"),
                            ("confirmed", "A single read, which the machine confirmed"),
                            ("score_over_code", "One read gave a score, and another a code"),
                            ("adjudicated", "Settled by an adjudicator"),
                            ("agreed", "Agreed for an anchor essay"),
                        ],
                        max_length=20,
                    ),
                ),
                ("reads", models.JSONField(default=list)),
                (
                    "needs",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("sample", "A second read, for the random sample"),
                            (
                                "second",
                                "A second read, as the first gave a code or differs from the machine",
                            ),
                            ("stand_in", "A second read, unless the machine can give one first"),
                            ("adjudication", "An adjudicator"),
                        ],
                        max_length=20,
                    ),
                ),
                ("blind_value", models.FloatField(null=True)),
                ("blind_reads", models.JSONField(default=list)),
                ("rated_at", models.DateTimeField(null=True)),
                (
                    "submission",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="resolved_scores",
                        to="assessments.submission",
                    ),
                ),
                (
                    "trait",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="resolved_scores",
                        to="assessments.trait",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Rating",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("rater_name", models.CharField(max_length=200)),
                ("is_final", models.BooleanField(default=False, verbose_name="final")),
                ("value", models.FloatField(blank=True, null=True)),
                (
                    "code",
                    models.CharField(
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
                (
                    "purpose",
                    models.CharField(
                        choices=[
                            ("read", "A first read, or a second one of the random sample"),
                            ("routed", "A second read called for by the first"),
                            ("adjudication", "Adjudication"),
                            ("agreed", "The agreed score of an anchor essay"),
                            ("remark", "A re-mark, which only measures the rater"),
                        ],
                        default="read",
                        max_length=20,
                    ),
                ),
                (
                    "saw_machine",
                    models.BooleanField(default=False, verbose_name="saw the machine's score"),
                ),
                ("seconds", models.FloatField(blank=True, editable=False, null=True)),
                ("withdrawn", models.BooleanField(default=False, editable=False)),
                (
                    "rater",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="ratings",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "submission",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="ratings",
                        to="assessments.submission",
                    ),
                ),
                (
                    "trait",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="ratings",
                        to="assessments.trait",
                    ),
                ),
            ],
            options={
                "ordering": ("pk",),
            },
        ),
        migrations.CreateModel(
            name="MachineScore",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("score", models.FloatField(null=True)),
                ("raw", models.FloatField(null=True)),
                ("low", models.FloatField(null=True)),
                ("high", models.FloatField(null=True)),
                ("doubt", models.FloatField(null=True)),
                ("provisional", models.BooleanField(default=False)),
                (
                    "code",
                    models.CharField(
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
                (
                    "basis",
                    models.CharField(
                        choices=[
                            ("new", "The model saw no grade for this essay"),
                            ("out_of_fold", "This essay's grade was left out"),
                            ("fitted", "The model was fitted to this essay's grade"),
                        ],
                        default="new",
                        max_length=20,
                    ),
                ),
                ("words", models.PositiveIntegerField(default=0)),
                ("explanation", models.JSONField(null=True)),
                ("is_current", models.BooleanField(default=True, verbose_name="current")),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="scores",
                        to="assessments.modelversion",
                    ),
                ),
                (
                    "submission",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="machine_scores",
                        to="assessments.submission",
                    ),
                ),
                (
                    "trait",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="machine_scores",
                        to="assessments.trait",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="GateCheck",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pass", "Passes"),
                            ("fail", "Fails"),
                            ("too_few", "Too few essays to tell"),
                        ],
                        max_length=10,
                    ),
                ),
                ("verdict", models.JSONField()),
                ("changes", models.JSONField(null=True)),
                ("computed_at", models.DateTimeField(auto_now=True)),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="gate_checks",
                        to="assessments.modelversion",
                    ),
                ),
                (
                    "trait",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="gate_checks",
                        to="assessments.trait",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="AnchorAnswer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("rater_name", models.CharField(max_length=200)),
                (
                    "use",
                    models.CharField(
                        choices=[
                            ("example", "Anchor"),
                            ("practice", "Practice"),
                            ("qualification", "Qualification"),
                            ("check", "Hidden check"),
                        ],
                        max_length=20,
                    ),
                ),
                ("attempt", models.PositiveSmallIntegerField(default=1)),
                ("value", models.FloatField(null=True)),
                (
                    "code",
                    models.CharField(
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
                (
                    "anchor",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="answers",
                        to="assessments.anchor",
                    ),
                ),
                (
                    "trait",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="anchor_answers",
                        to="assessments.trait",
                    ),
                ),
            ],
            options={
                "ordering": ("pk",),
            },
        ),
        migrations.CreateModel(
            name="Analysis",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("content", models.JSONField()),
                ("headline", models.JSONField()),
                ("alerts", models.JSONField()),
                ("computed_at", models.DateTimeField()),
                (
                    "trait",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="analysis",
                        to="assessments.trait",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "analyses",
            },
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("is_table", models.BooleanField()),
                ("files", models.JSONField(default=list)),
                ("options", models.JSONField(default=dict)),
                ("summary", models.JSONField(default=dict)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "course",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="uploads",
                        to="assessments.course",
                    ),
                ),
                (
                    "created_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "prompt",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="uploads",
                        to="assessments.prompt",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="UploadedEssay",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("file_name", models.TextField()),
                ("moodle_id", models.CharField(blank=True, max_length=200)),
                ("canvas_id", models.CharField(blank=True, max_length=200)),
                ("fault", models.TextField(blank=True)),
                ("text", models.TextField(blank=True)),
                ("markup", models.JSONField(default=dict)),
                ("code", models.CharField(blank=True, max_length=20)),
                ("student_name", models.CharField(blank=True, max_length=150)),
                ("is_stranger", models.BooleanField(default=False)),
                ("warning", models.TextField(blank=True)),
                ("included", models.BooleanField(default=True)),
                (
                    "student",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "upload",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="essays",
                        to="assessments.upload",
                    ),
                ),
            ],
            options={
                "ordering": ("pk",),
            },
        ),
        migrations.CreateModel(
            name="WellbeingContact",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "course",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="wellbeing_contact",
                        to="assessments.course",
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
        ),
        migrations.CreateModel(
            name="Work",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.TextField(blank=True)),
                ("markup", models.JSONField(blank=True, default=dict)),
                ("revision", models.PositiveIntegerField(default=0)),
                ("saved_at", models.DateTimeField(null=True)),
                ("extended_to", models.DateTimeField(blank=True, null=True)),
                (
                    "prompt",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="works",
                        to="assessments.prompt",
                    ),
                ),
                (
                    "reopened",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="assessments.submission",
                    ),
                ),
                (
                    "student",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="works",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "works in progress",
            },
        ),
        migrations.AddField(
            model_name="draft",
            name="work",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="drafts",
                to="assessments.work",
            ),
        ),
        migrations.AddConstraint(
            model_name="bankversion",
            constraint=models.UniqueConstraint(
                fields=("bank", "number"), name="one_bank_version_a_number"
            ),
        ),
        migrations.AddConstraint(
            model_name="classgroup",
            constraint=models.UniqueConstraint(
                fields=("course", "name"),
                name="one_class_of_a_name",
                violation_error_message="The course already has a class of this name.",
            ),
        ),
        migrations.AddConstraint(
            model_name="classgroup",
            constraint=models.UniqueConstraint(
                condition=models.Q(("join_code", ""), _negated=True),
                fields=("join_code",),
                name="one_class_a_code",
            ),
        ),
        migrations.AddConstraint(
            model_name="enrolment",
            constraint=models.UniqueConstraint(
                fields=("course", "user"), name="one_role_in_a_course"
            ),
        ),
        migrations.AddConstraint(
            model_name="enrolment",
            constraint=models.CheckConstraint(
                condition=models.Q(("role__in", ["administrator", "teacher", "rater", "student"])),
                name="known_role",
            ),
        ),
        migrations.AddConstraint(
            model_name="joinrequest",
            constraint=models.UniqueConstraint(fields=("group", "user"), name="asks_once"),
        ),
        migrations.AddConstraint(
            model_name="keptanswer",
            constraint=models.UniqueConstraint(fields=("token", "key"), name="one_answer_a_key"),
        ),
        migrations.AddConstraint(
            model_name="classassignment",
            constraint=models.UniqueConstraint(fields=("prompt", "group"), name="set_once"),
        ),
        migrations.AddConstraint(
            model_name="standing",
            constraint=models.UniqueConstraint(
                fields=("prompt", "rater_name"), name="one_standing"
            ),
        ),
        migrations.AddConstraint(
            model_name="storedtext",
            constraint=models.UniqueConstraint(
                condition=models.Q(("conversation", ""), _negated=True),
                fields=("bank", "conversation", "turn"),
                name="a_turn_counts_once",
            ),
        ),
        migrations.AddIndex(
            model_name="submission",
            index=models.Index(fields=["prompt", "id"], name="essays_in_order"),
        ),
        migrations.AddConstraint(
            model_name="submission",
            constraint=models.UniqueConstraint(
                fields=("prompt", "external_id"), name="one_essay_for_an_id"
            ),
        ),
        migrations.AddConstraint(
            model_name="secondlook",
            constraint=models.UniqueConstraint(
                condition=models.Q(("answered_at", None)),
                fields=("submission",),
                name="one_open_second_look",
            ),
        ),
        migrations.AddConstraint(
            model_name="modelversion",
            constraint=models.UniqueConstraint(
                fields=("prompt", "number"), name="one_version_of_a_number"
            ),
        ),
        migrations.AddConstraint(
            model_name="modelversion",
            constraint=models.UniqueConstraint(
                fields=("prompt", "fingerprint"), name="trained_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.UniqueConstraint(
                fields=("submission", "category"), name="one_group_a_category"
            ),
        ),
        migrations.AddIndex(
            model_name="match",
            index=models.Index(fields=["prompt", "class_size"], name="matches_to_judge_again"),
        ),
        migrations.AddConstraint(
            model_name="match",
            constraint=models.UniqueConstraint(fields=("submission", "other"), name="matched_once"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                fields=["state", "kind", "priority", "due_at", "id"], name="job_order"
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                fields=["prompt", "state", "kind", "priority"], name="job_by_prompt"
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["finished_at"], name="recent_jobs"),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(
                fields=("kind", "subject_id"), name="one_job_for_a_subject"
            ),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(
                        ("leased_until__isnull", False),
                        ("state", "running"),
                        ("token__isnull", False),
                    ),
                    models.Q(models.Q(("state", "running"), _negated=True), ("token", None)),
                    _connector="OR",
                ),
                name="leased_while_running",
            ),
        ),
        migrations.AddConstraint(
            model_name="grade",
            constraint=models.UniqueConstraint(
                condition=models.Q(("withdrawn_at", None)),
                fields=("submission",),
                name="one_standing_grade",
            ),
        ),
        migrations.AddIndex(
            model_name="flag",
            index=models.Index(fields=["state", "kind"], name="flag_queue"),
        ),
        migrations.AddConstraint(
            model_name="flag",
            constraint=models.UniqueConstraint(
                fields=("submission", "kind"), name="one_flag_of_a_kind"
            ),
        ),
        migrations.AddIndex(
            model_name="essaylease",
            index=models.Index(
                condition=models.Q(("state", "held")),
                fields=["prompt", "rater"],
                name="held_leases",
            ),
        ),
        migrations.AddConstraint(
            model_name="essaylease",
            constraint=models.UniqueConstraint(
                condition=models.Q(
                    ("state", "held"), models.Q(("purpose__in", ("check", "remark")), _negated=True)
                ),
                fields=("submission",),
                name="one_holder_of_an_essay",
            ),
        ),
        migrations.AddConstraint(
            model_name="digest",
            constraint=models.CheckConstraint(
                condition=models.Q(("draft", None), ("submission", None), _connector="XOR"),
                name="digests_one_text",
            ),
        ),
        migrations.AddIndex(
            model_name="auditentry",
            index=models.Index(fields=["prompt", "id"], name="audit_order"),
        ),
        migrations.AddIndex(
            model_name="auditentry",
            index=models.Index(fields=["prompt", "action", "id"], name="audit_by_action"),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(
                condition=models.Q(("acknowledged_at", None)), fields=["prompt"], name="open_alerts"
            ),
        ),
        migrations.AddConstraint(
            model_name="trait",
            constraint=models.UniqueConstraint(
                fields=("prompt", "name"), name="one_trait_of_a_name"
            ),
        ),
        migrations.AddConstraint(
            model_name="trait",
            constraint=models.CheckConstraint(
                condition=models.Q(("maximum__gt", models.F("minimum")), ("step__gt", 0)),
                name="scale_rises",
                violation_error_message="A scale needs a maximum above its minimum, and a step.",
            ),
        ),
        migrations.AddIndex(
            model_name="resolvedscore",
            index=models.Index(
                condition=models.Q(("needs", ""), _negated=True),
                fields=["needs", "trait", "submission"],
                name="unsettled",
            ),
        ),
        migrations.AddConstraint(
            model_name="resolvedscore",
            constraint=models.UniqueConstraint(
                fields=("submission", "trait"), name="one_resolved_score"
            ),
        ),
        migrations.AddConstraint(
            model_name="resolvedscore",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("code", ""), ("value__isnull", False)),
                    models.Q(("value__isnull", True), models.Q(("code", ""), _negated=True)),
                    _connector="OR",
                ),
                name="resolved_has_value_or_code",
            ),
        ),
        migrations.AddIndex(
            model_name="rating",
            index=models.Index(fields=["trait", "rater_name", "submission"], name="by_rater"),
        ),
        migrations.AddConstraint(
            model_name="rating",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("code", ""), ("value__isnull", False)),
                    models.Q(("value__isnull", True), models.Q(("code", ""), _negated=True)),
                    _connector="OR",
                ),
                name="rating_has_value_or_code",
                violation_error_message="Give either a score or a code.",
            ),
        ),
        migrations.AddIndex(
            model_name="machinescore",
            index=models.Index(
                condition=models.Q(("is_current", True)),
                fields=["trait", "doubt"],
                name="review_order",
            ),
        ),
        migrations.AddConstraint(
            model_name="machinescore",
            constraint=models.UniqueConstraint(
                fields=("submission", "version", "trait"), name="scored_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="machinescore",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_current", True)),
                fields=("submission", "trait"),
                name="one_current_score",
            ),
        ),
        migrations.AddConstraint(
            model_name="machinescore",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("code", ""), ("score__isnull", False)),
                    models.Q(("score__isnull", True), models.Q(("code", ""), _negated=True)),
                    _connector="OR",
                ),
                name="machine_has_score_or_code",
            ),
        ),
        migrations.AddConstraint(
            model_name="gatecheck",
            constraint=models.UniqueConstraint(fields=("version", "trait"), name="one_gate_check"),
        ),
        migrations.AddConstraint(
            model_name="anchoranswer",
            constraint=models.UniqueConstraint(
                fields=("anchor", "trait", "rater_name", "use", "attempt"), name="answered_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="anchoranswer",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("code", ""), ("value__isnull", False)),
                    models.Q(("value__isnull", True), models.Q(("code", ""), _negated=True)),
                    _connector="OR",
                ),
                name="answer_has_value_or_code",
            ),
        ),
        migrations.AddConstraint(
            model_name="work",
            constraint=models.UniqueConstraint(fields=("prompt", "student"), name="one_work_each"),
        ),
        migrations.AddConstraint(
            model_name="draft",
            constraint=models.UniqueConstraint(
                fields=("work", "number"), name="one_draft_a_number"
            ),
        ),
    ]
