import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("assessments", "0027_link_rubrics")]

    operations = [
        migrations.AlterField(
            model_name="prompt",
            name="rubric",
            field=models.ForeignKey(
                editable=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="prompts",
                to="assessments.rubric",
            ),
        ),
    ]
