from django.db import migrations


class Migration(migrations.Migration):
    # The first migration of assessments refers to the model by its former name.
    dependencies = [("corpora", "0001_initial"), ("assessments", "0024_rename_task_fields")]

    operations = [migrations.RenameModel("Space", "StoredSpace")]
