"""New names in the code. Every table and column keeps its own."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("releases", "0005_integrity")]

    operations = [
        migrations.AlterField(
            "build",
            "setbacks",
            models.PositiveSmallIntegerField(
                db_column="setbacks", default=0, help_text="Attempts that the platform failed."
            ),
        ),
        migrations.RenameField("build", "setbacks", "retries"),
        migrations.AlterModelTable("edition", "releases_edition"),
        migrations.RenameModel("Edition", "CacheVersion"),
        migrations.AlterField(
            "cacheversion",
            "prepared",
            models.CharField(blank=True, help_text="The last version whose boards were worked out.", max_length=32),
        ),
    ]
