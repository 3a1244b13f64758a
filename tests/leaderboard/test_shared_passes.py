"""A release's baselines share their passes, on the host's disk and for no longer than they need them."""

from collections import Counter

import pytest
from django.utils import timezone

from evaluator.packages.builtins import pin_builtin
from evaluator.sandbox.process import Process
from leaderboard.home import home
from leaderboard.jobs.models import Stage
from leaderboard.results.recording import score_by_text
from leaderboard.submissions.models import Run, State, Submission
from leaderboard.workflows.baseline_times import FIXED_SECONDS, Estimate, total_seconds
from leaderboard.workflows.runs import lifecycle, passes


def enter(name, release, hub, model):
    hub.push("lab/model", model)
    submission = Submission(builtin=name, name=name)
    submission.describe(pin_builtin(name, ["lab/model"]))
    submission.save()
    return lifecycle.queue(submission, release, repeat=True)


@pytest.mark.slow
@pytest.mark.parametrize("names", [("perplexity", "log-rank"), ("embedding-svm", "embedding-lr")])
def test_a_second_baseline_runs_no_model_and_gets_the_scores_that_it_would_alone(
    names, worker, release, hub, language_models, encoder, monkeypatch
):
    requests, ask = Counter(), Process.ask

    def counted(process, request, *arguments, **options):
        requests[worker.lease.work.run_id, request["do"]] += 1
        return ask(process, request, *arguments, **options)

    monkeypatch.setattr(Process, "ask", counted)
    first, second = (
        enter(name, release, hub, language_models[0] if "perplexity" in names else encoder) for name in names
    )
    worker.drain()
    assert requests[first.pk, "extract"] == requests[second.pk, "score_features"] > 0
    assert requests[second.pk, "extract"] == requests[second.pk, "score"] == 0
    shared = score_by_text(Run.objects.get(pk=second.pk), Stage.SHARD)
    Run.objects.all().delete()
    worker.drain()
    assert not list(home("cache").glob("*/passes"))
    alone = lifecycle.queue(second.submission, release, repeat=True)
    worker.drain()
    alone.refresh_from_db()
    assert (alone.state, requests[alone.pk, "extract"] > 0) == (State.RANKED, True)
    assert score_by_text(alone, Stage.SHARD) == shared


def test_passes_are_kept_until_a_day_after_the_last_baseline(release, hub, language_models, submit_code):
    run = enter("log-rank", release, hub, language_models[0])
    (folder := passes.folder_of(run)).mkdir(parents=True)
    assert passes.folder_of(submit_code("def score(texts): return [0.5] * len(texts)")) is None
    passes.remove_unneeded()
    assert folder.exists()
    lifecycle.cancel(run)
    passes.remove_unneeded()
    assert folder.exists()
    Run.objects.update(finished_at=timezone.now() - passes.KEPT)
    passes.remove_unneeded()
    assert not folder.exists()


def test_a_sets_estimate_counts_each_pass_once():
    seconds = {
        "perplexity": 100,
        "gltr": 120,
        "binoculars": 300,
        "stylometric-lr": 200,
        "tfidf": 20,
        "classical-lr": 30,
    }
    times = {name: Estimate(value, is_measured=False) for name, value in seconds.items()}
    assert total_seconds(seconds, times) == 120 + FIXED_SECONDS + 300 + 200 + 20 + 30
