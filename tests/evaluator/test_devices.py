"""GPUs as the driver's files describe them, and the cache of models."""

import pytest

from evaluator.errors import InputError
from evaluator.hub import cache, files, repos
from evaluator.packages.workspace import Workspace
from evaluator.sandbox import bubblewrap, devices
from evaluator.sandbox.limits import Limits


@pytest.fixture
def gpus(tmp_path, monkeypatch):
    """Two that this host may use, whose minor numbers are not in bus order, and one that it has no node for."""
    for bus, minor in (("01", 3), ("02", 0), ("03", 1)):
        (folder := tmp_path / f"driver/0000:{bus}:00.0").mkdir(parents=True)
        (folder / "information").write_text(
            f"Model: \t\t NVIDIA L4\nGPU UUID: \t GPU-{bus}\nDevice Minor: \t {minor}\n"
        )
    for name in ("nvidia0", "nvidia3", "nvidiactl", "nvidia-uvm", "nvidia-modeset"):
        (tmp_path / name).touch()
    monkeypatch.setattr(devices, "DRIVER", tmp_path / "driver")
    monkeypatch.setattr(devices, "DEVICES", tmp_path)
    monkeypatch.setenv(devices.VISIBLE, "0,1")


@pytest.mark.parametrize(
    ("choice", "own"), [("auto", "nvidia3"), ("1", "nvidia0"), ("GPU-02", "nvidia0"), ("none", None)]
)
def test_a_workers_sandbox_is_shown_its_own_gpu_alone(gpus, tmp_path, choice, own):
    devices.use_only(choice)
    command = bubblewrap.command(Workspace(tmp_path, [tmp_path]), Limits(), [], 0)
    shown = [command[n + 1].rpartition("/")[2] for n, word in enumerate(command) if word == "--dev-bind"]
    assert shown == ([own, "nvidiactl", "nvidia-uvm"] if own else [])
    assert (devices.hardware_class() == "cuda: NVIDIA L4") == bool(own)


def test_a_gpu_that_is_not_there_is_named(gpus):
    with pytest.raises(InputError, match=r"This host has: 0 \(NVIDIA L4\), 1"):
        devices.use_only("2")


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
