"""A sample of a release's hidden groups, for a detector that cannot be given them all. The reserve is never read."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping

import numpy as np

from evaluator.data.dataset import Dataset, Slice
from evaluator.release.folder import Release
from evaluator.release.slices import rows_of

# The hashes of the sampled groups, by the name of their suite.
Sample = dict[str, list[str]]


def draw_sample(release: Release, suites: Collection[str], size: int, position: Callable[[str], float]) -> Sample:
    """Take each suite's groups in the order of their `position`, until `size` of them have text of each class.

    A suite with fewer is taken whole. With the same positions, a larger sample holds every smaller one.
    """
    test = release.split("test", texts=False)
    sample = Sample()
    for suite in release.suites:
        if suite.name not in suites:
            continue
        labels_by_group = defaultdict[str, set[int]](set)
        for row in rows_of(Slice(suite.name), test, suite.reference).tolist():
            labels_by_group[test.groups[row]].add(int(test.labels[row]))
        counts = {label: 0 for labels in labels_by_group.values() for label in labels}
        taken = []
        for group in sorted(labels_by_group, key=position):
            if min(counts.values()) >= size:
                break
            taken.append(group)
            for label in labels_by_group[group]:
                counts[label] += 1
        sample[suite.name] = sorted(taken)
    return sample


def read_sample(release: Release, sample: Mapping[str, list[str]], without: Collection[str] = ()) -> Dataset:
    """Return the rows of a sample, `without` some texts. Its only slices are its suites, so no others are reported."""
    test = release.split("test")
    suites = [suite for suite in release.suites if suite.name in sample]
    rows = []
    for suite in suites:
        groups, in_suite = set(sample[suite.name]), rows_of(Slice(suite.name), test, suite.reference).tolist()
        rows += [row for row in in_suite if test.groups[row] in groups and test.texts[row] not in without]
    dataset = test.take(np.array(sorted(rows), dtype=int))
    for suite in suites:
        dataset.rows_by_slice[Slice(suite.name)] = rows_of(Slice(suite.name), dataset, suite.reference)
    return dataset
