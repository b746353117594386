"""Keep the new `ideas` critic off where a teacher has turned off comments on content."""

from django.db import migrations


def mute_ideas(apps, schema_editor):
    for settings in apps.get_model("assessments", "FeedbackSettings").objects.all():
        if "content" in settings.muted_critics and "ideas" not in settings.muted_critics:
            settings.muted_critics = ["ideas", *settings.muted_critics]
            settings.save(update_fields=["muted_critics"])


class Migration(migrations.Migration):
    dependencies = [("assessments", "0035_webhooks")]

    operations = [migrations.RunPython(mute_ideas, migrations.RunPython.noop)]
