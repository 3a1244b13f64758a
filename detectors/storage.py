"""A trained detector's numbers on disk: safetensors and JSON, so that loading one runs none of its author's code."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

WEIGHTS, DATA = "weights.safetensors", "data.json"

Arrays = dict[str, np.ndarray]


def save_arrays(folder: str, **arrays: Any) -> None:
    Path(folder, WEIGHTS).write_bytes(safetensors.numpy.save({k: np.array(v, order="C") for k, v in arrays.items()}))


def load_arrays(folder: str) -> Arrays:
    return safetensors.numpy.load_file(Path(folder, WEIGHTS))


def save_data(folder: str, **data: Any) -> None:
    Path(folder, DATA).write_text(json.dumps(data))


def load_data(folder: str) -> dict[str, Any]:
    return json.loads(Path(folder, DATA).read_bytes())
