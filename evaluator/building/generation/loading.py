"""Loading the models that a build runs, through the detectors' loader but with downloads allowed."""

from typing import Any

from detectors import hardware
from detectors.pretrained import load_tokenizer, load_whole
from detectors.protocol import UnfitModelError, UntrainedWeightsError
from evaluator.errors import InputError


def load_on_device(
    auto_class: Any,
    name: str,
    revision: str | None,
    *,
    fastest_precision: bool = False,
    unused_prefixes: tuple[str, ...] = (),
) -> tuple[Any, Any]:
    """Return a tokenizer, and its model on the best device: in fp32, or else in the device's fastest precision.

    `name` is a Hub id or a folder. `unused_prefixes` holds the beginnings of the names of weights that may be absent.
    """
    device = hardware.best_device()
    dtype = hardware.DTYPES[hardware.fastest_precision(device) if fastest_precision else "fp32"]
    try:
        tokenizer = load_tokenizer(name, revision=revision, local_files_only=False)
        model = load_whole(
            name, auto_class, unused_prefixes=unused_prefixes, revision=revision, local_files_only=False, dtype=dtype
        )
    except (OSError, ValueError, UnfitModelError, UntrainedWeightsError) as error:
        raise InputError(f"{name} could not be loaded: {error.__cause__ or error}") from error
    return tokenizer, model.to(device)
