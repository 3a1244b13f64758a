from typing import Any

from django.db import migrations

BASELINES = {"random": "Trivial", "tfidf": "Trivial", "openai-roberta": "Encoder", "perplexity": "Likelihood"}


def describe(apps: Any, schema_editor: Any) -> None:
    """Fill in what the board filters and counts by. A worker works out the rest of each run's figures."""
    submissions, runs = (apps.get_model("submissions", name).objects for name in ("Submission", "Run"))
    submissions.filter(spec__kind="classifier").update(family="Encoder")
    for name, family in BASELINES.items():
        submissions.filter(builtin=name).update(family=family)
    submissions.filter(builtin__in=["openai-roberta", "perplexity"]).update(licence="mit")
    runs.filter(state__in=["scoring", "ranked"]).update(attempted=True)
    runs.filter(jobs__stage="shard").update(attempted=True)
    for release in apps.get_model("releases", "Release").objects.filter(is_current=True):
        apps.get_model("studies", "Study").objects.get_or_create(release=release)


class Migration(migrations.Migration):
    dependencies = [("submissions", "0003_board"), ("jobs", "0004_board"), ("studies", "0001_board")]

    operations = [migrations.RunPython(describe, migrations.RunPython.noop)]
