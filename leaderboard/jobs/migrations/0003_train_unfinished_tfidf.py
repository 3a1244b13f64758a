from typing import Any

from django.db import migrations


def start_with_training(apps: Any, schema_editor: Any) -> None:
    """TF-IDF is scored from what a training job stores, which its runs that are under way do not have."""
    runs = apps.get_model("submissions", "Run").objects
    for run in runs.filter(submission__builtin="tfidf", state__in=["queued", "checking", "scoring"], trained=""):
        run.jobs.all().delete()
        run.jobs.create(stage="train")
        runs.filter(pk=run.pk).update(state="queued", public_check=None, provenance={})


class Migration(migrations.Migration):
    dependencies = [("jobs", "0002_training"), ("submissions", "0002_training")]

    operations = [migrations.RunPython(start_with_training, migrations.RunPython.noop)]
