import csv
import json
import sys

import huggingface_hub
import pynvml
import pytest
import transformers

from detectboard.cli.main import main
from evaluator import fixtures
from evaluator.errors import Failure, InputError
from evaluator.hub import files, repos
from evaluator.sandbox import devices, nvml
from evaluator.sandbox.selfcheck import sandbox_problem
from tests.support import cuda, models, needs, releases
from tests.support.hub import Hub


@pytest.fixture(scope="session")
def starter(tmp_path_factory):
    return releases.build(fixtures.RECIPES["starter"], tmp_path_factory.mktemp("starter"))


@pytest.fixture(scope="session")
def examples(starter):
    """Real human and machine texts, with their labels."""
    return starter.examples("dev")


@pytest.fixture(scope="session")
def data_file(examples, tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "texts.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "label"), *zip(*examples, strict=True)])
    return path


@pytest.fixture(scope="session")
def trained_model(starter, tmp_path_factory):
    return models.save_trained(tmp_path_factory.mktemp("trained"), *starter.examples("train"))


@pytest.fixture(scope="session")
def encoder(examples, tmp_path_factory):
    """Pretrained in shape only, and without a classification head."""
    folder = tmp_path_factory.mktemp("encoder")
    return models.save_model(folder, examples[0], auto=transformers.AutoModelForMaskedLM, initializer_range=0.02)


@pytest.fixture(scope="session")
def language_models(examples, tmp_path_factory):
    """Two different models with one vocabulary."""
    auto = transformers.AutoModelForCausalLM
    return [models.save_model(tmp_path_factory.mktemp(kind), examples[0], kind, auto) for kind in ("gpt2", "llama")]


@pytest.fixture(scope="session")
def chat_model(examples, tmp_path_factory):
    return models.save_chat_model(tmp_path_factory.mktemp("chat"), examples[0])


@pytest.fixture(scope="session")
def sandbox():
    if problem := sandbox_problem():
        needs.missing(problem)


@pytest.fixture(scope="session")
def real_hub():
    try:
        repos.pin("openai-community/roberta-base-openai-detector", files.checkpoint_files, 1e9)
    except (Failure, InputError) as error:
        needs.missing(str(error))


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A local Hub with an empty cache. `environment` points another process at it."""
    server = Hub()
    server.environment = {"HF_ENDPOINT": server.url, "HF_HUB_CACHE": str(tmp_path / "hub-cache")}
    constants = huggingface_hub.constants
    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", server.url + "/{repo_id}/resolve/{revision}/{filename}"
    )
    monkeypatch.setattr(constants, "HF_HUB_CACHE", server.environment["HF_HUB_CACHE"])
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def install_cards(monkeypatch, tmp_path):
    """Makes NVML list the cards given. The device files named appear in a stand-in for /dev."""

    def install(cards, nodes=("nvidia0", "nvidiactl", "nvidia-uvm"), **driver):
        for name in nodes:
            (tmp_path / "dev" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "dev" / name).touch()
        monkeypatch.setattr(nvml, "DEVICES", tmp_path / "dev")
        monkeypatch.setattr(pynvml, "nvmlLib", cuda.Nvml(cards, **driver))
        monkeypatch.setattr(pynvml, "_nvmlGetFunctionPointer_cache", {})
        monkeypatch.setenv(devices.VISIBLE, "")  # so that it is put back, whatever sets it next
        monkeypatch.delenv(devices.VISIBLE)
        nvml.driver.cache_clear()

    yield install
    nvml.driver.cache_clear()


@pytest.fixture
def package_index(monkeypatch, tmp_path):
    """A folder that is pip's only source of packages."""
    (folder := tmp_path / "index").mkdir()
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))
    return folder


class Command:
    """Runs `detectboard` in this process. `error` is the message that it exited with, if any."""

    def __init__(self, monkeypatch, capsys):
        self.monkeypatch, self.capsys = monkeypatch, capsys

    def __call__(self, *arguments):
        self.monkeypatch.setattr(sys, "argv", ["detectboard", *map(str, arguments)])
        self.capsys.readouterr()
        with pytest.raises(SystemExit) as exit:
            main()
        self.error = exit.value.code or None
        self.out, self.err = self.capsys.readouterr()
        return self

    def json(self, *arguments):
        assert self(*arguments, "--json").error is None, self.err
        return json.loads(self.out)


@pytest.fixture
def detectboard(monkeypatch, capsys):
    return Command(monkeypatch, capsys)


@pytest.fixture(scope="session")
def pairs():
    return releases.paraphrase_pairs()
