"""New names in the code. Every table and column keeps its own."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("studies", "0002_integrity")]

    operations = [
        migrations.AlterField(
            "study",
            "setbacks",
            models.PositiveSmallIntegerField(
                db_column="setbacks", default=0, help_text="Attempts that the platform failed."
            ),
        ),
        migrations.RenameField("study", "setbacks", "retries"),
        migrations.AlterField("study", "found", models.JSONField(db_column="found", default=dict)),
        migrations.RenameField("study", "found", "outcomes"),
    ]
