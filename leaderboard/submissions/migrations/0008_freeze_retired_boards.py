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
    seen = set()
    for run in list(listed.select_related("submission__team").defer("log", "staff_log").order_by("-submission_id")):
        own = run.submission
        detector = run.release_id, own.team_id, None if own.team_id else own.owner_id, own.name.casefold()
        row = {"is_latest": detector not in seen, "name": own.name, "team": own.team and own.team.name}
        runs.filter(pk=run.pk).update(frozen_row=row)
        seen.add(detector)


class Migration(migrations.Migration):
    dependencies = [("submissions", "0007_integrity"), ("releases", "0005_integrity")]

    operations = [migrations.RunPython(freeze, migrations.RunPython.noop)]
