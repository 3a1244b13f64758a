"""Downloads through Xet, and the size of the cache of models."""

import errno
import random
import resource
from pathlib import Path

import huggingface_hub
import pytest
from huggingface_hub import file_download
from huggingface_hub.utils._xet import abort_xet_session

from evaluator.errors import Failure, InputError, Reason
from evaluator.hub import cache, files, repos
from evaluator.hub.data_sets import HubDataSet

SIZE = 200_000


@pytest.fixture
def xet_hub(hub, monkeypatch, tmp_path):
    """The local Hub, with a Xet client that does not wait between tries. A session reads its settings once."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_XET", False)
    monkeypatch.setenv("HF_XET_CACHE", str(tmp_path / "xet"))
    monkeypatch.setenv("HF_XET_CLIENT_RETRY_BASE_DELAY", "1ms")
    monkeypatch.setenv("HF_XET_TELEMETRY_ENABLED", "0")
    abort_xet_session()
    yield hub
    abort_xet_session()


@pytest.fixture
def fetch(xet_hub):
    """Push and download a model. Those of one `seed` have the same weights."""

    def fetched(name, seed):
        xet_hub.push(name, {"weights.bin": random.Random(seed).randbytes(SIZE)}, xet=["weights.bin"])
        return repos.download(repos.pin(name, files.code_files, 1e9), "weights.bin")

    return fetched


def test_the_cache_sheds_its_own_idle_models_oldest_first(hub, tmp_path):
    (theirs := tmp_path / "hub-cache/models--lab--theirs").mkdir(parents=True)
    for name in ("theirs", "held", "old", "new"):
        hub.push(f"lab/{name}", {"weights.py": name * 5000})
        repos.download(repos.pin(f"lab/{name}", files.code_files, 1e9), "weights.py")
        if name == "held":
            held = cache.hold("lab/held")
    with held:
        cache.trim(40_000)
    assert [folder.name for folder in cache.sizes()] == ["models--lab--held", "models--lab--new"]
    cache.trim(0)
    assert list(theirs.parent.glob("models--*")) == [theirs]


def test_shared_blobs_count_once_and_go_with_their_last_model(fetch, tmp_path):
    old, twin, new = fetch("lab/old", 1), fetch("lab/twin", 2), fetch("lab/new", 2)
    assert twin == new
    assert new.is_relative_to(tmp_path / "hub-cache/blobs")
    assert sum(cache.sizes().values()) == pytest.approx(2 * SIZE, rel=0.01)
    cache.trim(1.5 * SIZE)
    assert (old.exists(), new.exists()) == (False, True)
    cache.trim(0)
    assert not new.exists()


def test_a_blob_that_a_run_or_the_user_has_stays(xet_hub, fetch):
    held = fetch("lab/held", 1)
    with cache.hold("lab/held"):
        fetch("lab/twin", 1)
        theirs, other = fetch("lab/ours", 2), fetch("lab/other", 3)
        xet_hub.push("lab/theirs", {"weights.bin": theirs.read_bytes()})
        assert Path(huggingface_hub.hf_hub_download("lab/theirs", "weights.bin")).resolve() == theirs
        assert sum(cache.sizes().values()) == pytest.approx(2 * SIZE, rel=0.01)
        cache.trim(1.5 * SIZE)
    assert (held.exists(), theirs.exists(), other.exists()) == (True, True, False)


@pytest.mark.parametrize("status", [403, 503])
def test_a_xet_outage_is_the_hub_being_unreachable(xet_hub, fetch, status):
    xet_hub.xet_trouble = status
    with pytest.raises(Failure) as failure:
        fetch("lab/model", 1)
    assert failure.value.reason is Reason.HUB_UNREACHABLE
    with pytest.raises(InputError, match=f"lab/model could not be downloaded.*{status}"):
        HubDataSet("lab/model@main").path("weights.bin")


def test_a_disk_that_takes_no_more_is_no_outage(fetch, monkeypatch):
    get, limits = file_download.xet_get, resource.getrlimit(resource.RLIMIT_FSIZE)

    def get_with_no_room(**call):
        resource.setrlimit(resource.RLIMIT_FSIZE, (SIZE // 2, limits[1]))
        try:
            get(**call)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    monkeypatch.setattr(file_download, "xet_get", get_with_no_room)
    with pytest.raises(OSError, match="File too large") as error:
        fetch("lab/model", 1)
    assert error.value.errno == errno.EFBIG
