from benchmarks import gpu


def test_the_gpu_script_runs_from_end_to_end_on_tiny_models():
    rows = list(gpu.rows(140, gpu.TINY, sandbox=False))
    assert [row.work for row in rows if row.ours > 0][-1].startswith("Training `cnn`")
