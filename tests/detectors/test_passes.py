from unittest.mock import Mock

import numpy as np

from detectors import passes
from detectors.passes import Features, PassCache


def extractor():
    return Mock(side_effect=lambda texts: Features(np.array([[len(text) / 3, np.nan] for text in texts]), 1))


def test_only_the_very_same_call_is_answered_from_the_cache(tmp_path):
    extract = extractor()
    first, again = (PassCache(tmp_path).features(["a", "bc"], "fp32", extract) for _ in range(2))
    assert (again.table.tobytes(), again.truncated, extract.call_count) == (first.table.tobytes(), 1, 1)
    for texts, precision in [(["bc", "a"], "fp32"), (["a"], "fp32"), (["ab", "c"], "fp32"), (["a", "bc"], "bf16")]:
        PassCache(tmp_path).features(texts, precision, extract)
    assert extract.call_count == 5


def test_a_damaged_or_unwritable_cache_only_costs_the_pass(tmp_path):
    PassCache(tmp_path).features(["abc"], "fp32", extractor())
    (file,) = tmp_path.iterdir()
    whole = file.read_bytes()
    for damaged in (b"", whole[:100], whole[:200] + bytes(20) + whole[220:]):
        file.write_bytes(damaged)
        assert PassCache(tmp_path).features(["abc"], "fp32", extractor()).table[0, 0] == 1
    assert PassCache(file / "folder").features(["abc"], "fp32", extractor()).table[0, 0] == 1


def test_it_tells_how_long_the_pass_took_whoever_made_it(tmp_path, monkeypatch):
    monkeypatch.setattr(passes, "time", Mock(monotonic=Mock(side_effect=[10, 17])))
    first, second = PassCache(tmp_path), PassCache(tmp_path)
    for cache in (first, second):
        cache.features(["a"], "fp32", extractor())
    assert (first.seconds_saved, second.seconds_saved) == (0, 7)
