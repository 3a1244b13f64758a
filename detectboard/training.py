"""What `train` settles before it starts, for the command and its twin alike."""

from collections.abc import Mapping, Sequence

from detectboard.naming import explaining_paths, source_of
from detectors.examples import Examples, Labelled
from evaluator.data.collecting import REVERSED
from evaluator.data.dataset import Dataset
from evaluator.errors import InputError
from evaluator.packages.builtins import builtin_named, parse_settings, pin_builtin
from evaluator.scoring.training import Training


def pin_training(name: str, models: Sequence[str], settings: Mapping[str, str], seed: int) -> Training:
    """Pin a built-in's models, and divide the settings between its training and its scoring."""
    builtin = builtin_named(name)
    if not builtin.trainer:
        raise InputError(f"{name} has nothing to learn. Evaluate it as builtin:{name}.")
    chosen = parse_settings(name, builtin.settings | builtin.options, dict(settings))
    with explaining_paths(*models):
        scoring_options = {key: value for key, value in chosen.items() if key in builtin.options}
        spec = pin_builtin(name, list(map(source_of, models)), scoring_options)
    return Training(spec, {key: value for key, value in chosen.items() if key in builtin.settings}, seed)


def training_examples(dataset: Dataset, *, is_human_named: bool) -> Examples:
    """Return a dataset as examples to train on, unless its labels look reversed and nobody has said which is human."""
    if not is_human_named and (signs := [each for each in dataset.warnings if each.startswith(REVERSED)]):
        raise InputError(f"{signs[0]} If the labels are right, name the other value instead.")
    return Examples(Labelled(dataset.texts, dataset.labels.tolist(), dataset.groups))
