"""A trained detector's numbers on disk: safetensors and JSON, so that loading one runs none of its author's code."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import ArrayLike

from detectors.damage import naming_damaged_files

WEIGHTS = "weights.safetensors"
DATA = "data.json"

Arrays = dict[str, np.ndarray]


def save_arrays(folder: str, **arrays: ArrayLike) -> None:
    contiguous = {name: np.array(array, order="C") for name, array in arrays.items()}
    Path(folder, WEIGHTS).write_bytes(safetensors.numpy.save(contiguous))


def load_arrays(folder: str) -> Arrays:
    with naming_damaged_files(folder, WEIGHTS):
        return safetensors.numpy.load_file(Path(folder, WEIGHTS))


def save_data(folder: str, **data: object) -> None:
    Path(folder, DATA).write_text(json.dumps(data))


def load_data(folder: str) -> dict[str, Any]:
    with naming_damaged_files(folder, DATA):
        return json.loads(Path(folder, DATA).read_bytes())
