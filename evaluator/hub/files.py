"""Which of a repository's files a detector needs."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

from evaluator.errors import InputError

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
}
_OTHER_FRAMEWORKS = re.compile(r"(tf_model|flax_model|rust_model)\b.*|(training_args\.bin|optimizer\.pt|scheduler\.pt)")
_EXPORTS = re.compile(
    r"(onnx|openvino|coreml|original|runs|checkpoint-\d+)/.*|.*\.(onnx|onnx_data|tflite|gguf|mlmodel)"
)
_PAPERWORK = {".md", ".png", ".jpg", ".jpeg", ".gif", ".svg", ".pdf", ".ipynb"}


def checkpoint_files(name: str, files: Collection[str]) -> list[str]:
    """The configuration, the tokenizer and one copy of the weights, safetensors if there are any."""
    if "config.json" not in files:
        raise InputError(f"{name} has no config.json, so it is not a transformers model.")
    weights = [f for f in files if _SAFETENSORS.fullmatch(f)] or [f for f in files if _PICKLES.fullmatch(f)]
    if not weights:
        raise InputError(f"{name} has no PyTorch weights: neither model.safetensors nor pytorch_model.bin.")
    if not (vocabulary := [f for f in files if _VOCABULARY.fullmatch(f)]):
        raise InputError(f"{name} has no tokenizer files. Save the tokenizer beside the model.")
    return sorted([*weights, *vocabulary, *(f for f in files if f in _SETTINGS)])


def has_pickles(checkpoint: Collection[str]) -> bool:
    return any(map(_PICKLES.fullmatch, checkpoint))


def code_files(name: str, files: Collection[str]) -> list[str]:
    """Everything that code might open: all but paperwork, and weights that repeat a safetensors file."""
    paths = [PurePosixPath(file) for file in files]
    safe_folders = {path.parent for path in paths if _SAFETENSORS.fullmatch(path.name)}
    return sorted(
        str(path)
        for path in paths
        if not any(part.startswith(".") for part in path.parts)
        and path.suffix.lower() not in _PAPERWORK
        and not _OTHER_FRAMEWORKS.fullmatch(path.name)
        and not (_PICKLES.fullmatch(path.name) and path.parent in safe_folders)
    )


def model_files(name: str, files: Collection[str]) -> list[str]:
    """What `from_pretrained` might open. Exports for other runtimes count only where there is nothing else."""
    kept = code_files(name, files)
    if any(_SAFETENSORS.fullmatch(file) or _PICKLES.fullmatch(file) for file in kept):
        return [file for file in kept if not _EXPORTS.fullmatch(file)]
    return kept
