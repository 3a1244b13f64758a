"""New names in the code. Every table and column keeps its own."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("jobs", "0007_integrity")]

    operations = [
        migrations.AlterField(
            "job",
            "setbacks",
            models.PositiveSmallIntegerField(
                db_column="setbacks", default=0, help_text="Attempts that the platform failed."
            ),
        ),
        migrations.RenameField("job", "setbacks", "retries"),
        migrations.AlterField(
            "job",
            "deaths",
            models.PositiveSmallIntegerField(
                db_column="deaths", default=0, help_text="Attempts in which the detector's process died."
            ),
        ),
        migrations.RenameField("job", "deaths", "crashes"),
        migrations.AlterField(
            "job",
            "stage",
            models.CharField(
                choices=[
                    ("train", "Train"),
                    ("check", "Check"),
                    ("dev", "Dev"),
                    ("shard", "Shard"),
                    ("verify", "Integrity"),
                    ("rank", "Rank"),
                ],
                max_length=10,
            ),
        ),
    ]
