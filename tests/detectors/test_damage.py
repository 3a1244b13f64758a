"""A model whose files did not arrive whole is refused in one line that names the file."""

import shutil

import pytest

from detectors import storage
from detectors.classifier import Classifier
from detectors.likelihood.language_model import LanguageModel
from detectors.protocol import UnfitModelError
from tests.support.models import variant

POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:" + "0" * 64 + "\nsize 498627950\n"
DAMAGES = {
    "pointer": (lambda data: POINTER.encode(), "is a Git LFS pointer.*`git lfs pull`"),
    "half": (lambda data: data[: len(data) // 2], "is truncated or damaged"),
    "empty": (lambda data: b"", "is truncated or damaged"),
}


def damaged(path, damage):
    """Damage a file, and return a context that expects the refusal."""
    change, message = DAMAGES[damage]
    path.write_bytes(change(path.read_bytes()))
    return pytest.raises(UnfitModelError, match=f"^{path.name} {message}.*$")


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "tokenizer.json", "tokenizer_config.json"])
def test_a_checkpoints_damaged_file_is_named(language_models, tmp_path, name, damage):
    folder = shutil.copytree(language_models[0], tmp_path / "model")
    refusal = damaged(folder / name, damage)
    with refusal:
        Classifier(str(folder), [1])
    with refusal:
        LanguageModel(str(folder), "fp32")


def test_a_pointer_in_place_of_pickled_weights_is_named(encoder, tmp_path):
    folder = variant(encoder, tmp_path / "model", pickled=True)
    with damaged(folder / "pytorch_model.bin", "pointer"):
        Classifier(str(folder), [1])


@pytest.mark.parametrize(
    ("layout", "name"), [("custom", "model.safetensors"), ("adapter", "adapter_model.safetensors")]
)
def test_the_other_layouts_name_their_weights(encoder, tmp_path, layout, name):
    shutil.copy(encoder / "model.safetensors", tmp_path / name)
    with damaged(tmp_path / name, "half"):
        Classifier(str(tmp_path), [0], layout=layout, base=str(encoder))


@pytest.mark.parametrize(("name", "load"), [(storage.WEIGHTS, storage.load_arrays), (storage.DATA, storage.load_data)])
def test_a_trained_detectors_pointer_is_named(tmp_path, name, load):
    (tmp_path / name).touch()
    with damaged(tmp_path / name, "pointer"):
        load(str(tmp_path))


def test_a_pointer_that_loading_never_reads_does_no_harm(language_models, tmp_path):
    folder = shutil.copytree(language_models[0], tmp_path / "model")
    for name in ("pytorch_model.bin", "other.safetensors"):
        (folder / name).write_text(POINTER)
    LanguageModel(str(folder), "fp32")
