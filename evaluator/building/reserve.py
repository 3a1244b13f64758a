"""Choosing the reserve: hidden groups that are scored, and about which nothing is ever published.

An entry that was fitted to published figures does better on the other hidden groups than on these. This is the
reusable holdout of Dwork et al. (Science, 2015).
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set

from evaluator.building.groups import draw
from evaluator.building.recipe import Suite
from evaluator.building.rows import Corpus
from evaluator.data.facets import STORED_FACETS
from evaluator.release.folder import RESERVE
from evaluator.release.slices import MIN_GROUPS

# Fixed for good, like the splits' shares, so that a group stays in or out from one release to the next.
RESERVE_SHARE = 0.2


def choose_reserve(
    suites: Sequence[tuple[Suite, Corpus]], key: bytes, settled: Mapping[str, bool], kept: Set[str] = frozenset()
) -> None:
    """Move the reserve's rows out of the test split. `settled` says, of some groups, whether they belong in it.

    The groups that a growing release has `kept` in it stay there, whatever a slice needs.
    """
    hidden = {row.group for suite, corpus in suites if suite.ranked for row in corpus.rows if row.split == "test"}
    reserve = {group for group in hidden if settled.get(group, draw(key, "reserve", group) < RESERVE_SHARE)}
    for groups in _reported_groups(suites):  # the reserve never costs a release a suite, domain, generator or attack
        missing = MIN_GROUPS - len(groups - reserve)
        spare = (groups & reserve) - kept
        reserve -= set(heapq.nlargest(missing, spare, key=lambda group: draw(key, "reserve", group)))
    reserve |= kept
    for suite, corpus in suites:
        if not suite.ranked:
            corpus.keep([row for row in corpus.rows if row.group not in reserve], "in the reserve")
        for row in corpus.rows:
            if row.group in reserve:
                row.split = RESERVE


def _reported_groups(suites: Sequence[tuple[Suite, Corpus]]) -> Iterator[set[str]]:
    """Yield the hidden groups of each class of each suite and slice that is large enough to be reported."""
    for suite, corpus in suites:
        groups_by_slice = defaultdict(set)
        for row in (row for row in corpus.rows if row.split == "test"):
            is_reference = suite.reference and row.attack == suite.reference
            for facet in ["attack"] if is_reference else ["", *STORED_FACETS]:
                value = getattr(row, facet) if facet else ""  # no facet stands for the whole suite
                groups_by_slice[facet, value, row.label].add(row.group)
        yield from (groups for groups in groups_by_slice.values() if len(groups) >= MIN_GROUPS)
