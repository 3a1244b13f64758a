"""Pickled weights are read without running or trusting anything in them."""

import os
import tracemalloc
import zipfile
from contextlib import suppress

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from detectors import pickles
from detectors.classifier import Classifier
from detectors.protocol import UnfitModelError
from tests.support.models import variant

SHARED = torch.arange(24.0).view(4, 6)
STATE = {
    "whole": SHARED,
    "transposed": SHARED.T,
    "part": SHARED[1:3, 2:],
    "parameter": torch.nn.Parameter(SHARED),
    "half": SHARED.bfloat16(),
    "ids": torch.arange(5).expand(2, 5),
    "one": torch.tensor(True),
    "none": torch.empty(0, 3),
}


@pytest.mark.parametrize("zipped", [True, False])
def test_both_formats_give_what_was_saved(tmp_path, zipped):
    torch.save(STATE, tmp_path / "w.bin", _use_new_zipfile_serialization=zipped)
    torch.testing.assert_close(pickles.load(tmp_path / "w.bin"), {name: each.data for name, each in STATE.items()})


def load_and_count_bytes(path):
    """Return the tensors, and the bytes of the copies that they hold."""
    tracemalloc.start()
    try:
        return pickles.load(path), tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("zipped", "expected_copies"), [(True, 0), (False, 3)])
def test_weights_are_mapped_privately_and_copied_only_if_misaligned(tmp_path, zipped, expected_copies):
    weight, copies = torch.ones(2**18), 0
    for length in range(1, 5):  # in the legacy format, each letter moves the data by one byte
        path, name = tmp_path / f"{length}.bin", "w" * length
        torch.save({name: weight}, path, _use_new_zipfile_serialization=zipped)
        state, held_bytes = load_and_count_bytes(path)
        copies += held_bytes >= weight.nbytes
        assert state[name].data_ptr() % 4 == 0
        state[name].zero_()
        assert pickles.load(path)[name].equal(weight)
    assert copies == expected_copies


@pytest.mark.parametrize("zipped", [True, False])
def test_a_truncated_file_is_named(tmp_path, zipped):
    torch.save({"weight": SHARED}, tmp_path / "w.bin", _use_new_zipfile_serialization=zipped)
    (tmp_path / "w.bin").write_bytes((tmp_path / "w.bin").read_bytes()[:-40])
    with pytest.raises(UnfitModelError, match=r"w\.bin is damaged"):
        pickles.load(tmp_path / "w.bin")


def test_a_changed_weight_fails_its_checksum(tmp_path):
    torch.save({"weight": SHARED}, path := tmp_path / "w.bin")
    path.write_bytes(path.read_bytes().replace(SHARED.numpy().tobytes(), bytes(SHARED.nbytes)))
    with pytest.raises(UnfitModelError, match="damaged"):
        pickles.load(path)


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_an_archive_that_another_tool_packed_is_read(tmp_path, compression):
    torch.save(STATE, tmp_path / "w.bin")
    with zipfile.ZipFile(tmp_path / "w.bin") as saved, zipfile.ZipFile(tmp_path / "x.bin", "w", compression) as packed:
        for name in saved.namelist():
            packed.writestr(name, saved.read(name))
    torch.testing.assert_close(pickles.load(tmp_path / "x.bin"), pickles.load(tmp_path / "w.bin"))


def test_a_checkpoint_scores_as_its_safetensors_do_and_torch_never_unpickles_it(
    trained_model, tmp_path, examples, monkeypatch
):
    pickled, texts = variant(trained_model, tmp_path / "model", pickled=True), examples[0][:8]
    for reader in ("_load", "_legacy_load"):
        monkeypatch.setattr(torch.serialization, reader, None)
    assert Classifier(str(pickled), [0])(texts) == Classifier(str(trained_model), [0])(texts)


@pytest.mark.parametrize("zipped", [True, False])
def test_code_in_a_pickle_is_refused_and_not_run(tmp_path, zipped):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"weight": Payload()}, tmp_path / "w.bin", _use_new_zipfile_serialization=zipped)
    with pytest.raises(UnfitModelError, match="mkdir, and may hold only tensors"):
        pickles.load(tmp_path / "w.bin")
    assert not (tmp_path / "ran").exists()


def test_a_tensor_cannot_reach_past_its_storage(tmp_path):
    torch.save({"weight": SHARED}, tmp_path / "w.bin")
    with zipfile.ZipFile(tmp_path / "w.bin") as whole, zipfile.ZipFile(tmp_path / "cut.bin", "w") as cut:
        for name in whole.namelist():
            cut.writestr(name, whole.read(name)[:40] if "/data/" in name else whole.read(name))
    with pytest.raises(UnfitModelError, match="damaged"):
        pickles.load(tmp_path / "cut.bin")


@given(st.integers(0, 900), st.integers(0, 255))
def test_a_file_with_any_byte_changed_gives_tensors_or_a_named_error(tmp_path_factory, place, byte):
    path = tmp_path_factory.getbasetemp() / "changed.bin"
    torch.save(STATE, path, _use_new_zipfile_serialization=False)
    data = bytearray(path.read_bytes())
    data[place] = byte
    path.write_bytes(data)
    with suppress(UnfitModelError):
        assert all(isinstance(each, torch.Tensor) for each in pickles.load(path).values())
