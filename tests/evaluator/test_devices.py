"""GPUs as NVML describes them, what a sandbox is shown of them, and the proof that one works."""

import os

import pynvml
import pytest

from evaluator.errors import InputError
from evaluator.packages.code import pin_code
from evaluator.packages.workspace import Workspace, stage
from evaluator.sandbox import bubblewrap, devices, gpu_probe, gpucheck, nvml
from evaluator.sandbox.launching import Confinement
from evaluator.sandbox.limits import Limits
from evaluator.scoring.scorer import Scorer
from tests.support import cuda
from tests.support.code import write_module
from tests.support.cuda import card

SHARED = ["nvidiactl", "nvidia-uvm"]


@pytest.fixture
def two_cards(install_cards):
    """Their minor numbers are not in bus order. A third belongs to another container."""
    cards = [card("GPU-aaaa", 3), card("GPU-bbbb", 0), {"error": pynvml.NVML_ERROR_NO_PERMISSION}]
    install_cards(cards, ["nvidia0", "nvidia1", "nvidia3", "nvidia-modeset", *SHARED])


def shown(folder):
    command = bubblewrap.command(Workspace(folder, [folder]), Limits(), [], devices.visible_gpus())
    return [command[n + 1].rpartition("/dev/")[2] for n, word in enumerate(command) if word == "--dev-bind"]


@pytest.mark.parametrize(
    ("choice", "own"),
    [("auto", "nvidia3"), ("first", "nvidia3"), ("1", "nvidia0"), ("GPU-bb", "nvidia0"), ("none", None)],
)
def test_a_workers_sandbox_is_shown_its_own_gpu_alone(two_cards, tmp_path, choice, own):
    devices.use_only(devices.choose(choice))
    assert shown(tmp_path) == ([own, *SHARED] if own else [])
    assert (devices.hardware_class() == "cuda: NVIDIA L4") == bool(own)
    assert nvml.driver().problem == ""


def test_a_sandbox_is_told_its_card_by_uuid_since_its_number_is_another_there(two_cards, tmp_path, sandbox):
    os.environ[devices.VISIBLE] = "1"
    source = "import os\ndef score(texts): return [os.environ['CUDA_VISIBLE_DEVICES'] == text for text in texts]"
    spec = pin_code(write_module(tmp_path, source), "detector:score")
    (folder := tmp_path / "work").mkdir()
    with Scorer(spec, stage(spec, folder), Confinement("sandbox")) as scorer:
        scorer.load()
        assert scorer.score(["1", "GPU-bbbb"]).values.tolist() == [0, 1]
        assert not scorer.used_gpu()


def test_a_gpu_that_is_not_there_is_named(two_cards):
    with pytest.raises(InputError, match=r"This host has: 0 \(NVIDIA L4\), 1"):
        devices.choose("2")


def test_wsl_has_one_device_file_and_no_minor_numbers(install_cards, tmp_path):
    install_cards([{key: value for key, value in card("GPU-aaaa", 0).items() if key != "minor"}], ["dxg"])
    assert (shown(tmp_path), devices.lacks_unified_memory_node()) == (["dxg"], False)


@pytest.mark.parametrize(("choice", "caps"), [("MIG-bb", (21, 22)), ("0:2", (21, 22)), ("0", (12, 13))])
def test_a_mig_instance_gets_its_card_and_its_own_capabilities(install_cards, tmp_path, monkeypatch, choice, caps):
    instances = {0: card("MIG-aaaa", 0, gi=1), 2: card("MIG-bbbb", 0, gi=2)}
    all_caps = [f"nvidia-caps/nvidia-cap{minor}" for minor in (1, 12, 13, 21, 22)]
    install_cards([card("GPU-aaaa", 0, instances=instances)], ["nvidia0", *SHARED, *all_caps])
    monkeypatch.setattr(nvml, "MIG_MINORS", tmp_path / "mig-minors")
    nvml.MIG_MINORS.write_text(
        "config 1\ngpu0/gi1/access 12\ngpu0/gi1/ci0/access 13\ngpu0/gi2/access 21\ngpu0/gi2/ci0/access 22\n"
    )
    devices.use_only(devices.choose(choice))
    assert shown(tmp_path) == ["nvidia0", *(f"nvidia-caps/nvidia-cap{minor}" for minor in caps), *SHARED]
    assert os.environ[devices.VISIBLE].startswith("MIG-")


def test_the_file_that_is_missing_after_a_boot_is_made_before_the_sandbox(install_cards, tmp_path, monkeypatch):
    install_cards([card("GPU-aaaa", 0)], ["nvidia0", "nvidiactl"])
    assert "sudo nvidia-modprobe -u -c 0" in gpucheck.known_cause(devices.choose("0"), 13)
    script = f'#!/bin/sh\n[ "$*" = "-u -c 0" ] && : > {tmp_path}/dev/nvidia-uvm'
    write_module(tmp_path, script, "nvidia-modprobe").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert shown(tmp_path) == ["nvidia0", *SHARED]


@pytest.mark.parametrize(
    ("cards", "driver", "problem"),
    [([], None, "version mismatch"), ([{"error": pynvml.NVML_ERROR_GPU_IS_LOST}], "580", "GPU 0 does not answer")],
)
def test_a_driver_in_trouble_is_named(install_cards, cards, driver, problem):
    install_cards(cards, driver=driver)
    with pytest.raises(InputError, match=problem):
        devices.choose("first")


@pytest.mark.parametrize(
    ("major", "driver", "built_for", "said"),
    [
        (8, ("550.54.15", 12040), 13, ["needs driver 580 or later, and this host has 550.54.15", "+cu126"]),
        (7, ("580.65.06", 13000), 13, ["dropped Volta (V100), Pascal", "torch==2.14.0+cu126"]),
        (8, ("580.65.06", 13000), 0, ["built without CUDA", "+cu132"]),
        (6, ("580.65.06", 13000), 0, ["built without CUDA", "+cu126"]),
        (7, ("550.54.15", 12040), 12, []),
        (9, ("580.65.06", 13000), 13, []),
    ],
)
def test_a_torch_that_cannot_use_the_card_is_named_with_its_remedy(install_cards, major, driver, built_for, said):
    install_cards([card("GPU-aaaa", 0, major=major)], driver=driver[0], cuda=driver[1])
    cause = gpucheck.known_cause(devices.choose("0"), built_for)
    assert all(part in cause for part in said) if said else cause is None


def test_a_card_that_is_only_listed_fails_the_check(install_cards, sandbox):
    install_cards([card("GPU-aaaa", 0)])
    assert gpucheck.gpu_problem(devices.choose("0"), sandboxed=True).startswith("GPU 0 (NVIDIA L4) cannot be used.")


@pytest.mark.parametrize(
    ("kernels", "problem"),
    [("return [1]", None), ("return [0]", "differ from the CPU's"), ("raise OSError('Xid 79')", "OSError: Xid 79")],
)
def test_the_check_believes_only_the_kernels(install_cards, sandbox, tmp_path, monkeypatch, kernels, problem):
    install_cards([card("GPU-aaaa", 0)])
    source = f"def built_for(texts): return [13]\ndef agrees_with_cpu(texts): {kernels}"
    monkeypatch.setattr(gpu_probe, "__file__", write_module(tmp_path, source, "gpu_probe.py"))
    found = gpucheck.gpu_problem(devices.choose("0"), sandboxed=True)
    assert problem in found if problem else found is None


def test_the_probes_kernels_run_on_the_gpu():
    with cuda.gpu() as device:
        assert gpu_probe.agrees_with_cpu([""]) == [True]
    assert device.operations >= 3
