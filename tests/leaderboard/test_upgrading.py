"""What an earlier version stored opens whole."""

import pytest
from django.core.management import call_command
from django.db import connection

from leaderboard.jobs.models import Job
from leaderboard.results.models import Result
from leaderboard.studies.models import Study
from leaderboard.submissions import baselines
from leaderboard.submissions.models import Run, State, Submission
from tests.support.code import WORD_LENGTH

FIRST_SCHEMA = {"trials": "zero", "studies": "zero"} | dict.fromkeys(
    ["results", "jobs", "submissions", "releases", "accounts"], "0001"
)
FIRST_SPEC = (
    "kind",
    "builtin",
    "entry",
    "repo",
    "machine_classes",
    "pickles",
    "models",
    "requirements",
    "scale",
    "higher_is_machine",
)


@pytest.mark.django_db(transaction=True)
def test_a_database_of_the_first_version_keeps_its_board_and_finishes_its_runs(stranger, submit_code, worker, release):
    ranked = submit_code(f"def score(texts): return {WORD_LENGTH}", name="old")
    worker.drain()
    before = dict(Result.objects.values_list("slice", "metrics"))
    # That version kept no dev scores and no slices by length, and fitted TF-IDF as it loaded it.
    Job.objects.filter(stage__in=["dev", "verify"]).delete()
    Result.objects.filter(slice__contains="/length/").delete()
    baselines.enter_chosen(release, ["tfidf"])
    Job.objects.filter(stage="train").update(stage="check")
    for submission in Submission.objects.all():
        Submission.objects.filter(pk=submission.pk).update(spec={key: submission.spec[key] for key in FIRST_SPEC})
    for app, migration in FIRST_SCHEMA.items():
        call_command("migrate", app, migration, verbosity=0)
    assert "results_rankranges" not in connection.introspection.table_names()

    call_command("migrate", verbosity=0)
    assert Study.objects.all().delete()[0] == 1
    for path in ("/", "/?view=accusations", "/?view=plots", f"/entries/{ranked.pk}/"):
        assert ">old<" in stranger.get(path).text
    worker.drain()
    assert set(Run.objects.values_list("state", flat=True)) == {State.RANKED}
    assert dict(ranked.results.values_list("slice", "metrics")) == before
    details = ranked.results.get(slice="overall").details
    assert (details["dev"], details["half"]["caught"]["value"] >= 0) == (None, True)
    assert "did not keep its scores" in stranger.get(f"/entries/{ranked.pk}/").text
