from typing import Any

from django.core.management import call_command
from django.db import migrations

from evaluator.packages.spec import Spec


def fill_in(apps: Any, schema_editor: Any) -> None:
    submissions = apps.get_model("submissions", "Submission").objects
    for pk, spec, upload in submissions.values_list("pk", "spec", "upload_sha256"):
        submissions.filter(pk=pk).update(fingerprint=Spec.from_json(spec).fingerprint(upload))
    submissions.filter(builtin__in=["random", "tfidf"]).update(needs="cpu")
    apps.get_model("jobs", "Worker").objects.all().delete()
    call_command("createcachetable", database=schema_editor.connection.alias, verbosity=0)


class Migration(migrations.Migration):
    dependencies = [("submissions", "0005_operations"), ("jobs", "0005_operations")]

    operations = [migrations.RunPython(fill_in, migrations.RunPython.noop)]
