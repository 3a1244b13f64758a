"""A run's precision and wheels are settled by its public check, so that record holds them too."""

from typing import Any

from django.db import migrations


def copy_from_provenance(apps: Any, schema_editor: Any) -> None:
    runs = apps.get_model("submissions", "Run").objects
    for pk, check, provenance in list(runs.values_list("pk", "public_check", "provenance")):
        if check:
            settled = {"precision": provenance.get("precision"), "wheels": provenance.get("wheels", [])}
            runs.filter(pk=pk).update(public_check=check | settled)


class Migration(migrations.Migration):
    dependencies = [("submissions", "0008_freeze_retired_boards")]

    operations = [
        migrations.RunPython(copy_from_provenance, migrations.RunPython.noop),
    ]
