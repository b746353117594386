from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("assessments", "0024_rename_task_fields"), ("corpora", "0002_rename_space")]

    operations = [
        migrations.RenameModel("Analysis", "StoredTraitAnalysis"),
        migrations.RenameModel("Bank", "ShortTextTask"),
        migrations.RenameModel("BankVersion", "ShortTextVersion"),
        migrations.RenameModel("BankVersionInputs", "ShortTextVersionInputs"),
        migrations.RenameModel("Digest", "FeedbackSummary"),
        migrations.RenameModel("KeptAnswer", "IdempotencyRecord"),
        migrations.RenameModel("Match", "PlagiarismMatch"),
        migrations.RenameModel("SecondLook", "RegradeRequest"),
        migrations.RenameModel("Standing", "RaterStatus"),
        migrations.RenameModel("StoredText", "ShortTextResponse"),
        migrations.RenameModel("Work", "WorkingDraft"),
        migrations.AlterModelOptions("RaterStatus", {"verbose_name_plural": "rater statuses"}),
    ]
