"""New names in the code. Every table and column keeps its own."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("trials", "0002_integrity")]

    operations = [
        migrations.AlterField("trial", "found", models.JSONField(db_column="found", default=list)),
        migrations.RenameField("trial", "found", "answers"),
    ]
