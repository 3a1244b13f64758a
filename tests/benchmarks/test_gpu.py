from benchmarks import gpu, scoring


def test_the_gpu_script_runs_from_end_to_end_on_tiny_models(monkeypatch):
    monkeypatch.setattr(scoring, "CEILING_TRIES", 1)
    rows = list(gpu.rows(140, gpu.TINY, sandbox=False))
    assert [row.work for row in rows if row.ours > 0][-1].startswith("Training `cnn`")
