import re

import pytest

from benchmarks import gpu, scoring


def figure(pattern, row):
    return float(re.search(pattern.format(r"([-+]?[\d.]+)"), row.notes)[1])


@pytest.mark.slow
def test_the_gpu_script_agrees_with_its_peers_on_tiny_models(monkeypatch):
    monkeypatch.setattr(scoring, "CEILING_TRIES", 1)
    rows = {row.work: row for row in gpu.rows(140, gpu.TINY, sandbox=False)}
    # The limits leave room for a host on which either side runs in bf16.
    assert abs(figure("AUROC {}", rows["RoBERTa, 140 texts"])) < 0.02
    assert abs(figure("Brier {}", rows["RoBERTa, 140 texts"])) < 0.002
    assert figure("probabilities differ by {}", rows["Scoring alone"]) < 0.005
    assert figure("Scores differ by {}", rows["Fast-DetectGPT"]) < 0.05
    for name in ("roberta", "cnn"):
        assert figure("explains {} tokens", rows[f"Training `{name}` on 14 texts"]) > 10
