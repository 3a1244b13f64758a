import shutil
from pathlib import Path

import peft
import pytest
import transformers

from evaluator.errors import Failure, InputError, Reason
from evaluator.hub.repos import parse_reference
from evaluator.packages.code import pin_code
from evaluator.packages.spec import Spec
from evaluator.packages.weights import UnclearClassesError, pin_weights
from evaluator.packages.workspace import stage
from tests.support.models import save_model, variant


@pytest.mark.parametrize(
    ("reference", "expected"),
    [
        (" org/name\n", ("org/name", "main")),
        ("gpt2", ("gpt2", "main")),
        ("org/name-1.5@refs/pr/3", ("org/name-1.5", "refs/pr/3")),
        ("https://huggingface.co/org/name/", ("org/name", "main")),
        ("huggingface.co/org/name?text=hello#usage", ("org/name", "main")),
        ("https://hf.co/org/name.git", ("org/name", "main")),
        ("https://huggingface.co/org/name/blob/v1/config.json", ("org/name", "v1")),
        ("https://huggingface.co/org/name/tree/refs%2Fpr%2F3", ("org/name", "refs/pr/3")),
        ("https://huggingface.co/gpt2/tree/main", ("gpt2", "main")),
    ],
)
def test_ids_and_pasted_urls(reference, expected):
    assert parse_reference(reference) == expected


@pytest.mark.parametrize(
    "reference",
    [
        "",
        "/etc/passwd",
        "../x",
        "a/b/c",
        "a/b@../c",
        "a--b/c",
        "https://example.org/a/b",
        "https://huggingface.co/datasets/a/b",
    ],
)
def test_other_references_are_refused(reference):
    with pytest.raises(InputError):
        parse_reference(reference)


def test_a_model_is_pinned_to_the_commit_that_was_current(hub, trained_model, tmp_path):
    commit = hub.push("lab/model", trained_model)
    spec = pin_weights("lab/model")
    hub.push("lab/model", {"config.json": "{}"})
    assert (spec.repo.commit, spec.machine_classes, spec.needs_sandbox) == (commit, [0], False)
    workspace = stage(Spec.from_json(spec.to_json()), tmp_path)
    assert (workspace.folder / "model/config.json").read_bytes() == (trained_model / "config.json").read_bytes()


def test_only_the_files_needed_are_downloaded_and_only_once(hub, trained_model, tmp_path):
    folder = variant(trained_model, tmp_path / "repo")
    for extra in ("pytorch_model.bin", "tf_model.h5", "README.md", "training_args.bin", "modeling.py"):
        (folder / extra).write_text(extra)
    hub.push("lab/model", folder)
    for attempt in "ab":
        stage(pin_weights("lab/model"), tmp_path / attempt)
    assert sorted(file for _, file in hub.downloads) == sorted(path.name for path in trained_model.iterdir())


