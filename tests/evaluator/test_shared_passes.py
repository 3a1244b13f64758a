"""Likelihood detectors in one comparison share a process, and get the scores that each would get alone."""

import numpy as np
import pytest

from evaluator.data.collecting import read_dataset
from evaluator.data.layout import Layout
from evaluator.local.item_runs import run_all
from evaluator.local.items import Item
from evaluator.local.run import LocalRun
from evaluator.local.shared_passes import by_pass
from evaluator.packages.builtins import pin_builtin
from evaluator.scoring.scorer import Scorer


def run_of(name, *models):
    run = LocalRun(pin_builtin(name, models))
    return Item(name, run), run


def test_only_those_that_read_alike_with_the_same_models_share_a_pass(language_models):
    small, large = language_models
    runs = [run_of("log-rank", small), run_of("random"), run_of("gltr", large), run_of("perplexity", small)]
    runs += [run_of(name, small, large) for name in ("contrast", "binoculars", "contrast-variance")]
    assert [[item.name for item, _ in sharers] for sharers in by_pass(runs)] == [
        ["log-rank", "perplexity"],
        ["random"],
        ["gltr"],
        ["contrast", "contrast-variance"],
        ["binoculars"],
    ]


def test_they_start_one_process_and_change_no_result(language_models, data_file, monkeypatch):
    dataset = read_dataset(data_file, Layout(), "text").take(np.arange(100))
    runs = [run_of(name, language_models[0]) for name in ("perplexity", "fast-detectgpt")]
    alone = runs[1][1].score(dataset.texts, dataset.labels)
    starts, start = [], Scorer._start
    monkeypatch.setattr(Scorer, "_start", lambda scorer: starts.append(scorer) or start(scorer))
    first, second = run_all(runs, dataset, lambda sent: None, [], is_alone=False)
    assert (len(starts), first.score_scale.higher_is_machine, second.score_scale.higher_is_machine) == (1, False, True)
    assert second.scores == pytest.approx(alone.scores, abs=1e-4)
    assert second.run == alone.to_json()
