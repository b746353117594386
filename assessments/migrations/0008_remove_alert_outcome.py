from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("assessments", "0007_populate_alerts")]

    operations = [
        migrations.RemoveField(model_name="alert", name="awaits_mail"),
        migrations.RemoveField(model_name="alert", name="outcome"),
    ]
