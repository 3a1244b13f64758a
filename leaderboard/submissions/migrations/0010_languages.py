"""A submission declares its languages. The baselines that are there already get theirs."""

from typing import Any

from django.db import migrations, models

from detectors.registry import BUILTINS


def declare_baselines(apps: Any, schema_editor: Any) -> None:
    """One that takes its languages from its training text was trained on a release that was built as English."""
    submissions = apps.get_model("submissions", "Submission").objects
    for name, builtin in BUILTINS.items():
        submissions.filter(builtin=name).update(languages=list(builtin.languages) or ["en"])


class Migration(migrations.Migration):
    dependencies = [("submissions", "0009_settled_by_the_check")]

    operations = [
        migrations.AddField(
            model_name="submission",
            name="languages",
            field=models.JSONField(default=list, help_text="The codes of the languages that it is made for."),
        ),
        migrations.RunPython(declare_baselines, migrations.RunPython.noop),
    ]
