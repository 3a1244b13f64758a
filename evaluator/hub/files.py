"""Which of a repository's files a detector needs."""

import re
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from detectors.storage import DATA, WEIGHTS
from evaluator.errors import InputError

MANIFEST, ADAPTER, ADAPTER_WEIGHTS = "detector.json", "adapter_config.json", "adapter_model.safetensors"

_SAFETENSORS = re.compile(r"model(-\d+-of-\d+)?\.safetensors(\.index\.json)?")
_PICKLES = re.compile(r"pytorch_model(-\d+-of-\d+)?\.bin(\.index\.json)?")
_VOCABULARY = re.compile(r"tokenizer\.json|vocab\.(json|txt)|[\w.-]+\.model|tekken\.json")
_SETTINGS = {
    "config.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "merges.txt",
    "bpe.codes",
    "chat_template.jinja",
    "generation_config.json",
}
_OTHER_FRAMEWORKS = re.compile(r"(tf_model|flax_model|rust_model)\b.*|(training_args\.bin|optimizer\.pt|scheduler\.pt)")
_EXPORTS = re.compile(
    r"(onnx|openvino|coreml|original|runs|checkpoint-\d+)/.*|.*\.(onnx|onnx_data|tflite|gguf|mlmodel)"
)
_DOCUMENTATION = {".md", ".png", ".jpg", ".jpeg", ".gif", ".svg", ".pdf", ".ipynb"}


def checkpoint_files(name: str, files: Collection[str]) -> list[str]:
    """Choose the configuration, the tokenizer and one copy of the weights, safetensors if there are any."""
    needed = _transformers_files(name, files)
    if not any(map(_VOCABULARY.fullmatch, files)):
        raise InputError(f"{name} has no tokenizer files. Save the tokenizer beside the model.")
    return needed


def settings_files(name: str, files: Collection[str]) -> list[str]:
    """Choose the configuration and the tokenizer."""
    return sorted(file for file in files if file in _SETTINGS or _VOCABULARY.fullmatch(file))


def detector_files(name: str, files: Collection[str]) -> list[str]:
    """Choose the files of a trained detector, an adapter or a classifier.

    The last two may borrow a base's tokenizer.
    """
    if MANIFEST in files:
        inner = [file for file in files if (match := re.fullmatch(r"model-\d/(.+)", file)) and _is_inert(match[1])]
        return sorted([*inner, *(file for file in files if file in (MANIFEST, WEIGHTS, DATA))])
    if ADAPTER in files and not ("config.json" in files and any(map(_SAFETENSORS.fullmatch, files))):
        if ADAPTER_WEIGHTS not in files:
            raise InputError(f"{name} is an adapter without {ADAPTER_WEIGHTS}.")
        return [ADAPTER, ADAPTER_WEIGHTS, *settings_files(name, files)]
    return _transformers_files(name, files)


def listing(folder: Path) -> list[str]:
    """List a folder's files, and those of the models that a trained detector holds."""
    return [str(file.relative_to(folder)) for file in (*folder.iterdir(), *folder.glob("model-?/*")) if file.is_file()]


def unwrapped(files: Collection[str]) -> tuple[str, list[str]]:
    """Return the folder in a zip that holds the detector, with its slash, and the files within that."""
    marks = [path for path in map(PurePosixPath, files) if path.name in (MANIFEST, ADAPTER, "config.json")]
    root = "".join(f"{part}/" for part in min((path.parent.parts for path in marks), key=len, default=()))
    return root, [file.removeprefix(root) for file in files if file.startswith(root)]


def _is_inert(file: str) -> bool:
    """Return whether a model's file is data that cannot run code: settings, a vocabulary or safetensors."""
    return file in _SETTINGS or bool(_VOCABULARY.fullmatch(file) or _SAFETENSORS.fullmatch(file))


def _transformers_files(name: str, files: Collection[str]) -> list[str]:
    """Choose the settings and one copy of the weights, which must both be there."""
    if "config.json" not in files:
        raise InputError(f"{name} has no config.json, so it is not a transformers model.")
    weights = list(filter(_SAFETENSORS.fullmatch, files)) or list(filter(_PICKLES.fullmatch, files))
    if not weights:
        raise InputError(f"{name} has no PyTorch weights: neither model.safetensors nor pytorch_model.bin.")
    return sorted([*weights, *settings_files(name, files)])


def has_pickles(checkpoint: Collection[str]) -> bool:
    return any(map(_PICKLES.fullmatch, checkpoint))


def code_files(name: str, files: Collection[str]) -> list[str]:
    """Choose everything that code might open: all but documentation, and weights that repeat a safetensors file."""
    paths = [PurePosixPath(file) for file in files]
    safe_folders = {path.parent for path in paths if _SAFETENSORS.fullmatch(path.name)}
    return sorted(
        str(path)
        for path in paths
        if not any(part.startswith(".") for part in path.parts)
        and path.suffix.lower() not in _DOCUMENTATION
        and not _OTHER_FRAMEWORKS.fullmatch(path.name)
        and not (_PICKLES.fullmatch(path.name) and path.parent in safe_folders)
    )


def model_files(name: str, files: Collection[str]) -> list[str]:
    """Choose what `from_pretrained` might open.

    Exports for other runtimes count only where there is nothing else.
    """
    kept = code_files(name, files)
    if any(_SAFETENSORS.fullmatch(file) or _PICKLES.fullmatch(file) for file in kept):
        return [file for file in kept if not _EXPORTS.fullmatch(file)]
    return kept
