import pytest

from tests.chaos.storm import storm

pytestmark = pytest.mark.slow


def test_no_fault_loses_or_changes_a_run(tmp_path, sandbox):
    found = storm(tmp_path, submissions=20, seed=1, lease=5, pause=0.2)
    assert len(found["faults"]) == 10
    assert found["jobs tried again"] > 0
