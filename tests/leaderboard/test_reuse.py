import pytest

from benchmarks.releases import mostly_shared
from leaderboard.studies.models import Study
from leaderboard.submissions.models import Run, Submission
from leaderboard.workflows.publishing import add_draft, publish
from tests.support.code import NOISE

COUNTING = f"def score(texts): return print(len(texts)) or {NOISE}"


@pytest.mark.parametrize("same_libraries", [True, False])
def test_only_new_texts_are_scored_on_the_next_release_unless_a_setting_has_changed(
    submit_code, worker, starter, same_libraries
):
    first = submit_code(COUNTING)
    worker.drain()
    if not same_libraries:
        Run.objects.update(provenance=Run.objects.get().provenance.replace(versions={"torch": "1.0"}))
    release = publish(add_draft(changed := mostly_shared(starter)), "A test.")
    Submission.objects.filter(owner=None).delete(), Study.objects.all().delete()
    afresh = submit_code(COUNTING)
    worker.drain()
    again = release.runs.get(submission=first.submission)
    new = set(changed.split("test", "reserve").texts) - set(
        starter.split("test", "reserve").texts if same_libraries else []
    )
    assert sum(map(int, again.staff_log.split())) == len(new)
    assert list(again.results.order_by("slice").values("metrics", "details")) == list(
        afresh.results.order_by("slice").values("metrics", "details")
    )
