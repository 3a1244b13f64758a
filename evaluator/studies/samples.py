"""The hidden texts that a study tests on: enough whole groups of each suite and each generator."""

from collections import defaultdict
from typing import Any

import numpy as np

from detectors.examples import Labelled
from evaluator.data.dataset import Dataset, Slice
from evaluator.metrics.bootstrap import measure
from evaluator.metrics.names import HIDDEN_DECIMALS
from evaluator.release.folder import Release
from evaluator.release.slices import MIN_GROUPS
from evaluator.scoring.scorer import shuffled

SUITE_GROUPS = 300
GENERATOR_GROUPS = 200


def by_suite(release: Release, split: Dataset) -> dict[str, Labelled]:
    rows_of = release.rows_by_slice(split)
    return {suite: _some_groups(split, rows_of[Slice(suite)], SUITE_GROUPS) for suite in release.ranked_suites}


def by_generator(release: Release, split: Dataset, fewest: int = MIN_GROUPS) -> dict[str, Labelled]:
    """Each generator's unaltered texts, with as many human texts from the same suites and domains."""
    columns = split.columns
    references = ["", *(suite.reference for suite in release.suites)]
    plain = np.isin(columns["suite"], release.ranked_suites) & np.isin(columns["attack"], references)
    places, spelt = columns["suite"] + "/" + columns["domain"], defaultdict(list)
    for name in sorted(set(columns["generator"][plain & (split.labels == 1)]) - {""}):
        spelt[name.lower()].append(name)  # corpora differ in how they write one name
    found = {}
    for names in spelt.values():
        own = plain & (split.labels == 1) & np.isin(columns["generator"], names)
        humans = plain & (split.labels == 0) & np.isin(places, list(set(places[own])))
        machine = _some_groups(split, np.flatnonzero(own), GENERATOR_GROUPS, one_each=True)
        human = _some_groups(split, np.flatnonzero(humans), len(machine.texts), one_each=True)
        if len(human.texts) >= fewest:
            found[names[0]] = Labelled(
                human.texts + machine.texts, human.labels + machine.labels, human.groups + machine.groups
            )
    return found


def auroc(test: Labelled, scores: Any) -> Any:
    return measure(np.array(test.labels), np.asarray(scores), None, test.groups).summary(HIDDEN_DECIMALS)["auroc"]


def _some_groups(split: Dataset, rows: np.ndarray, count: int, *, one_each: bool = False) -> Labelled:
    members = defaultdict(list)
    for row in rows.tolist():
        members[split.groups[row]].append(row)
    chosen = [row for group in shuffled(members)[:count] for row in members[group][: 1 if one_each else None]]
    return Labelled([split.texts[r] for r in chosen], split.labels[chosen].tolist(), [split.groups[r] for r in chosen])
