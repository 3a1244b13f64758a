"""The hidden texts that a study tests on: enough whole groups of each suite and each generator."""

from collections import defaultdict

import numpy as np

from detectors.examples import Labelled
from evaluator.data.dataset import Dataset, Slice
from evaluator.metrics.bootstrap import Interval, measure
from evaluator.metrics.names import HIDDEN_DECIMALS
from evaluator.release.folder import Release
from evaluator.release.slices import MIN_GROUPS
from evaluator.scoring.scorer import shuffled

SUITE_GROUPS = 300
GENERATOR_GROUPS = 200


def by_suite(release: Release, dataset: Dataset) -> dict[str, Labelled]:
    """Sample whole groups from each ranked suite."""
    rows_of = release.rows_by_slice(dataset)
    return {suite: _some_groups(dataset, rows_of[Slice(suite)], SUITE_GROUPS) for suite in release.ranked_suites}


def by_generator(release: Release, dataset: Dataset, min_groups: int = MIN_GROUPS) -> dict[str, Labelled]:
    """Sample each generator's unaltered texts, with as many human texts from the same suites and domains."""
    columns = dataset.columns
    references = ["", *(suite.reference for suite in release.suites)]
    is_unaltered = np.isin(columns["suite"], release.ranked_suites) & np.isin(columns["attack"], references)
    places = columns["suite"] + "/" + columns["domain"]
    spellings = defaultdict(list)
    for name in sorted(set(columns["generator"][is_unaltered & (dataset.labels == 1)]) - {""}):
        spellings[name.lower()].append(name)  # corpora differ in how they write one name
    samples = {}
    for names in spellings.values():
        is_written = is_unaltered & (dataset.labels == 1) & np.isin(columns["generator"], names)
        is_counterpart = is_unaltered & (dataset.labels == 0) & np.isin(places, list(set(places[is_written])))
        machine = _some_groups(dataset, np.flatnonzero(is_written), GENERATOR_GROUPS, one_each=True)
        human = _some_groups(dataset, np.flatnonzero(is_counterpart), len(machine.texts), one_each=True)
        if len(human.texts) >= min_groups:
            samples[names[0]] = Labelled(
                human.texts + machine.texts, human.labels + machine.labels, human.groups + machine.groups
            )
    return samples


def auroc(test: Labelled, scores: np.ndarray) -> Interval | None:
    """Return the AUROC of a sample's scores, with its interval over groups."""
    estimate = measure(np.array(test.labels), np.asarray(scores), groups=test.groups)
    return estimate.summary(HIDDEN_DECIMALS)["auroc"]


def _some_groups(dataset: Dataset, rows: np.ndarray, count: int, *, one_each: bool = False) -> Labelled:
    """Take `count` groups from these rows, chosen by hash: all their rows, or the first of each."""
    members = defaultdict(list)
    for row in rows.tolist():
        members[dataset.groups[row]].append(row)
    chosen = []
    for group in shuffled(members)[:count]:
        chosen += members[group][:1] if one_each else members[group]
    return Labelled(
        texts=[dataset.texts[row] for row in chosen],
        labels=dataset.labels[chosen].tolist(),
        groups=[dataset.groups[row] for row in chosen],
    )