def test_the_hosts_token_is_never_sent(hub, trained_model, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_operator")
    hub.push("lab/model", trained_model)
    stage(pin_weights("lab/model"), tmp_path)
    assert hub.downloads
    assert hub.authorizations == []


@pytest.mark.parametrize(
    ("reference", "options", "message"),
    [
        ("lab/absent", {}, "was not found"),
        ("lab/model@v9", {}, "no branch, tag or commit called v9"),
        ("lab/model", {"gated": "manual"}, "is gated"),
        ("lab/model", {"private": True}, "is private. Make it public"),
        ("lab/model", {"status": 401}, "is private or does not exist"),
    ],
)
def test_each_kind_of_unusable_repository_has_its_own_message(hub, trained_model, reference, options, message):
    hub.push("lab/model", trained_model, **options)
    with pytest.raises(InputError, match=message):
        pin_weights(reference)


@pytest.fixture
def adapter(hub, examples, tmp_path):
    """Save a LoRA with a head of its own, on a base whose two classes are named."""

    def saved(kind, classes):
        hub.push("lab/base", base := save_model(tmp_path / "base", examples[0], kind, id2label={0: "Human", 1: "AI"}))
        model = transformers.AutoModelForSequenceClassification.from_pretrained(
            base, num_labels=classes, ignore_mismatched_sizes=True
        )
        model.name_or_path = "lab/base"
        adapted = peft.get_peft_model(model, peft.LoraConfig(task_type="SEQ_CLS"))
        adapted.save_pretrained(tmp_path / "adapter", save_embedding_layers=False)
        return tmp_path / "adapter"

    return saved


@pytest.mark.parametrize(("kind", "classes"), [("bert", 4), ("roberta", 4), ("llama", 1)])
def test_an_adapters_classes_are_those_of_its_own_head(adapter, hub, tmp_path, kind, classes):
    hub.push("lab/adapter", folder := adapter(kind, classes))
    for source in ("lab/adapter", folder, Path(shutil.make_archive(folder, "zip", tmp_path, "adapter"))):
        with pytest.raises(UnclearClassesError) as error:
            pin_weights(source)
        assert error.value.names == [f"LABEL_{index}" for index in range(classes)]
        assert pin_weights(source, [classes - 1]).machine_classes == [classes - 1]
    assert not list((tmp_path / "hub-cache").rglob("*.safetensors"))


def test_an_adapter_keeps_the_label_names_that_fit_its_head(adapter):
    assert pin_weights(adapter("bert", 2)).machine_classes == [1]


@pytest.mark.parametrize("weights", [b"", b"version https://git-lfs", (2).to_bytes(8, "little") + b"[]"])
def test_an_adapter_with_broken_weights_is_refused(adapter, hub, weights):
    (folder := adapter("bert", 2)).joinpath("adapter_model.safetensors").write_bytes(weights)
    hub.push("lab/adapter", folder)
    with pytest.raises(InputError, match="not a valid safetensors file"):
        pin_weights("lab/adapter")


def test_an_oversized_repository_is_refused_before_any_download(hub, trained_model):
    hub.push("lab/model", trained_model)
    with pytest.raises(InputError, match="too large"):
        pin_weights("lab/model", max_bytes=1000)
    assert hub.downloads == []


def test_a_hub_that_is_down_is_the_platforms_failure(hub, trained_model):
    hub.push("lab/model", trained_model, status=503)
    with pytest.raises(Failure) as raised:
        pin_weights("lab/model")
    assert raised.value.reason is Reason.HUB_UNREACHABLE


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("config.json", "no config.json"),
        ("model.safetensors", "no PyTorch weights"),
        ("tokenizer.json", "no tokenizer"),
    ],
)
def test_an_incomplete_checkpoint_names_what_it_lacks(trained_model, tmp_path, file, message):
    (variant(trained_model, tmp_path / "model") / file).unlink()
    with pytest.raises(InputError, match=message):
        pin_weights(tmp_path / "model")


def test_a_base_model_is_refused_for_its_untrained_head(tmp_path, examples):
    with pytest.raises(Failure, match="randomly initialised"):
        pin_weights(save_model(tmp_path, examples[0], auto=transformers.AutoModelForMaskedLM))


def test_default_labels_are_never_guessed_from(trained_model, tmp_path):
    folder = variant(trained_model, tmp_path / "model", id2label=None)
    with pytest.raises(UnclearClassesError, match="0 = LABEL_0, 1 = LABEL_1"):
        pin_weights(folder)
    assert pin_weights(folder, [1]).machine_classes == [1]
    for classes in ([], [0, 1], [2]):
        with pytest.raises(InputError):
            pin_weights(folder, classes)


def test_pickled_weights_are_noted(trained_model, tmp_path):
    assert pin_weights(variant(trained_model, tmp_path / "model", pickled=True)).pickles


def test_code_in_a_repository_keeps_its_weights_and_leaves_its_paperwork(hub):
    hub.push("lab/code", {"run.py": "", "head.bin": "1", "README.md": "", ".gitattributes": ""})
    assert pin_code("lab/code", "run:score").repo.files == ["head.bin", "run.py"]
