from typing import Any

from django.db import migrations


def freeze(apps: Any, schema_editor: Any) -> None:
    """Boards that have already retired are frozen as they stand."""
    runs = apps.get_model("submissions", "Run").objects
    listed = runs.filter(
        release__retired_at__isnull=False,
        state="ranked",
        submission__visibility="public",
        submission__hidden_because="",
    )
    latest = {}
    for run in listed.select_related("submission").order_by("submission_id"):
        own = run.submission
        latest[run.release_id, own.team_id, None if own.team_id else own.owner_id, own.name.casefold()] = run.pk
    listed.update(frozen_as="earlier")
    runs.filter(pk__in=latest.values()).update(frozen_as="latest")


class Migration(migrations.Migration):
    dependencies = [("submissions", "0007_integrity"), ("releases", "0005_integrity")]

    operations = [migrations.RunPython(freeze, migrations.RunPython.noop)]
