import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("assessments", "0019_separate_copied_corpora"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RenameField("essaylease", "partner", "partner_name"),
        migrations.RemoveConstraint(
            model_name="anchoranswer",
            name="answered_once",
        ),
        migrations.RemoveConstraint(
            model_name="standing",
            name="one_standing",
        ),
        migrations.AddField(
            model_name="anchoranswer",
            name="rater",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="essaylease",
            name="partner",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="standing",
            name="rater",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="storedtext",
            name="is_account_deleted",
            field=models.BooleanField(db_default=False, default=False, editable=False),
        ),
        migrations.AddField(
            model_name="storedtext",
            name="learner_account",
            field=models.ForeignKey(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AlterField(
            model_name="anchoranswer",
            name="rater_name",
            field=models.CharField(blank=True, max_length=200, verbose_name="rater label"),
        ),
        migrations.AlterField(
            model_name="rating",
            name="rater_name",
            field=models.CharField(blank=True, max_length=200, verbose_name="rater label"),
        ),
        migrations.AlterField(
            model_name="standing",
            name="rater_name",
            field=models.CharField(blank=True, max_length=200, verbose_name="rater label"),
        ),
        migrations.AddIndex(
            model_name="rating",
            index=models.Index(fields=["trait", "rater", "submission"], name="by_rater_account"),
        ),
        migrations.AddConstraint(
            model_name="anchoranswer",
            constraint=models.UniqueConstraint(
                condition=models.Q(("rater", None)),
                fields=("anchor", "trait", "rater_name", "use", "attempt"),
                name="answered_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="anchoranswer",
            constraint=models.UniqueConstraint(
                fields=("anchor", "trait", "rater", "use", "attempt"),
                name="answered_once_by_account",
            ),
        ),
        migrations.AddConstraint(
            model_name="standing",
            constraint=models.UniqueConstraint(
                condition=models.Q(("rater", None)),
                fields=("prompt", "rater_name"),
                name="one_standing",
            ),
        ),
        migrations.AddConstraint(
            model_name="standing",
            constraint=models.UniqueConstraint(
                fields=("prompt", "rater"), name="one_standing_by_account"
            ),
        ),
    ]
